"""Chooses the worlds that a batch's report shows, within a fixed number and size however large the batch is."""

from contextlib import suppress
from itertools import chain, zip_longest

import numpy as np
import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Table, Tables
from sweepweave_assets.batch.reviews import review_states
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.publishing.report.exhibit import Exhibit
from sweepweave_assets.publishing.report.page import compact_json
from sweepweave_assets.publishing.sources import Sources
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.storyworld import parse_world

MOST_WORLDS = 24
REJECTED_WORLDS = 8
MOST_BYTES = 3 * 2**20


def sample(tables: Tables, batch_id: str, rows: pl.DataFrame) -> list[Exhibit]:
    """Choose the worlds to show from the batch's `judged_worlds`, and prepare a card for each."""
    chosen = _chosen(rows)
    written = _fetch(tables, GENERATIONS, batch_id, chosen, "world", "source_file", "approximations")
    scored = _fetch(tables, SCORES, batch_id, chosen, "problems", "flaws")
    shown = rows.filter(pl.col("world_id").is_in(chosen)).sort("accepted", descending=True, maintain_order=True)
    for world_id, review in review_states(tables, batch_id).items():
        if review.world and world_id in written:
            written[world_id]["world"] = review.world
    sources = Sources.of(tables, batch_id)
    exhibits = [
        stored_exhibit(row | written[row["world_id"]] | scored[row["world_id"]], sources) for row in shown.to_dicts()
    ]
    _keep_within_size(exhibits)
    return exhibits


def _chosen(rows: pl.DataFrame) -> list[str]:
    """Take accepted worlds at even steps from the best to the worst, and rejected ones from each reason in turn."""
    accepted = rows.filter("accepted")["world_id"]
    by_reason = rows.filter(~pl.col("accepted")).group_by("rejection", maintain_order=True)
    in_turn = zip_longest(*by_reason.agg(pl.col("world_id").head(MOST_WORLDS))["world_id"])
    rejected = list(filter(None, chain.from_iterable(in_turn)))[: max(REJECTED_WORLDS, MOST_WORLDS - len(accepted))]
    places = np.linspace(0, len(accepted) - 1, min(len(accepted), MOST_WORLDS - len(rejected)))
    return [accepted[round(place)] for place in places] + rejected


def _fetch(tables: Tables, table: Table, batch_id: str, world_ids: list[str], *columns: str) -> dict[str, Row]:
    """Read some columns of a table for these worlds, by world ID."""
    return {
        row["world_id"]: row for row in tables[table].rows(batch_id, ["world_id", *columns], ("world_id", world_ids))
    }


def stored_exhibit(row: Row, sources: Sources) -> Exhibit:
    """Prepare a card from one world's columns of the generations, the scores, the corpus and the configs."""
    source = sources.name(row["source_file"])
    exhibit = Exhibit(row["title"] or source or row["world_id"], source)
    with suppress(BranchworkError):  # why the text is no world is among the reasons
        world = parse_world(row["world"] or "")
        exhibit = Exhibit.of(world, source)
        exhibit.add_flaws(world, row["flaws"] or [])
    exhibit.world_id, exhibit.quality = row["world_id"], row["quality"]
    exhibit.tags = list(filter(None, [row["setting"], *(row["themes"] or [])]))
    exhibit.score, exhibit.rejection = row["score"], row["rejection"]
    exhibit.unscored = row["accepted"] is None
    if row["accepted"]:
        exhibit.note("Where it lost points", row["problems"])
    elif not exhibit.unscored:
        exhibit.note("Why it was rejected", row["reasons"])
    exhibit.note("Approximations made in repair", row["approximations"] or [])
    return exhibit


def _keep_within_size(exhibits: list[Exhibit]) -> None:
    """Make the largest worlds' cards unplayable, until the rest fit in the page's size limit."""
    sizes = [(len(compact_json(exhibit.play).encode()), exhibit) for exhibit in exhibits]
    total = 0
    for size, exhibit in sorted(sizes, key=lambda pair: pair[0]):
        total += size
        if total > MOST_BYTES:
            exhibit.play = None
            exhibit.note("Too large for this page", ["Run `branchwork view` on its file to see and play it."])
