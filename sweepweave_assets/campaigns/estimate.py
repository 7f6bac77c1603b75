"""Estimates the time, tokens and cost of accepting more worlds, from the rates of finished runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import dagster as dg
import polars as pl

from branchwork_resources.compute.cluster import configured_cluster
from branchwork_resources.errors import BranchworkError
from branchwork_resources.intervals import wilson
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.models.language.spending import Prices
from branchwork_resources.orchestration.instance import InstanceSettings
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.campaigns.campaign import Campaign
from sweepweave_assets.campaigns.yields import training_tokens
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.generation.cost import TOKENS, mean_size, spending

LATEST_RUNS = 20


@dataclass(frozen=True)
class Measured:
    """Totals over some finished runs, from which rates are taken.

    `seconds` is of the whole runs, and `generating_seconds` of writing and scoring. `encounters` counts one at full
    density as several. The tokens are the writer's and the judge's together.
    """

    model: str
    backend: str
    runs: int
    worlds: int
    accepted: int
    encounters: int
    prompt_tokens: int
    decoded_tokens: int
    seconds: float
    generating_seconds: float


def measure(
    tables: Tables, models: Models, instance: dg.DagsterInstance, campaign: Campaign, batches: Sequence[str] = ()
) -> Measured:
    """Add up the latest successful runs of these batches, or else of any batch with the campaign's model."""
    model = None if campaign.batch.checkpoint else campaign.batch.model or models.default_name(WRITER_MODEL)
    like = pl.col("mode") == campaign.batch.mode
    found = _latest(tables, instance, batches, like) if batches else None
    found = found or _latest(tables, instance, None, like & (pl.col("model") == model) if model else like)
    if not found:
        raise BranchworkError(
            f"No run has written worlds{f' with {model}' if model else ''} yet, so there is no rate to go by; "
            "run a small batch first, such as `branchwork run demo`."
        )
    return found


def _latest(
    tables: Tables, instance: dg.DagsterInstance, batches: Sequence[str] | None, chosen: pl.Expr
) -> Measured | None:
    """Add up the latest successful runs that wrote worlds matching `chosen`, or return None if there are none.

    Only runs with the same model and back end as the newest one count.
    """
    written = tables[GENERATIONS].scan(batches).filter(chosen)
    authors = {
        row["run_id"]: row
        for row in written.select("run_id", "batch_id", "model", "backend").unique().collect().to_dicts()
    }
    succeeded = dg.RunsFilter(run_ids=list(authors), statuses=[dg.DagsterRunStatus.SUCCESS]) if authors else None
    records = instance.get_run_records(succeeded, limit=LATEST_RUNS) if succeeded else []
    if not records:
        return None
    newest = authors[records[0].dagster_run.run_id]
    alike = {
        key for key, row in authors.items() if (row["model"], row["backend"]) == (newest["model"], newest["backend"])
    }
    runs = {record.dagster_run.run_id: record for record in records if record.dagster_run.run_id in alike}
    their = [authors[run_id]["batch_id"] for run_id in runs]
    verdicts = tables[CORPUS].scan(their).select("batch_id", "world_id", "accepted")
    tokens = {name: pl.sum_horizontal(name, f"judge_{name}").sum() for name in TOKENS}
    sums = (
        spending(tables, their)
        .filter(pl.col("run_id").is_in(list(runs)), pl.col("size").is_not_null())
        .join(verdicts, on=["batch_id", "world_id"])
        .select(pl.sum("accepted"), encounters=pl.sum("size"), worlds=pl.len(), **tokens)
        .collect()
        .row(0, named=True)
    )
    if not sums["worlds"]:
        return None
    every = (step for run_id in runs for step in instance.get_run_step_stats(run_id))
    steps = [step for step in every if step.step_key.endswith(("generations", "scores"))]
    sums |= {"seconds": sum(map(_duration, runs.values())), "generating_seconds": sum(map(_duration, steps))}
    return Measured(newest["model"], newest["backend"], len(runs), **sums)


