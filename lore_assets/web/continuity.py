"""Routes for the continuity check. Signed and revised lines are checked in the background without being asked."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter

from lore_assets.store import contradictions, lines
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, StoryId

router = APIRouter(prefix="/api/continuity")


@router.get("")
def list_contradictions(studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """List the contradictions that have been found and not dismissed, starting from the end of the story."""
    with studio.database.read() as db:
        return {"contradictions": [asdict(found) for found in contradictions.of_story(db, story_id)]}


@router.post("/check")
async def check(studio: CurrentStudio, story_id: StoryId, body: requests.Check | None = None) -> dict[str, Any]:
    """Check an unsigned `text`, or else the lines that have not been checked. Without `wait`, only queue them."""
    body = body or requests.Check()
    if body.text is not None:
        found = await studio.run("judging", studio.checker.check_text, story_id, body.text, body.after_line_id)
        return {"contradictions": [asdict(one) for one in found]}
    if body.wait:
        await studio.perform("continuity", story_id, studio.checker.check_lines, story_id, body.line_ids)
    else:
        await studio.run("searching", _queue_lines, studio, story_id, body.line_ids)
    return await studio.run("searching", list_contradictions, studio, story_id)


@router.delete("/check")
def stop_checking(studio: CurrentStudio, story_id: StoryId) -> dict[str, str]:
    """Empty the story's queue of lines to check. They stay unchecked until a check is asked for again."""
    studio.checks.remove(story_id)
    return {"status": "stopped"}


def _queue_lines(studio: CurrentStudio, story_id: str, line_ids: list[int] | None) -> None:
    """Queue these lines for the continuity check, or every unchecked line if none are given."""
    with studio.database.read() as db:
        studio.checks.add(story_id, line_ids or [line.id for line in lines.awaiting(db, story_id, "checked")])


@router.post("/dismiss")
async def dismiss(body: requests.Dismiss, studio: CurrentStudio, story_id: StoryId) -> dict[str, str]:
    """Hide a contradiction for as long as both of its sentences are unchanged."""
    await studio.save(contradictions.dismiss, story_id, body.statement, body.fact)
    return {"status": "dismissed"}
