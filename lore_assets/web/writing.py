"""Routes for writing: suggestions, lines and search."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, StreamingResponse

from branchwork_resources.errors import BranchworkError
from lore_assets.asking import ask
from lore_assets.errors import Conflict
from lore_assets.manuscript import paragraphs
from lore_assets.search.retrieval import retrieve
from lore_assets.store import lines
from lore_assets.store.lines import Line
from lore_assets.web import requests
from lore_assets.web.requests import LARGEST_ID, CurrentStudio, PathId, StoryId
from lore_assets.web.studio import Studio
from lore_assets.writing import suggestions

router = APIRouter(prefix="/api")


@router.post("/story/suggest")
async def suggest(body: requests.Suggest, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Suggest the next sentences. Nothing is stored."""
    return await _suggest(studio, story_id, body, lambda event: None)


@router.post("/story/suggest/stream")
async def suggest_streamed(body: requests.Suggest, studio: CurrentStudio, story_id: StoryId) -> StreamingResponse:
    """The same as JSON lines: the context, each piece of `text`, then the `suggestion` or an `error`."""

    async def events() -> AsyncIterator[str]:
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[dict[str, Any] | None]()
        task = asyncio.create_task(
            _suggest(studio, story_id, body, lambda event: loop.call_soon_threadsafe(queue.put_nowait, event))
        )
        task.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while event := await queue.get():
                yield json.dumps(event) + "\n"
            yield json.dumps({"suggestion": task.result()["suggestion"]}) + "\n"
        except BranchworkError as error:
            yield json.dumps({"error": str(error)}) + "\n"
        finally:
            task.cancel()

    return StreamingResponse(events(), media_type="application/x-ndjson")


async def _suggest(
    studio: Studio, story_id: str, body: requests.Suggest, tell: Callable[[dict[str, Any]], object]
) -> dict[str, Any]:
    with studio.model.watching():
        model = await studio.run("generating", studio.model.open)
        briefing = await studio.run(
            "generating", suggestions.brief, studio.index, model, story_id, body.user_prompt, body.draft
        )
        context = {
            "context_used": [asdict(excerpt) for excerpt in briefing.excerpts],
            "context_count": len(briefing.excerpts),
            "context_budget": briefing.budget,
            "pins_left_out": briefing.pins_left_out,
            "prompt": briefing.question.request.messages,
        }
        tell(context)
        relay = suggestions.Relay(lambda text: tell({"text": text}))
        reply = await asyncio.wrap_future(ask(model, briefing.question, relay))
        return {"suggestion": suggestions.suggestion(reply), **context}


@router.post("/story/edit")
async def accept(body: requests.Edit, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Sign a text and add it to the end of the story, as a line for each paragraph. The reply is of the first."""
    details = body.model_dump(include={"user_id", "llm_proposed", "context_used", "request_id"})
    added = await studio.save(
        lines.append, story_id, await studio.run("saving", paragraphs, body.final_text), **details
    )
    studio.checks.add(story_id, [line.id for line in added])
    return _shown(added[0]) | {"suggestion": added[0].line_text, "lines": [_shown(line) for line in added]}


@router.post("/story/verify/{line_id}")
async def verify(line_id: PathId, studio: CurrentStudio, body: requests.Verify | None = None) -> dict[str, Any]:
    """Recompute a line's signature, and compare it with the stored one and with any that is sent."""
    line = await studio.save(lines.verify, line_id)
    lines.require_verified(line)
    if body and body.signature and body.signature.strip().lower() != line.signature:
        raise Conflict(f"That is not the signature of line {line.line_number}; the line may have been revised.")
    return {"status": "verified", "line_id": line.id, "signature": line.signature}


@router.get("/story/lines")
def list_lines(
    studio: CurrentStudio,
    story_id: StoryId,
    verified_only: bool = False,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
) -> JSONResponse:
    """The story's lines in order, or those past the line number `after`."""
    with studio.database.read() as db:
        found = lines.of_story(db, story_id, after=after)
    return JSONResponse([_shown(line) for line in found if not verified_only or line.verified])


@router.put("/story/lines/{line_id}")
async def revise(line_id: PathId, body: requests.Revise, studio: CurrentStudio) -> dict[str, Any]:
    """Sign a new text for a line. With `signature`, only if the line still has it."""
    line = await studio.save(lines.revise, line_id, body.final_text, body.signature)
    studio.checks.add(line.story_id, [line.id])
    return _shown(line)


@router.delete("/story/lines/{line_id}")
async def delete_line(line_id: PathId, studio: CurrentStudio) -> dict[str, Any]:
    await studio.save(lines.delete, line_id)
    return {"status": "deleted", "line_id": line_id}


@router.post("/context/retrieve")
async def search(body: requests.Retrieve, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """The passages of the story, its lore and its summaries that bear on a query."""
    types = [body.content_type] if body.content_type else None
    found = await studio.run("searching", retrieve, studio.index, story_id, body.query, body.top_k, types)
    return {"query": body.query, "count": len(found), "results": [asdict(hit) for hit in found]}


def _shown(line: Line) -> dict[str, Any]:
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
