"""The review page's API. The page shows worlds with the report's own card and player."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from branchwork_resources.models.language import LanguageModel
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.web.app import page_app
from sweepweave_assets.corpus import pending_reviews
from sweepweave_assets.publishing.lineage import history
from sweepweave_assets.publishing.report.page import CARD_SCRIPTS, joined
from sweepweave_assets.publishing.report.sample import stored_exhibit
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.review import actions, comparison, listing
from sweepweave_assets.review.cancelling import Cancellable
from sweepweave_assets.review.stored import StoredWorld

Count = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=listing.LONGEST_PAGE)]


def _named(request: Request, world_id: str) -> StoredWorld:
    """Find the stored world that a request's path names."""
    return StoredWorld.named(request.app.state.tables, world_id)


World = Annotated[StoredWorld, Depends(_named)]


class Noted(BaseModel):
    note: str | None = Field(default=None, max_length=actions.LONGEST_NOTE)


class Decision(Noted):
    decision: Literal["accept", "reject"]


class Edit(Noted):
    passage: str
    text: str
    before: str | None = None


class Rewrite(Noted):
    passage: str | None = None


class Undo(BaseModel):
    review_id: str | None = None


def create_app(tables: Tables, model: Callable[[], LanguageModel]) -> FastAPI:
    """Build the web app for reviewing worlds. `model` opens the writer, when a rewrite is first asked for."""
    app = page_app("Review", Path(__file__).with_name("static"), {actions.EditConflictError: 409})
    app.state.tables = tables
    catalogue = listing.Listing(tables)

    def changed(world: StoredWorld, review_id: str) -> Row:
        """Return the world as it now is, with the ID of the review that was just added or undone."""
        return _shown(StoredWorld(tables, world.batch_id, world.world_id)) | {"review_id": review_id}

    @app.get("/card.js", include_in_schema=False)
    def card_script() -> Response:
        """Serve the JavaScript that draws and plays a world's card."""
        return Response(joined(*CARD_SCRIPTS), media_type="text/javascript")

    @app.get("/card.css", include_in_schema=False)
    def card_style() -> Response:
        """Serve the style sheet of a world's card."""
        return Response(joined("report.css", "choices.css", "world.css"), media_type="text/css")

    @app.get("/api/status")
    def status() -> Row:
        """Say whether any reviews are still to be applied to the corpus."""
        return {"applying": bool(pending_reviews(tables))}

    @app.get("/api/batches")
    def batches() -> list[Row]:
        """List the batches, with their counts of worlds and decisions."""
        return catalogue.batches()

    @app.get("/api/worlds")
    def worlds(
        query: Annotated[listing.Query, Depends()], offset: Count = 0, limit: Limit = 50, through: str = ""
    ) -> Row:
        """List one page of the worlds that match a query, with their total."""
        total, rows = catalogue.worlds(query, offset, limit, through)
        return {"total": total, "worlds": rows}

    @app.get("/api/worlds/{world_id}")
    def one(world: World) -> Row:
        """Return one world with its scores, flaws, graph and review history."""
        return _shown(world)

    @app.get("/api/worlds/{world_id}/text")
    def text(world: World, passage: str) -> Row:
        """Return the present text of one passage of a world."""
        return {"text": world.passage(passage).part.text}

    @app.post("/api/worlds/{world_id}/decision")
    def decide(world: World, asked: Decision) -> Row:
        """Accept or reject a world."""
        return changed(world, actions.decide(tables, world, asked.decision, asked.note)["review_id"])

    @app.post("/api/worlds/{world_id}/edit")
    def edit(world: World, asked: Edit) -> Row:
        """Replace the text of one passage of a world."""
        done = actions.edit(tables, world, asked.passage, asked.text, asked.note, before=asked.before)
        return changed(world, done["review_id"])

    @app.post("/api/worlds/{world_id}/rewrite")
    async def rewrite(request: Request, world: World, asked: Rewrite) -> Row:
        """Have the model rewrite passages. If the caller hangs up first, the model stops and nothing is stored."""
        writer = Cancellable(await run_in_threadpool(model))

        def work() -> Row:
            """Rewrite the passage and return the changed world, or an empty result if the rewrite was cancelled."""
            try:
                return changed(world, actions.rewrite(tables, world, writer, asked.note, asked.passage)["review_id"])
            except CancelledError:
                return {}

        watching = asyncio.create_task(_close_on_hang_up(request, writer))
        try:
            return await run_in_threadpool(work)
        finally:
            watching.cancel()

    @app.post("/api/worlds/{world_id}/undo")
    def undo(world: World, asked: Undo | None = None) -> Row:
        """Take back a world's latest decision or edit."""
        return changed(world, actions.undo(tables, world, asked.review_id if asked else None)["undoes"])

    @app.get("/api/comparison")
    def compared(a: str, b: str, offset: Count = 0, limit: Limit = 50) -> Row:
        """Compare two batches. The pairs of worlds whose quality differs most come first."""
        pairs = comparison.paired(tables, a, b)
        figures = comparison.compare(tables, a, b, pairs)
        apart = pairs.sort(
            (pl.col("quality_b") - pl.col("quality")).abs(), descending=True, nulls_last=True, maintain_order=True
        )
        listed = apart.slice(offset, limit).select(pl.col("^(world_id|title|quality)(_b)?$"))
        return figures | {"table": comparison.table(figures), "worlds": listed.to_dicts()}

    return app


async def _close_on_hang_up(request: Request, model: LanguageModel) -> None:
    """Wait until the HTTP client disconnects, and then cancel its requests to the model."""
    while (await request.receive())["type"] != "http.disconnect":
        pass
    model.close()


def _shown(world: StoredWorld) -> Row:
    """Return all that the page shows of a world. `scoring` is true while its score and flaws predate an edit."""
    row = world.generation | world.config | world.scored | world.verdict
    row |= {"world_id": world.world_id, "world": world.text}
    return vars(stored_exhibit(row, Sources.of(world.tables, world.batch_id))) | {
        "batch_id": world.batch_id,
        "decision": world.review.decision,
        "edited": [change["passage"] for change in world.review.changes],
        "scoring": world.score_outdated,
        "history": history(world.log),
    }
