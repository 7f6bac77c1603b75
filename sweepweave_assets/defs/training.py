"""Training on the corpus: an SFT checkpoint, a GRPO checkpoint from it, their evaluation, and its report."""

from pathlib import Path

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
from sweepweave_assets.training.comparison import beats_teacher, compare, judge_agrees
from sweepweave_assets.training.diversity import with_diversity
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
    """A model fine-tuned on the accepted worlds of the batches that the batch file names."""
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
    """The SFT checkpoint, trained further to raise the scorer's scores without taking up habits."""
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
    """Whole worlds by the base model, SFT and GRPO on the same unseen configs, scored and then judged in pairs."""
    batch_id, run_id = context.partition_key, context.run.run_id
    batch = WorldBatches(tables).load(batch_id)
    plan = plan_training(tables, models, batch_id, batch)
    settled = batch.model_dump(mode="json", exclude_unset=True) | {"training": plan.model_dump(mode="json")}
    made = compute.run(
        context,
        "evaluation",
        run_evaluation,
        tables=tables,
        models=models,
        vectors=vectors,
        batch_id=batch_id,
        batch=settled,
        run_id=run_id,
    )
    comparison = with_diversity(tables, batch_id, compare(tables, batch_id, batch.threshold))
    finding = judge_agrees(comparison)
    assert finding
    return dg.MaterializeResult(
        metadata={
            "dagster/row_count": made["worlds"],
            **{f"{writer}_score": figures["score"] for writer, figures in comparison.items()},
            **{f"{writer}_quality": figures["quality"] for writer, figures in comparison.items()},
            "comparison": comparison,
            "beats_teacher": beats_teacher(comparison) if plan.evaluate_teacher else None,
            "failed_checks": [] if finding.passed else [finding.description],
        },
        data_version=dg.DataVersion(digest(comparison)),
        check_results=[dg.AssetCheckResult(passed=finding.passed, description=finding.description)],
    )


@batch_asset(
    deps=[TRAINING_SETTINGS, checkpoint_evaluation],
    code_version=source_digest(reporting),
    kinds={"html"},
    group_name="training",
)
def training_report(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """One page that works offline: how the writers compare, their passages side by side, and the curves."""
    path = write_training_report(
        tables, context.partition_key, WorldBatches(tables).load(context.partition_key).threshold
    )
    return dg.MaterializeResult(
        metadata={"path": dg.MetadataValue.path(path), "url": dg.MetadataValue.url(report_url(tables, path))},
        data_version=dg.DataVersion(digest(path.read_text(encoding="utf-8"))),
    )


def _train(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute, stage: Stage
) -> dg.MaterializeResult:
    batch_id = context.partition_key
    batch = WorldBatches(tables).load(batch_id)
    plan, sampling = (
        plan_training(tables, models, batch_id, batch).model_dump(mode="json"),
        batch.sampling.model_dump(exclude_unset=True),
    )
    asked = {
        "training": plan,
        "sampling": sampling,
        "batch": batch.model_dump(mode="json"),
    }
    made = compute.run(context, stage, run_stage, tables=tables, models=models, stage=stage, batch_id=batch_id, **asked)
    checkpoint = Checkpoint.read(Path(made["folder"]))
    checkpoints.record(tables, batch_id, checkpoint, context.run.run_id)
    metadata = {
        "checkpoint": checkpoints.pinned(checkpoint),
        "trained_on": checkpoint.data["trained_on"],
        **{f"{title}_curve": _curve(checkpoint, title, names) for title, names in _CURVES[stage].items()},
    }
    return checkpoint_result(checkpoint, metadata)


def _curve(checkpoint: Checkpoint, title: str, names: list[str]) -> dg.MetadataValue:
    series = {name.replace("_", " "): checkpoint.curve(name) for name in names}
    return dg.MetadataValue.md(charts.markdown(charts.lines(series, title=title, x_label="step")))
