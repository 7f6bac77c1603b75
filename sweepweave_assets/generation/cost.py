"""What stored worlds took to write and score, and from that an estimate for worlds that are not yet written."""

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
from sweepweave_assets.batch.premises import row_space
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.scoring.table import SCORES

USUAL = {"draft": (3100, 330), "json": (200, 1000)}
"""Prompt and decoded tokens for each encounter, where this model has not yet written in that mode.

Two thirds of a draft's prompt tokens are its JSON schemas, which a provider may charge for.
"""
USUAL_JUDGING = (5000, 6)
"""The judge's prompt and decoded tokens for each encounter, until this model's worlds have been scored."""
FULL = 3
"""An encounter at full density costs about as much as this many light ones."""
REWRITTEN = 0.5
"""The share of steps that is assumed to use each of its rewrites."""
TOKENS = ("prompt_tokens", "decoded_tokens")
JUDGE_TOKENS = ("judge_prompt_tokens", "judge_decoded_tokens")
_IS_FULL = pl.col("brief").str.json_path_match("$.density") == "full"
_SIZE = (pl.col("encounters") * pl.when(_IS_FULL).then(FULL).otherwise(1)).alias("size")


@dataclass(frozen=True)
class LikelyCost:
    """The tokens of the writer and the judge together, of which `judge_tokens` are the judge's.

    `measured_on` counts the stored worlds that gave the rate. `cost` is None without prices. `seconds` is for writing
    and scoring in one shard, and is None until a run has timed this model.
    """

    worlds: int
    prompt_tokens: int
    decoded_tokens: int
    judge_tokens: int
    cost: float | None
    seconds: int | None
    measured_on: int

    @property
    def sentence(self) -> str:
        """The estimate in words, with any spending cap that the run would reach."""
        price = "" if self.cost is None else f", costing about {self.cost:,.2f}"
        basis = counted(self.measured_on, "stored world") if self.measured_on else "the usual rate"
        said = (
            f"Going by {basis}, {counted(self.worlds, 'world')} will take about {self.prompt_tokens:,} prompt tokens "
            f"and {self.decoded_tokens:,} decoded ones{price}. The judge uses {self.judge_tokens:,} of the total."
        )
        if self.seconds:
            minutes = max(1, round(self.seconds / 60))
            time = counted(minutes, "minute") if minutes < 90 else f"{minutes / 60:,.1f} hours"
            said += f" One shard will need about {time}."
        cap = Caps().passed_by(Usage(self.prompt_tokens, self.decoded_tokens), Prices())
        return f"{said} It will stop at {cap}." if cap else said


def spending(tables: Tables, batches: Sequence[str] | None = None) -> pl.LazyFrame:
    """Return the generations of these batches, or of all, each with its `size` and what judging it took.

    The columns in `JUDGE_TOKENS` count scoring and rewriting together. `scoring_seconds` is null until it is scored.
    """
    scores = tables[SCORES].scan(batches).select("batch_id", "world_id", *JUDGE_TOKENS, scoring_seconds="seconds")
    sizes = tables[CONFIGS].scan(batches).select("batch_id", "config_id", _SIZE)
    return (
        tables[GENERATIONS]
        .scan(batches)
        .join(scores, on=["batch_id", "world_id"], how="left")
        .join(sizes, on=["batch_id", "config_id"], how="left")
        .with_columns(pl.sum_horizontal(f"judge_{name}", f"rewriting_{name}") for name in TOKENS)
    )


def mean_size(tables: Tables, batch: Batch) -> float:
    """Return the mean number of encounters in a batch's worlds, counting one at full density as `FULL`."""
    if batch.configs_from and tables[CONFIGS].count(batch.configs_from):
        return tables[CONFIGS].scan(batch.configs_from).select(_SIZE.mean()).collect().item()
    spaces = [row_space(vars(batch), row, "premises") for row in batch.premises] or [batch]
    return fmean(fmean(space.encounter_range) * (FULL if space.density == "full" else 1) for space in spaces)


def likely_cost(tables: Tables, models: Models, batch: Batch, worlds: int) -> LikelyCost:
    """Estimate the tokens, price and time of this many of a batch's worlds, from stored worlds by the same model.

    A world's cost is assumed to grow with its size. Worlds written with rewriting on are a guide only to others.
    """
    model = batch.model or models.default_name(WRITER_MODEL)
    alike = spending(tables).filter(pl.col("decoded_tokens") > 0, mode=batch.mode, status="ok").drop_nulls("size")
    numbers = "size", "backend", "seconds", "scoring_seconds", *TOKENS, *JUDGE_TOKENS
    alike = alike.filter(model=model) if model else alike
    stored = alike.select(*numbers, rewritten=pl.col("rewriting_prompt_tokens").is_not_null()).collect()
    rewrites = batch.rewrites if batch.mode == "draft" else 0
    has_rewritten = bool(rewrites and stored["rewritten"].any())
    stored = stored.filter(rewritten=has_rewritten)
    amount = worlds * mean_size(tables, batch) * (1 if has_rewritten else 1 + REWRITTEN * rewrites)

    def scaled(rows: pl.DataFrame, columns: Sequence[str], usual: Sequence[float]) -> list[int]:
        """Estimate each column's total for the new worlds, at the stored worlds' rates or else at the `usual` ones."""
        known = rows.filter(pl.col(columns[0]) > 0)
        rates = known.select(pl.col(columns).sum() / pl.col("size").sum()).row(0) if len(known) else usual
        return [round(rate * amount) for rate in rates]

    judging = Usage(*scaled(stored, JUDGE_TOKENS, USUAL_JUDGING))
    usage = Usage(*scaled(stored, TOKENS, USUAL[batch.mode])) + judging
    # A model's speed in this process says nothing of its speed on a server.
    timed = stored.filter((pl.col("backend") == "transformers") != bool(models.settings.model_url))
    [writing], [scoring] = (scaled(timed, [column], [0]) for column in ("seconds", "scoring_seconds"))
    seconds = writing + scoring if writing else None
    cost = Prices().cost(usage)
    return LikelyCost(worlds, usage.prompt_tokens, usage.decoded_tokens, judging.tokens, cost, seconds, len(stored))
