"""A batch's trained adapters."""

from pathlib import Path

import dagster as dg

from branchwork_resources.compute import Compute
from branchwork_resources.digest import source_digest
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Checkpoint
from branchwork_resources.training.assets import checkpoint_options, checkpoint_result
from branchwork_resources.training.checkpoint import Stage
from branchwork_resources.web import charts
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.defs.cases import splits
from psychohistory_assets.defs.partitions import DEFINITION, KEY_PREFIX, batches
from psychohistory_assets.evaluation.report import training_curve
from psychohistory_assets.forecasting import prompts, student
from psychohistory_assets.training import examples, reward
from psychohistory_assets.training.checkpoints import record
from psychohistory_assets.training.stages import run_stage

PROMPTING_VERSION = source_digest(prompts, student, examples)


@partitioned_asset(
    deps=[DEFINITION, splits],
    code_version=PROMPTING_VERSION,
    **checkpoint_options("sft", batches, KEY_PREFIX),
)
def sft_checkpoint(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """An adapter that has learnt, from the training cases, which events follow and how to give odds."""
    return _train(context, tables, models, compute, "sft")


@partitioned_asset(
    deps=[DEFINITION, sft_checkpoint],
    code_version=reward.VERSION,
    **checkpoint_options("grpo", batches, KEY_PREFIX),
)
def grpo_checkpoint(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute
) -> dg.MaterializeResult:
    """The SFT adapter, trained further on a reward under which the true odds earn the most."""
    return _train(context, tables, models, compute, "grpo")


def _train(
    context: dg.AssetExecutionContext, tables: Tables, models: Models, compute: Compute, stage: Stage
) -> dg.MaterializeResult:
    """Run one stage of training for the partition's batch, and record its checkpoint."""
    batch_id = context.partition_key
    version = ForecastBatches(tables).stored(batch_id)
    batch = ForecastBatches(tables).parse(batch_id, version).model_dump(mode="json", exclude_unset=True)
    if not batch.get("model") and version.model:  # A rerun trains the same model, whatever the settings now say.
        batch |= {"model": version.model, "revision": batch.get("revision") or version.revision}
    made = compute.run(
        context, stage, run_stage, tables=tables, models=models, stage=stage, batch_id=batch_id, batch=batch
    )
    checkpoint = Checkpoint.read(Path(made["folder"]))
    record(tables, batch_id, checkpoint, context.run.run_id)
    ForecastBatches(tables).record_writer(
        batch_id, version, checkpoint.base_model, checkpoint.base_revision, PROMPTING_VERSION
    )
    return checkpoint_result(checkpoint, {"curve": dg.MetadataValue.md(charts.markdown(training_curve(checkpoint)))})
