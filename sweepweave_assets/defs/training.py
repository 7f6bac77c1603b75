"""The assets that train on the corpus: an SFT checkpoint, a GRPO checkpoint, their evaluation and its report."""

from pathlib import Path
from typing import Any

import dagster as dg

from branchwork_resources.compute import Compute
from branchwork_resources.digest import digest, source_digest
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from branchwork_resources.training import Checkpoint
from branchwork_resources.training.assets import checkpoint_options, checkpoint_result
from branchwork_resources.training.checkpoint import Stage
from branchwork_resources.web import charts
from branchwork_resources.web.reports import report_url
from sweepweave_assets import training
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import OTHER_BATCHES, TRAINING_SETTINGS, batch_asset, batches
from sweepweave_assets.publishing import report as reporting
from sweepweave_assets.publishing.report.training import write_training_report
from sweepweave_assets.scoring.scorer import VERSION as SCORER_VERSION
from sweepweave_assets.training import checkpoints
from sweepweave_assets.training.comparison import NO_SECOND_JUDGE, beats_teacher, judge_agrees
from sweepweave_assets.training.diversity import compare_with_diversity
from sweepweave_assets.training.evaluation import run_evaluation
from sweepweave_assets.training.plan import plan_training
from sweepweave_assets.training.stages import run_stage
from sweepweave_assets.training.tables import EVALUATIONS

_VERSION = digest(source_digest(training), SCORER_VERSION, length=12)
_CURVES = {
    "sft": {"loss": ["loss", "heldout_loss"]},
    "grpo": {
        "reward": ["reward", "mark"],
        "gain": ["gain"],
        "shares": ["habit_cost", "flawed_share", "cut_off", "clipped_weights"],
        "kl": ["kl"],
    },
}


@partitioned_asset(
    deps=[TRAINING_SETTINGS, "corpus", OTHER_BATCHES],
    code_version=source_digest(training),
    uses=["model"],
    **checkpoint_options("sft", batches),
)
def sft_checkpoint(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Fine-tune a model on the accepted worlds of the batches that the batch file names."""
    return _train(context, tables, models, compute, "sft")


@partitioned_asset(
    deps=[TRAINING_SETTINGS, sft_checkpoint, "corpus", OTHER_BATCHES],
    code_version=_VERSION,
    uses=["model"],
    **checkpoint_options("grpo", batches),
)
def grpo_checkpoint(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """Train the SFT checkpoint further by reinforcement learning, with the scorer as the reward."""
    return _train(context, tables, models, compute, "grpo")


@batch_asset(
    deps=[TRAINING_SETTINGS, sft_checkpoint, grpo_checkpoint],
    table=EVALUATIONS,
    uses=["model", "vectors"],
    code_version=_VERSION,
    kinds={"pytorch", "deltalake"},
    group_name="training",
    pool=GPU_POOL,
    check_specs=[
        dg.AssetCheckSpec(
            "judge_agrees",
            asset="checkpoint_evaluation",
            description="An independent judge does not contradict a rise in the scorer's quality.",
        )
    ],
)
def checkpoint_evaluation(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, vectors: Vectors, compute: Compute
) -> dg.MaterializeResult:
    """Have the base model and the checkpoints write worlds from the same unseen configs, and compare them."""
    batch_id, run_id = context.partition_key, context.run.run_id
    batch = _planned(tables, models, batch_id)
    arguments = {"tables": tables, "models": models, "vectors": vectors, "batch_id": batch_id, "run_id": run_id}
    made = compute.run(context, "evaluation", run_evaluation, **arguments, batch=batch)
    comparison = compare_with_diversity(tables, batch_id, WorldBatches(tables).load(batch_id).threshold)
    finding = judge_agrees(comparison)
    if finding:
        check = dg.AssetCheckResult(passed=finding.passed, description=finding.description)
    else:
        check = dg.AssetCheckResult(passed=False, severity=dg.AssetCheckSeverity.WARN, description=NO_SECOND_JUDGE)
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": made["worlds"],
            **{f"{writer}_score": figures["score"] for writer, figures in comparison.items()},
            **{f"{writer}_quality": figures["quality"] for writer, figures in comparison.items()},
            "comparison": comparison,
            "beats_teacher": beats_teacher(comparison) if "teacher" in comparison else None,
            "failed_checks": [finding.description] if finding and not finding.passed else [],
        },
        data_version=dg.DataVersion(digest(comparison)),
        check_results=[check],
    )


@batch_asset(
    deps=[TRAINING_SETTINGS, checkpoint_evaluation],
    code_version=source_digest(reporting),
    kinds={"html"},
    group_name="training",
)
def training_report(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Write a page that shows how the writers compare, their passages side by side, and the training curves."""
    path = write_training_report(
        tables, context.partition_key, WorldBatches(tables).load(context.partition_key).threshold
    )
    return dg.MaterializeResult(
        metadata={"path": dg.MetadataValue.path(path), "url": dg.MetadataValue.url(report_url(tables, path))},
        data_version=dg.DataVersion(digest(path.read_text(encoding="utf-8"))),
    )


def _planned(tables: Tables, models: Models, batch_id: str) -> dict[str, Any]:
    """Return the batch's definition as JSON, with every key of its `training` section filled in."""
    batch = WorldBatches(tables).load(batch_id)
    plan = plan_training(tables, models, batch_id, batch)
    return batch.model_dump(mode="json", exclude_unset=True) | {"training": plan.model_dump(mode="json")}


def _train(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute, stage: Stage
) -> dg.MaterializeResult:
    """Run one stage of training, record its checkpoint, and return the asset's result."""
    batch_id = context.partition_key
    arguments = {"tables": tables, "models": models, "batch_id": batch_id, "batch": _planned(tables, models, batch_id)}
    made = compute.run(context, stage, run_stage, stage=stage, **arguments)
    checkpoint = Checkpoint.read(Path(made["folder"]))
    checkpoints.record(tables, batch_id, checkpoint, context.run.run_id)
    metadata = {
        "checkpoint": checkpoints.pinned(checkpoint),
        "trained_on": checkpoint.data["trained_on"],
        **{f"{title}_curve": _curve(checkpoint, title, names) for title, names in _CURVES[stage].items()},
    }
    return checkpoint_result(checkpoint, metadata)


def _curve(checkpoint: Checkpoint, title: str, names: list[str]) -> dg.MetadataValue:
    """Draw some of a checkpoint's measures by step, as a chart for Dagster's metadata."""
    series = {name.replace("_", " "): checkpoint.curve(name) for name in names}
    return dg.MetadataValue.md(charts.markdown(charts.lines(series, title=title, x_label="step")))
