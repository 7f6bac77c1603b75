"""Routes for summaries and canonical versions."""

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, BackgroundTasks

from lore_assets.errors import NotFound
from lore_assets.store import summaries, versions
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, PathId, StoryId
from lore_assets.writing import canon, summarising

router = APIRouter(prefix="/api")


@router.post("/story/summarize")
async def summarise(
    studio: CurrentStudio, story_id: StoryId, later: BackgroundTasks, body: requests.Body | None = None
) -> dict[str, int]:
    """Summarise the lines that have no summary."""
    written = {"written": await studio.generate("summaries", summarising.summarise, story_id)}
    later.add_task(studio.record, "story_summaries", story_id, written)
    return written


@router.get("/story/summaries")
def list_summaries(studio: CurrentStudio, story_id: StoryId) -> list[dict[str, Any]]:
    """List the story's summaries in order."""
    with studio.database.read() as db:
        return [summary._asdict() for summary in summaries.of_story(db, story_id)]


@router.post("/story/canonicalize")
async def canonicalize(
    studio: CurrentStudio, story_id: StoryId, later: BackgroundTasks, body: requests.Canonicalize | None = None
) -> dict[str, Any]:
    """Polish the given lines, or all, into the story's next version."""
    body = body or requests.Canonicalize()
    version = await studio.generate("version", canon.canonicalize, story_id, body.line_ids, (body.title or "").strip())
    later.add_task(studio.record, "canonical_story", story_id, {"id": version.id, "version": version.version})
    return _version_json(version)


@router.get("/story/canonical")
def list_versions(studio: CurrentStudio, story_id: StoryId) -> list[dict[str, Any]]:
    """List the story's versions, newest first, without their text."""
    with studio.database.read() as db:
        return [_version_json(version) for version in versions.of_story(db, story_id)]


@router.get("/story/canonical/{version_id}")
def read_version(version_id: PathId, studio: CurrentStudio) -> dict[str, Any]:
    """Return one version with its text."""
    with studio.database.read() as db:
        return _version_json(versions.get(db, version_id))


@router.get("/story/canonical/{version_id}/diff")
def compare_version(version_id: PathId, studio: CurrentStudio) -> list[dict[str, str]]:
    """Compare a version with the lines that it was made from, as pieces that are `kept`, `removed` or `added`."""
    with studio.database.read() as db:
        changes = versions.get(db, version_id).changes
    if changes is None:
        raise NotFound("This version was made before changes were recorded; make a new one to see them.")
    return [{"change": change, "text": text} for change, text in changes]


def _version_json(version: sa.Row[Any]) -> dict[str, Any]:
    return {name: value for name, value in version._asdict().items() if name not in ("source_digest", "changes")}
