"""Routes for the lore's entries."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import JSONResponse

from lore_assets import extraction
from lore_assets.entry import KINDS, LoreEntry
from lore_assets.errors import ModelUnavailable
from lore_assets.store import curating, entries, renaming
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, PathId, StoryId

router = APIRouter(prefix="/api")


@router.post("/lore/extract")
async def extract(
    studio: CurrentStudio, story_id: StoryId, later: BackgroundTasks, body: requests.Extract | None = None
) -> dict[str, Any]:
    """List the names in the given lines, or in all, and return the entries that cite them.

    The language model then describes them and the judge settles doubtful names: in the background, or with `wait`
    before the reply. If the judge cannot be asked, the entries stand as the name model found them.
    """
    body = body or requests.Extract()
    extracting = partial(studio.perform, "lore", story_id, extraction.extract, studio.database, studio.settings)
    done = await extracting(None, story_id, body.line_ids)
    if body.wait:
        with suppress(ModelUnavailable):  # The background tries again, and reports the problem in the status.
            await studio.perform(
                "names", story_id, extraction.settle_doubts, studio.database, studio.settings, studio.judge, story_id
            )
        with studio.model.watching():
            done = replace(await extracting(studio.model.open, story_id, body.line_ids), lines_read=done.lines_read)
    else:
        studio.descriptions.add(story_id)
    studio.doubts.add(story_id)
    work = {"lines_read": done.lines_read, "model_calls": done.model_calls}
    later.add_task(studio.record, "lore_entries", story_id, work)
    return {**_entries_json_by_kind(done.entries), "total_entries": len(done.entries), **work}


@router.get("/lore/all")
def list_lore(studio: CurrentStudio, story_id: StoryId) -> JSONResponse:
    """List the story's entries by kind."""
    with studio.database.read() as db:
        return JSONResponse(_entries_json_by_kind(entries.listed(db, story_id)))


@router.get("/lore/deleted")
def list_deleted(studio: CurrentStudio, story_id: StoryId) -> list[dict[str, Any]]:
    """List the entries that writers have deleted."""
    with studio.database.read() as db:
        return [_entry_json(entry) for entry in entries.of_story(db, story_id) if entry.state == "deleted"]


@router.post("/lore/entries")
async def add_entry(body: requests.NewEntry, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Add an entry of the writer's own."""
    return _entry_json(await studio.save(curating.create, story_id, body.fields(), merge=body.merge))


@router.patch("/lore/entries/{entry_id}")
async def edit_entry(entry_id: PathId, body: requests.EntryChanges, studio: CurrentStudio) -> dict[str, Any]:
    """Set fields, which updates of the lore then leave alone. Taking another entry's name needs `merge`."""
    return _entry_json(await studio.save(curating.edit, entry_id, body.fields(), merge=body.merge))


@router.delete("/lore/entries/{entry_id}")
async def delete_entry(entry_id: PathId, studio: CurrentStudio) -> dict[str, Any]:
    """Delete an entry. Updates of the lore do not bring it back."""
    await studio.save(curating.delete, entry_id)
    return {"status": "deleted", "entry_id": entry_id}


@router.post("/lore/entries/{entry_id}/restore")
async def restore_entry(entry_id: PathId, studio: CurrentStudio) -> dict[str, Any]:
    """List a deleted entry again."""
    return _entry_json(await studio.save(curating.restore, entry_id))


@router.post("/lore/entries/{entry_id}/rename")
async def rename_throughout(entry_id: PathId, body: requests.Rename, studio: CurrentStudio) -> JSONResponse:
    """Rename an entry and its mentions in the story. With `preview`, only show what would change."""

    def preview() -> renaming.Renaming:
        with studio.database.read() as db:
            return renaming.preview(db, entry_id, body.name, body.forms)

    if body.preview:
        done = await studio.run("searching", preview)
    else:
        done = await studio.save(renaming.rename, entry_id, body.name, body.forms, body.line_ids)
    changed = [
        {"id": line.id, "line_number": line.line_number, "before": line.line_text, "after": text}
        for line, text in done.lines
    ]
    return JSONResponse({"entry": _entry_json(done.entry), "forms": done.forms, "lines": changed})


def _entries_json_by_kind(lore: Sequence[LoreEntry]) -> dict[str, Any]:
    return {f"{kind}s": [_entry_json(entry) for entry in lore if entry.entity_type == kind] for kind in KINDS}


def _entry_json(entry: LoreEntry) -> dict[str, Any]:
    return {
        "id": entry.id,
        "name": entry.entity_name,
        "kind": entry.entity_type,
        "description": entry.description,
        "confidence": entry.confidence,
        "aliases": entry.aliases,
        "source_lines": entry.source_lines,
        "pinned": entry.pinned,
        "edited": bool(entry.edited),
    }
