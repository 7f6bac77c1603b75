"""Routes for a story's lines: reading, signing, revising, moving and deleting them, and undo."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse

from lore_assets.errors import Conflict
from lore_assets.manuscript import paragraphs
from lore_assets.store import history, lines, revising
from lore_assets.store.lines import Line
from lore_assets.web import requests
from lore_assets.web.requests import LARGEST_ID, CurrentStudio, Id, PathId, StoryId

router = APIRouter(prefix="/api/story")


@router.get("/lines")
def list_lines(
    studio: CurrentStudio,
    story_id: StoryId,
    verified_only: bool = False,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    ids: Annotated[list[Id] | None, Query()] = None,
) -> JSONResponse:
    """List the story's lines in order: all, those past the line number `after`, or those with the given `ids`."""
    with studio.database.read() as db:
        found = lines.existing(db, story_id, ids) if ids else lines.of_story(db, story_id, after=after)
    return JSONResponse([_line_json(line) for line in found if not verified_only or line.verified])


@router.get("/order")
def list_order(studio: CurrentStudio, story_id: StoryId) -> JSONResponse:
    """List `[id, line_number, embedding_id, verified]` for each line, so that a client can fetch only what changed."""
    with studio.database.read() as db:
        return JSONResponse([tuple(row) for row in lines.order(db, story_id)])


@router.post("/edit")
async def insert(body: requests.Edit, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Sign a text and add a line for each of its paragraphs, after `after_line_id` or else at the end."""
    details = body.model_dump(exclude={"story_id", "final_text"})
    added = await studio.save(
        revising.insert, story_id, await studio.run("saving", paragraphs, body.final_text), **details
    )
    return _changed(studio, added) | {"suggestion": added[0].line_text}


@router.put("/lines/{line_id}")
async def revise(line_id: PathId, body: requests.Revise, studio: CurrentStudio) -> dict[str, Any]:
    """Sign a new text for a line, and split it at any blank row. With `signature`, only if the line still has that."""
    return _changed(studio, await studio.save(revising.revise, line_id, body.final_text, body.signature))


@router.post("/lines/{line_id}/join")
async def join(line_id: PathId, studio: CurrentStudio) -> dict[str, Any]:
    """Join a paragraph and the next one."""
    return _changed(studio, [await studio.save(revising.join, line_id)])


@router.post("/lines/{line_id}/move")
async def move(line_id: PathId, body: requests.Move, studio: CurrentStudio) -> dict[str, Any]:
    """Move a line, or the lines from it to `through_line_id`, to follow `after_line_id`."""
    return _changed(studio, await studio.save(revising.move, line_id, body.after_line_id, body.through_line_id))


@router.delete("/lines/{line_id}")
async def delete(line_id: PathId, studio: CurrentStudio, through_line_id: Id | None = None) -> dict[str, Any]:
    """Delete a line, or the lines from it to `through_line_id`."""
    await studio.save(revising.delete, line_id, through_line_id)
    return {"status": "deleted", "line_id": line_id}


@router.post("/verify/{line_id}")
async def verify(line_id: PathId, studio: CurrentStudio, body: requests.Verify | None = None) -> dict[str, Any]:
    """Recompute a line's signature, and compare it with the stored one and with any that is sent."""
    line = await studio.save(lines.verify, line_id)
    lines.require_verified(line)
    if body and body.signature and body.signature.strip().lower() != line.signature:
        raise Conflict(f"That is not the signature of line {line.line_number}; the line may have been revised.")
    return {"status": "verified", "line_id": line.id, "signature": line.signature}


@router.post("/undo")
async def undo(studio: CurrentStudio, story_id: StoryId, body: requests.Reverse | None = None) -> dict[str, Any]:
    """Undo the latest change to the story's lines or lore."""
    return await _undo_or_redo(studio, story_id, "undo", body)


@router.post("/redo")
async def redo(studio: CurrentStudio, story_id: StoryId, body: requests.Reverse | None = None) -> dict[str, Any]:
    """Make again the change that was last undone."""
    return await _undo_or_redo(studio, story_id, "redo", body)


async def _undo_or_redo(
    studio: CurrentStudio, story_id: str, direction: history.Direction, body: requests.Reverse | None
) -> dict[str, Any]:
    done = await studio.save(history.reverse, story_id, direction, body and body.change_id)
    studio.check_soon(story_id, done.line_ids)
    return asdict(done)


def _changed(studio: CurrentStudio, changed: list[Line]) -> dict[str, Any]:
    """Queue changed lines for the continuity check. Return the first of them, with all of them under `lines`."""
    studio.check_soon(changed[0].story_id, [line.id for line in changed])
    return _line_json(changed[0]) | {"lines": [_line_json(line) for line in changed]}


def _line_json(line: Line) -> dict[str, Any]:
    return {
        "id": line.id,
        "line_number": line.line_number,
        "text": line.line_text,
        "verified": line.verified,
        "user_edited": line.user_edited,
        "origin": line.origin,
        "user_id": line.user_id,
        "signature": line.signature,
        "embedding_id": line.embedding_id,
        "created_at": line.created_at.isoformat(),
    }
