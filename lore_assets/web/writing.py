"""Routes for suggestions and search."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from branchwork_resources.errors import BranchworkError
from lore_assets.asking import ask
from lore_assets.search.retrieval import retrieve
from lore_assets.web import requests
from lore_assets.web.requests import CurrentStudio, StoryId
from lore_assets.web.studio import Studio
from lore_assets.writing import suggestions

router = APIRouter(prefix="/api")


@router.post("/story/suggest")
async def suggest(body: requests.Suggest, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Suggest the sentences that follow `after_line_id`, or the end of the story. Nothing is stored."""
    return await _suggest(studio, story_id, body, lambda event: None)


@router.post("/story/suggest/stream")
async def suggest_streamed(body: requests.Suggest, studio: CurrentStudio, story_id: StoryId) -> StreamingResponse:
    """Stream a suggestion as JSON lines: the context, each piece of `text`, then the `suggestion` or an `error`."""

    async def events() -> AsyncIterator[str]:
        """Yield lines of JSON: the context, each piece of text, and then the whole suggestion or an error."""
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
    """Ask the model what comes next, pass the context and each piece of text to `tell`, and return the result."""
    with studio.model.watching():
        model = await studio.run("generating", studio.model.open)
        prepared = await studio.run(
            "generating",
            suggestions.prepare,
            studio.index,
            studio.settings,
            model,
            story_id,
            body.user_prompt,
            body.draft,
            body.after_line_id,
        )
        context = {
            "context_used": [asdict(excerpt) for excerpt in prepared.context.excerpts],
            "context_count": len(prepared.context.excerpts),
            "context_budget": prepared.budget,
            "pins_left_out": prepared.context.pins_left_out,
            "pins_withheld": prepared.context.pins_withheld,
            "prompt": prepared.question.request.messages,
        }
        tell(context)
        on_text = suggestions.PreambleFilter(lambda text: tell({"text": text}))
        reply = await asyncio.wrap_future(ask(model, prepared.question, on_text))
        return {"suggestion": suggestions.suggestion(reply), **context}


@router.post("/context/retrieve")
async def search(body: requests.Retrieve, studio: CurrentStudio, story_id: StoryId) -> dict[str, Any]:
    """Search the story, its lore and its summaries."""
    types = [body.content_type] if body.content_type else None
    found = await studio.run("searching", retrieve, studio.index, story_id, body.query, body.top_k, types)
    return {"query": body.query, "count": len(found), "results": [asdict(hit) for hit in found]}