def _duration(timed: Any) -> float:
    """Return the seconds that a Dagster run or step took, or 0 if it has not ended."""
    return timed.end_time - timed.start_time if timed.end_time and timed.start_time else 0


@dataclass(frozen=True)
class Estimate:
    """What the rest of a campaign is likely to take.

    `hours_low` and `hours_high` span the 95% interval of the accepted share. `tokens` includes those of the
    `trainings`. `cost` is None without prices, or if priced tokens went uncounted.
    """

    worlds: int
    batches: int
    at_once: int
    trainings: int
    tokens: int
    hours: float
    hours_low: float
    hours_high: float
    gpu_hours: float
    cost: float | None


def estimate(
    tables: Tables, models: Models, campaign: Campaign, measured: Measured, wanted: int, per_training: float = 0
) -> Estimate:
    """Estimate the batches, tokens, time and cost of accepting `wanted` more worlds at the measured rates.

    A world's time and tokens are assumed to grow with its size.
    """
    if not measured.accepted:
        raise BranchworkError(
            f"None of the {measured.worlds:,} measured worlds was accepted, so no number of batches would do; "
            "see why in a batch's report, and try another model or threshold."
        )
    share = measured.accepted / measured.worlds
    worlds = math.ceil(wanted * measured.worlds / measured.accepted)
    batches = math.ceil(worlds / campaign.size)
    at_once = max(1, min(campaign.at_once, InstanceSettings().slots, batches, campaign.retrain_every or batches))
    scale = worlds * mean_size(tables, campaign.batch) / measured.encounters
    hours = scale * measured.seconds / at_once / 3600
    gpu_hours = _gpu_hours(models, scale * measured.generating_seconds / 3600, hours)
    prompt, decoded, prices = scale * measured.prompt_tokens, scale * measured.decoded_tokens, Prices()
    bill = [
        (gpu_hours, prices.price_gpu_hour),
        (prompt / 1e6, prices.price_prompt_tokens),
        (decoded / 1e6, prices.price_decoded_tokens),
    ]
    costs = [amount * price for amount, price in bill if price is not None]
    uncounted = not decoded and prices.price_decoded_tokens is not None
    trainings = (batches - 1) // campaign.retrain_every if campaign.retrain_every else 0
    least, most = wilson(measured.accepted, measured.worlds)
    return Estimate(
        worlds=worlds,
        batches=batches,
        at_once=at_once,
        trainings=trainings,
        tokens=round(prompt + decoded + trainings * per_training),
        hours=hours,
        hours_low=hours * share / most,
        hours_high=hours * share / least,
        gpu_hours=gpu_hours,
        cost=sum(costs) if costs and not uncounted else None,
    )


def _gpu_hours(models: Models, generating: float, elapsed: float) -> float:
    """Return the GPU hours to pay for. A pod holds its GPUs while it generates, and a standing server throughout."""
    cluster = configured_cluster()
    gpus = cluster.hardware("generation").gpus if cluster else 1
    return gpus * (elapsed if models.settings.model_url else generating)


def outlook(
    tables: Tables,
    models: Models,
    instance: dg.DagsterInstance,
    campaign: Campaign,
    batches: Sequence[str] = (),
    accepted: int = 0,
    spent: int = 0,
) -> dict[str, Any]:
    """Estimate what is left of a campaign, and say whether that fits its budget. `spent` is in tokens."""
    measured = measure(tables, models, instance, campaign, batches)
    trained = [tokens for tokens in training_tokens(tables, None).values() if tokens] if campaign.retrain_every else []
    ahead = estimate(tables, models, campaign, measured, campaign.target - accepted, fmean(trained or [0]))
    within_budget = campaign.token_budget is None or spent + ahead.tokens <= campaign.token_budget
    return vars(ahead) | {"within_budget": within_budget, "measured": vars(measured)}
