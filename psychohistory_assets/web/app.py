"""The explorer's routes. Every address in the page is relative, so it can be mounted anywhere."""

import json
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.storage.tables import Tables
from branchwork_resources.web.app import page_app
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.cases.forms import typed_seed
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.evaluation.location import report_path
from psychohistory_assets.forecasting.adapters import BASELINE, adapter_choices
from psychohistory_assets.forecasting.notes import read_notes, with_passages
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.forecasting.trees import DEEPEST, grow
from psychohistory_assets.web import questions

STATIC = Path(__file__).with_name("static")

router = APIRouter()


def _tables(request: Request) -> Tables:
    """Return the stored tables that the app was started with."""
    return request.app.state.tables


AppTables = Annotated[Tables, Depends(_tables)]


class TreeRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    event: str
    date: str = ""
    context: str = ""
    adapter: str = BASELINE
    depth: int = Field(default=3, ge=1, le=DEEPEST)
    seed: int = 0


def create_app(tables: Tables, model: Callable[[str | None, str | None], LanguageModel]) -> FastAPI:
    """Build the explorer's app. `model` returns the open model with a given name and revision."""
    app = page_app("Branchwork forecasts", STATIC)
    app.state.tables, app.state.model = tables, model
    app.include_router(router)
    app.include_router(questions.router)
    return app


@router.get("/api/adapters")
def adapters(tables: AppTables) -> list[dict[str, str | None]]:
    """List the values that `adapter` may have. A model of null means the one in the settings."""
    return [
        {
            "name": name,
            "model": choice.model,
            "report": f"reports/{choice.batch}"
            if choice.batch and report_path(tables, choice.batch).exists()
            else None,
        }
        for name, choice in adapter_choices(tables).items()
    ]


@router.get("/reports/{batch_id}", include_in_schema=False)
def report(tables: AppTables, batch_id: str) -> FileResponse:
    """Serve a batch's HTML report."""
    if not (path := report_path(tables, batch_id)).exists():
        raise HTTPException(404, f"{batch_id} has no report; run `branchwork forecast run {batch_id}`.")
    return FileResponse(path, headers={"Cache-Control": "no-cache"})


def _until_answered() -> Iterator[ExitStack]:
    """Provide a stack of callbacks that run when the response ends or the client disconnects."""
    with ExitStack() as stack:
        yield stack


@router.post("/api/tree")
def tree(
    tables: AppTables, asked: TreeRequest, request: Request, stack: Annotated[ExitStack, Depends(_until_answered)]
) -> StreamingResponse:
    """Stream the tree as JSON Lines while it grows, then its likeliest path or an error. Disconnecting stops it."""
    seed, known = typed_seed(asked.event, asked.date, asked.context), adapter_choices(tables)
    if asked.adapter not in known:
        raise BranchworkError(f"There is no adapter {asked.adapter[:100]!r}; give one of: {', '.join(known)}.")
    choice = known[asked.adapter]
    passages = read_notes(Models(tables.settings), None).about(seed)
    replies = Replies(tables, request.app.state.model(choice.model, choice.revision), choice.adapter, asked.seed)
    stack.callback(replies.stop)
    return StreamingResponse(_growth(replies, seed, passages, asked.depth), media_type="application/x-ndjson")


async def _growth(replies: Replies, seed: Seed, passages: list[Passage], depth: int) -> AsyncIterator[str]:
    """Yield the tree as a line of JSON each time that it grows, and then its likeliest path or an error."""
    stages = grow(replies, [(with_passages(seed, passages), depth)])
    opening = {"passages": [passage.as_json() for passage in passages]}
    try:
        while trees := await to_thread.run_sync(next, stages, None, abandon_on_cancel=True):
            [root] = trees
            yield json.dumps({"tree": root.as_json(), **opening}) + "\n"
            opening = {}
    except BranchworkError as error:
        yield json.dumps({"error": str(error)}) + "\n"
    else:
        probability, path = root.likeliest_path()
        yield json.dumps({"likeliest": {"probability": probability, "path": path}}) + "\n"
