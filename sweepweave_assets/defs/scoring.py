"""The assets for a batch's scores, and for the small scorer that can be learned from them and from its reviews."""

from collections import Counter
from typing import Any

import dagster as dg
import polars as pl

from branchwork_resources.compute import Compute
from branchwork_resources.compute.cluster import Step
from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.previews import preview
from branchwork_resources.orchestration.runs import GPU_POOL, JOB_TAG
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import ACCEPTANCE_RULES, AFTER_REVIEWS, REVIEWS, batch_asset
from sweepweave_assets.scoring.learned import LEARNED_SCORERS
from sweepweave_assets.scoring.learning import learn_scorer
from sweepweave_assets.scoring.scorer import VERSION
from sweepweave_assets.scoring.stage import due_worlds, score_batch
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import WEIGHTS

_UNPLAYABLE = [
    "invalid JSON",
    "not a storyworld",
    "does not load whole",
    "misplayed by the engine",
    "never starts",
    "can lock",
    "can loop",
]


@batch_asset(
    table=SCORES,
    lineage={name: [f"generations.{name}"] for name in ("world_id", "config_id", "status")}
    | {"*": ["generations.world"]},
    deps=["generations", "configs", ACCEPTANCE_RULES, REVIEWS],
    automation_condition=AFTER_REVIEWS,
    group_name="judging",
    kinds={"deltalake", "pytorch"},
    pool=GPU_POOL,
    code_version=VERSION,
    description="Each world's score, quality and flaws, from playing it and judging its passages.",
    check_specs=[
        dg.AssetCheckSpec("finished_worlds_play", asset="scores", description="None fails to load, locks or loops."),
    ],
)
def scores(context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute) -> dg.MaterializeResult:
    """Score the batch's new and edited worlds, and report the figures to Dagster."""
    batch_id = context.partition_key
    again = context.run.job_name.endswith("rescore") or context.run.tags.get(JOB_TAG) == "rescore"
    if due := due_worlds(tables, batch_id, again):
        count = min(compute.shards(models), len(due))
        shards = [{"only": due[start::count]} for start in range(count)] if count > 1 else [{}]
        arguments = _arguments(context, tables, models)
        compute.run_shards(context, _step(models), score_batch, shards, **arguments, rescore=again)
    else:
        # This only drops the scores of worlds that are gone, so it needs no judge and no pod.
        score_batch(tables, models, batch_id, context.run.run_id, only=[])
    rows = (
        tables[SCORES]
        .scan(batch_id)
        .drop("signature", "problems", "flaws", "passages", "remarks")
        .collect()
        .sort("world_id")
    )
    broken = rows.filter(
        pl.col("status") == "ok", pl.col("faults").list.eval(pl.element().is_in(_UNPLAYABLE)).list.any()
    )
    means = rows["components"].struct.unnest().mean().fill_null(0).row(0, named=True)
    worst = (
        tables[SCORES]
        .scan(batch_id)
        .select("world_id", "title", "score", pl.col("problems").list.first().alias("problem"))
    )
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": rows.height,
            "reused": rows.height - len(due),
            **spread(rows["score"]),
            **spread(rows["quality"]),
            "mean_components": {name: round(means[name], 3) for name in WEIGHTS},
            "faults": dict(Counter(rows["faults"].explode().drop_nulls()).most_common()),
            "preview": preview(worst.sort("score", "world_id")),
        },
        data_version=dg.DataVersion(digest(rows.select("world_id", "status", "digest", "score", "rubric").rows())),
        check_results=[
            dg.AssetCheckResult(
                passed=broken.is_empty(),
                severity=dg.AssetCheckSeverity.WARN,
                metadata={"unplayable": broken.height, "examples": broken["world_id"].head(5).to_list()},
            )
        ],
    )


@batch_asset(
    table=LEARNED_SCORERS,
    lineage={"*": ["scores.passages", "generations.world"]},
    deps=["scores", "generations", REVIEWS],
    group_name="learning",
    kinds={"deltalake", "scikitlearn"},
    pool=GPU_POOL,
    code_version=VERSION,
    description="A small scorer that is learned from the batch's reviews and the judge's scores.",
)
def learned_scorer(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Train a small scorer on the batch's reviews and scores, and report the result to Dagster."""
    found = compute.run(context, _step(models), learn_scorer, **_arguments(context, tables, models))
    return dg.MaterializeResult(metadata=found, data_version=dg.DataVersion(digest(found)))


def _step(models: Models) -> Step:
    """Name the kind of GPU step that scoring needs. If the judge has its own server, it needs no language model."""
    return "embedding" if models.settings.judge_url else "generation"


def _arguments(context: dg.AssetExecutionContext, tables: Tables, models: Models) -> dict[str, Any]:
    """Return the arguments of a step that needs the batch's judge. A step that starts vLLM serves `model`."""
    batch_id = context.partition_key
    judge = models.judge_name(WorldBatches(tables).load(batch_id).model)
    return {"tables": tables, "models": models, "batch_id": batch_id, "run_id": context.run.run_id, "model": judge}


def spread(values: pl.Series) -> dict[str, float]:
    """Return the least, median, mean and greatest of a column, as an asset's metadata."""
    if values.drop_nulls().is_empty():
        return {}
    figures = {"min": values.min(), "median": values.median(), "mean": values.mean(), "max": values.max()}
    return {f"{values.name}_{name}": round(float(str(figure)), 3) for name, figure in figures.items()}
