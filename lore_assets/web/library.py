"""Routes for whole stories: starting, importing and exporting them, and their status."""

import json
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from fastapi import APIRouter, BackgroundTasks, Request, Response

from branchwork_resources.errors import BranchworkError
from branchwork_resources.text import words
from lore_assets import exports, lorebook
from lore_assets.manuscript import Manuscript, read_manuscript
from lore_assets.store import (
    contradictions,
    curating,
    entries,
    history,
    lines,
    passages,
    revising,
    stories,
    summaries,
    versions,
)
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, PathId, StoryId

router = APIRouter(prefix="/api")


@router.get("/stories")
def list_stories(studio: CurrentStudio) -> list[dict[str, Any]]:
    """List all stories, oldest first, each with its number of lines."""
    with studio.database.read() as db:
        return [_story_json(story) | {"lines": lines.count(db, story.id)} for story in stories.every(db)]


@router.post("/stories")
async def start_story(body: requests.Titled, studio: CurrentStudio, later: BackgroundTasks) -> dict[str, Any]:
    """Start an empty story."""
    story = await studio.save(stories.create, body.title)
    later.add_task(studio.record, "story_lines", story.id, {"added": 0})
    return _story_json(story)


@router.patch("/stories/{story_id}")
async def rename_story(story_id: str, body: requests.Titled, studio: CurrentStudio) -> dict[str, Any]:
    """Change a story's title."""
    return _story_json(await studio.save(stories.rename, story_id, body.title))


@router.delete("/stories/{story_id}")
async def delete_story(story_id: str, studio: CurrentStudio) -> dict[str, Any]:
    """Delete a story with its lore, versions and undo history."""
    await studio.save(stories.delete, story_id)
    return {"status": "deleted", "story_id": story_id}


@router.get("/story/status")
def status(studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Report what has changed and what is waiting. It is cheap enough for a page to ask every few seconds."""
    backlogs = studio.backlogs
    with studio.database.read() as db:
        story = stories.get(db, story_id)
        return _story_json(story) | {
            "revision": story.revision,
            "lore_revision": story.lore_revision,
            "lines": lines.count(db, story_id),
            "unread_lines": lines.count(db, story_id, without="lore_read"),
            "unchecked_lines": lines.count(db, story_id, without="checked"),
            "descriptions_due": len(entries.undescribed(db, story_id)),
            "contradictions": len(contradictions.of_story(db, story_id)),
            "running": [task for of_story, task in list(studio.tasks) if of_story == story_id]
            + [backlog.name for backlog in backlogs if backlog.has(story_id)],
            "problems": {
                backlog.name: backlog.problems[story_id] for backlog in backlogs if story_id in backlog.problems
            },
            "undo": _change_json(history.upcoming(db, story_id, "undo")),
            "redo": _change_json(history.upcoming(db, story_id, "redo")),
            "summaries_due": len(summaries.missing(db, story_id)),
            "unindexed": passages.count_unindexed(db, story_id),
            "work": {
                label.rpartition(": ")[2]: {"done": done, "total": total}
                for label, (done, total) in list(studio.work.items())
                if label.startswith(f"{story_id}: ") and done < total
            },
        }


@router.post("/story/import")
async def import_manuscript(
    request: Request, studio: CurrentStudio, story_id: StoryId, later: BackgroundTasks
) -> dict[str, Any]:
    """Add a manuscript, sent as the body, to the end of the story. All or nothing."""
    if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
        raise BranchworkError("Send the manuscript itself as the body, as `curl --data-binary @FILE` does.")
    manuscript = await studio.run("generating", read_manuscript, await request.body())
    added = await studio.save(_append, story_id, manuscript)
    later.add_task(studio.record, "story_lines", story_id, {"added": len(added)})
    return {
        "lines": len(added),
        "first_line": added[0].line_number,
        "last_line": added[-1].line_number,
        "notes_left_out": manuscript.notes_left_out,
    }


@router.post("/lore/import")
async def import_lorebook(request: Request, studio: CurrentStudio, story_id: StoryId) -> dict[str, int]:
    """Add the entries of a lorebook or character card, sent as the body, as the writer's own. All or nothing."""
    found, passed_over = await studio.run("generating", lorebook.read, await request.body())
    return {"entries": await studio.save(curating.import_entries, story_id, found), "passed_over": passed_over}


@router.get("/story/export")
def export_story(studio: CurrentStudio, story_id: StoryId) -> Response:
    """Download the story as Markdown."""
    with studio.database.read() as db:
        title, story = stories.get(db, story_id).title, lines.of_story(db, story_id)
    text = exports.markdown(title, (line.line_text for line in story))
    return _download(text, story_id, title, ".md", "text/markdown")


@router.get("/story/canonical/{version_id}/export")
def export_version(version_id: PathId, studio: CurrentStudio) -> Response:
    """Download a canonical version as Markdown."""
    with studio.database.read() as db:
        version = versions.get(db, version_id)
    text = exports.markdown(version.title, [version.full_text])
    return _download(text, version.story_id, version.title, f"-v{version.version}.md", "text/markdown")


@router.get("/lore/export")
def export_lorebook(studio: CurrentStudio, story_id: StoryId) -> Response:
    """Download the lore as a SillyTavern lorebook."""
    with studio.database.read() as db:
        title, lore = stories.get(db, story_id).title, entries.listed(db, story_id)
    text = json.dumps(lorebook.write(lore, studio.settings.name_model), indent=2, ensure_ascii=False)
    return _download(text, story_id, title, ".json", "application/json")


@router.get("/story/storyworld")
def export_batch(studio: CurrentStudio, story_id: StoryId) -> Response:
    """Download the story's premise, outline, cast and style as a batch file for `branchwork run`."""
    with studio.database.read() as db:
        lore, story = entries.listed(db, story_id), lines.of_story(db, story_id)
        outline = {range(one.first_line, one.last_line + 1): one.text for one in summaries.of_story(db, story_id)}
    text = exports.storyworld_batch(lore, {line.line_number: line.line_text for line in story}, outline)
    # The file's name becomes the batch's ID, which the story's ID is fit to be.
    return _download(text, story_id, story_id, ".yaml", "application/yaml")


def _append(db: sa.Connection, story_id: str, manuscript: Manuscript) -> list[lines.Line]:
    """Add a manuscript's lines. Its title names a story that is empty and untitled, and otherwise becomes a heading."""
    texts, title = manuscript.lines, stories.get(db, story_id).title
    if (
        manuscript.title
        and title == stories.UNTITLED
        and not lines.count(db, story_id)
        and len(manuscript.title) <= 200
    ):
        stories.rename(db, story_id, manuscript.title)
    elif manuscript.title and manuscript.title.casefold() != title.casefold():
        texts = [f"# {manuscript.title}", *texts]
    return revising.insert(db, story_id, texts)


def _change_json(change: sa.Row[Any] | None) -> dict[str, Any] | None:
    return change and change._asdict()


def _story_json(story: sa.Row[Any]) -> dict[str, Any]:
    return {"id": story.id, "uid": story.uid, "title": story.title, "created_at": story.created_at}


def _download(text: str, story_id: str, title: str, ending: str, media_type: str) -> Response:
    """Return a file named after the title, or after the story's ID for clients that take only ASCII names."""
    name = "-".join(words(title.replace("'", "")))[:60] or story_id
    disposition = f"attachment; filename=\"{story_id}{ending}\"; filename*=UTF-8''{quote(name + ending)}"
    return Response(text, media_type=media_type, headers={"Content-Disposition": disposition})
