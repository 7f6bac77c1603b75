"""Estimating the tokens and the cost of writing and judging a batch's worlds, before any is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import polars as pl

from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.models.language.spending import Caps, Prices, Usage
from branchwork_resources.phrases import counted
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.scoring.table import SCORES

USUAL = {"draft": (3100, 330), "json": (200, 1000)}
"""Prompt and decoded tokens for each encounter, where this model has not yet written in that mode.

Two thirds of a draft's prompt tokens are its JSON schemas, which a provider may charge for.
"""
USUAL_JUDGING = (5000, 6)
"""The judge's prompt and decoded tokens for each encounter, until this model's worlds have been scored."""
JUDGING = ("judge_prompt_tokens", "judge_decoded_tokens")
FULL = 3
"""An encounter at full density takes about as much as this many light ones."""
WEIGHED = pl.col("encounters") * pl.when(pl.col("brief").str.json_path_match("$.density") == "full").then(
    FULL
).otherwise(1)
"""A stored config's size, in light encounters."""
REWRITTEN = 0.5
"""The share of steps that is taken to use each of its rewrites."""


@dataclass(frozen=True)
class LikelyCost:
    """The tokens of the writer and the judge together, of which `judge_tokens` are the judge's.

    `measured_on` counts the stored worlds that gave the rate. `cost` is None without prices.
    """

    worlds: int
    prompt_tokens: int
    decoded_tokens: int
    judge_tokens: int
    cost: float | None
    measured_on: int

    @property
    def sentence(self) -> str:
        price = "" if self.cost is None else f", costing about {self.cost:,.2f}"
        basis = counted(self.measured_on, "stored world") if self.measured_on else "the usual rate"
        cap = Caps().passed_by(Usage(self.prompt_tokens, self.decoded_tokens), Prices())
        return (
            f"Going by {basis}, {counted(self.worlds, 'world')} will take about {self.prompt_tokens:,} prompt tokens "
            f"and {self.decoded_tokens:,} decoded ones ({self.judge_tokens:,} of them the judge's){price}."
        ) + (f" It will stop at {cap}." if cap else "")


def usual_size(batch: Batch) -> float:
    """Return the size of the batch's mean world, in light encounters."""
    return fmean(batch.encounters) * (FULL if batch.density == "full" else 1)


def likely_cost(tables: Tables, models: Models, batch: Batch, worlds: int) -> LikelyCost:
    """Estimate this many of the batch's worlds. A world's tokens are taken to grow with its size."""
    model = batch.model or models.default_name(WRITER_MODEL)
    alike = pl.col("mode").eq(batch.mode) & pl.col("status").eq("ok") & (pl.col("model") == model if model else True)
    stored = (
        tables[GENERATIONS]
        .scan()
        .filter(alike, pl.col("decoded_tokens") > 0)
        .select("batch_id", "config_id", "world_id", "prompt_tokens", "decoded_tokens")
        .join(tables[SCORES].scan().select("batch_id", "world_id", *JUDGING), on=["batch_id", "world_id"], how="left")
        .join(tables[CONFIGS].scan().select("batch_id", "config_id", WEIGHED), on=["batch_id", "config_id"])
        .collect()
    )
    encounters = worlds * usual_size(batch)
    tries = 1 + REWRITTEN * batch.rewrites * (batch.mode == "draft")

    def scaled(columns: tuple[str, str], usual: Sequence[float]) -> Usage:
        known = stored.filter(pl.col(columns[0]) > 0)
        rates = known.select(pl.col(columns).sum() / pl.col("encounters").sum()).row(0) if len(known) else usual
        return Usage(*(round(rate * encounters) for rate in rates))

    judging = scaled(JUDGING, USUAL_JUDGING)
    usage = scaled(("prompt_tokens", "decoded_tokens"), [rate * tries for rate in USUAL[batch.mode]]) + judging
    return LikelyCost(
        worlds, usage.prompt_tokens, usage.decoded_tokens, judging.tokens, Prices().cost(usage), len(stored)
    )
