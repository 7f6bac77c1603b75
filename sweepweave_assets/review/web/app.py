"""The review page's API. The page shows worlds with the report's own card and player."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
from fastapi import Depends, FastAPI, Query, Request, Response
from pydantic import BaseModel, Field

from branchwork_resources.digest import digest
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.storage.tables import Row, Tables
from branchwork_resources.web.app import page_app
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.corpus import pending_reviews
from sweepweave_assets.publishing.lineage import history
from sweepweave_assets.publishing.report.page import CARD_SCRIPTS, joined
from sweepweave_assets.publishing.report.sample import stored_exhibit
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.review import actions, comparison, listing
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.scoring.table import SCORES

Count = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=5000)]


def _named(request: Request, world_id: str) -> StoredWorld:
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


def create_app(tables: Tables, model: Callable[[], LanguageModel]) -> FastAPI:
    app = page_app("Review", Path(__file__).with_name("static"), {actions.EditConflictError: 409})
    app.state.tables = tables
    catalogue = listing.Listing(tables)

    def changed(world: StoredWorld) -> Row:
        return _shown(tables, StoredWorld(tables, world.batch_id, world.world_id))

    @app.get("/card.js", include_in_schema=False)
    def card_script() -> Response:
        return Response(joined(*CARD_SCRIPTS), media_type="text/javascript")

    @app.get("/card.css", include_in_schema=False)
    def card_style() -> Response:
        return Response(joined("report.css", "choices.css", "world.css"), media_type="text/css")

    @app.get("/api/status")
    def status() -> Row:
        return {"applying": bool(pending_reviews(tables))}

    @app.get("/api/batches")
    def batches() -> list[Row]:
        return catalogue.batches()

    @app.get("/api/worlds")
    def worlds(query: Annotated[listing.Query, Depends()], offset: Count = 0, limit: Limit = 50) -> Row:
        total, rows = catalogue.worlds(query, offset, limit)
        return {"total": total, "worlds": rows}

    @app.get("/api/worlds/{world_id}")
    def one(world: World) -> Row:
        return _shown(tables, world)

    @app.get("/api/worlds/{world_id}/text")
    def text(world: World, passage: str) -> Row:
        return {"text": world.passage(passage).part.text}

    @app.post("/api/worlds/{world_id}/decision")
    def decide(world: World, asked: Decision) -> Row:
        actions.decide(tables, world, asked.decision, asked.note)
        return changed(world)

    @app.post("/api/worlds/{world_id}/edit")
    def edit(world: World, asked: Edit) -> Row:
        actions.edit(tables, world, asked.passage, asked.text, asked.note, before=asked.before)
        return changed(world)

    @app.post("/api/worlds/{world_id}/rewrite")
    def rewrite(world: World, asked: Rewrite) -> Row:
        actions.rewrite(tables, world, model(), asked.note, asked.passage)
        return changed(world)

    @app.post("/api/worlds/{world_id}/undo")
    def undo(world: World) -> Row:
        actions.undo(tables, world)
        return changed(world)

    @app.get("/api/comparison")
    def compared(a: str, b: str, offset: Count = 0, limit: Limit = 50) -> Row:
        """The pairs come with those whose quality differs most first."""
        pairs = comparison.paired(tables, a, b)
        figures = comparison.compare(tables, a, b, pairs)
        apart = pairs.sort(
            (pl.col("quality_b") - pl.col("quality")).abs(), descending=True, nulls_last=True, maintain_order=True
        )
        listed = apart.slice(offset, limit).select(pl.col("^(world_id|title|quality)(_b)?$"))
        return figures | {"table": comparison.table(figures), "worlds": listed.to_dicts()}

    return app


def _shown(tables: Tables, world: StoredWorld) -> Row:
    """`scoring` is true while an edit has outdated the score, and the flaws with it."""
    scored, held = world.row(SCORES, "score", "quality", "flaws", "problems", "digest"), world.standing
    config = tables[CONFIGS].scan(world.batch_id).filter(pl.col("config_id") == (world.generation["config_id"] or ""))
    asked = config.select("setting", "themes").collect().to_dicts() or [{"setting": None, "themes": None}]
    row = world.generation | world.judged | scored | asked[0] | {"world_id": world.world_id, "world": world.text}
    if held.decision:
        rejected = held.decision == "reject"
        row |= {"accepted": not rejected, "rejection": "rejected in review" if rejected else None}
        row |= {"reasons": [held.note or "A person rejected it."]}
    return vars(stored_exhibit(row, Sources(tables, world.batch_id))) | {
        "batch_id": world.batch_id,
        "decision": held.decision,
        "edited": [change["passage"] for change in held.changes],
        "scoring": world.text is not None and scored["digest"] != digest(world.text),
        "history": history(world.log),
    }
