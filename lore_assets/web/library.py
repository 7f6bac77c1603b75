"""Routes for whole stories: starting, importing, exporting and following them."""

import json
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, BackgroundTasks, Request, Response

from lore_assets import exports
from lore_assets.manuscript import Manuscript, read_manuscript
from lore_assets.store import entries, lines, passages, stories, summaries, versions
from lore_assets.store.schema import passages as passage_table
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, PathId, StoryId
from resources.errors import BranchworkError

router = APIRouter(prefix="/api")


@router.get("/stories")
def list_stories(studio: CurrentStudio) -> list[dict[str, Any]]:
    with studio.database.read() as db:
        return [_story(story) | {"lines": lines.count(db, story.id)} for story in stories.every(db)]


@router.post("/stories")
async def start_story(body: requests.Titled, studio: CurrentStudio, later: BackgroundTasks) -> dict[str, Any]:
    story = await studio.save(stories.create, body.title)
    later.add_task(studio.record, "story_lines", story.id, {"added": 0})
    return _story(story)


@router.patch("/stories/{story_id}")
async def rename_story(story_id: str, body: requests.Titled, studio: CurrentStudio) -> dict[str, Any]:
    return _story(await studio.save(stories.rename, story_id, body.title))


@router.delete("/stories/{story_id}")
async def delete_story(story_id: str, studio: CurrentStudio) -> dict[str, Any]:
    await studio.save(stories.delete, story_id)
    return {"status": "deleted", "story_id": story_id}


@router.get("/story/status")
def status(studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """What has changed and what is waiting, cheaply enough for a page to ask every few seconds."""
    with studio.database.read() as db:
        story = stories.get(db, story_id)
        return _story(story) | {
            "revision": story.revision,
            "lore_revision": story.lore_revision,
            "lines": lines.count(db, story_id),
            "unread_lines": lines.count(db, story_id, unread=True),
            "summaries_due": len(summaries.missing(db, story_id)),
            "unindexed": passages.count(db, passage_table.c.story_id == story_id, ~passage_table.c.indexed),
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
    """Add a manuscript, sent as the body in plain text or Markdown, to the end of the story. All or nothing."""
    if request.headers.get("content-type", "").startswith(("multipart/", "application/json")):
        raise BranchworkError("Send the manuscript itself as the body, as `curl --data-binary @FILE` does.")
    manuscript = await studio.run("generating", read_manuscript, await request.body())
    added = await studio.save(_append, story_id, manuscript)
    later.add_task(studio.record, "story_lines", story_id, {"added": len(added)})
    return {"lines": len(added), "first_line": added[0].line_number, "last_line": added[-1].line_number}


@router.get("/story/export")
def export_story(studio: CurrentStudio, story_id: StoryId) -> Response:
    with studio.database.read() as db:
        text = exports.markdown(stories.get(db, story_id).title, (x.line_text for x in lines.of_story(db, story_id)))
    return _download(text, f"{story_id}.md", "text/markdown")


@router.get("/story/canonical/{version_id}/export")
def export_version(version_id: PathId, studio: CurrentStudio) -> Response:
    with studio.database.read() as db:
        version = versions.get(db, version_id)
    text = exports.markdown(version.title, [version.full_text])
    return _download(text, f"{version.story_id}-v{version.version}.md", "text/markdown")


@router.get("/lore/export")
def export_lorebook(studio: CurrentStudio, story_id: StoryId) -> Response:
    """The lore as a SillyTavern lorebook."""
    with studio.database.read() as db:
        lorebook = exports.lorebook(entries.listed(db, story_id))
    return _download(json.dumps(lorebook, indent=2, ensure_ascii=False), f"{story_id}.json", "application/json")


@router.get("/story/storyworld")
def export_batch(studio: CurrentStudio, story_id: StoryId) -> Response:
    """The story's cast and setting as a batch file for `branchwork run`."""
    with studio.database.read() as db:
        return _download(exports.storyworld_batch(entries.listed(db, story_id)), f"{story_id}.yaml", "application/yaml")


def _append(db: sa.Connection, story_id: str, manuscript: Manuscript) -> list[lines.Line]:
    """The manuscript's title names a story that has no lines yet, and otherwise stays as a heading."""
    texts = manuscript.lines
    if manuscript.title and not lines.count(db, story_id) and len(manuscript.title) <= 200:
        stories.rename(db, story_id, manuscript.title)
    elif manuscript.title:
        texts = [f"# {manuscript.title}", *texts]
    return lines.append(db, story_id, texts)


def _story(story: sa.Row[Any]) -> dict[str, Any]:
    return {"id": story.id, "title": story.title, "created_at": story.created_at}


def _download(text: str, name: str, media_type: str) -> Response:
    return Response(text, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
