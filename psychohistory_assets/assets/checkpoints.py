"""A batch's trained adapters."""

from pathlib import Path
from typing import Any

import dagster as dg

from psychohistory_assets.assets.cases import splits
from psychohistory_assets.batch import BATCHES
from psychohistory_assets.evaluation.report import training_curve
from psychohistory_assets.partitions import KEY_PREFIX, batches
from psychohistory_assets.training import reward
from psychohistory_assets.training.stages import record, run_stage
from resources import charts
from resources.compute import Compute
from resources.training import Checkpoint, examine
from resources.training.checkpoint import Stage
from resources.training.health import FINDINGS


def _options(stage: Stage) -> dict[str, Any]:
    key = [KEY_PREFIX, f"{stage}_checkpoint"]
    checks = [dg.AssetCheckSpec(name, asset=key) for name in FINDINGS[stage]]
    placing = {"key_prefix": KEY_PREFIX, "partitions_def": batches, "group_name": "training", "pool": "gpu"}
    return placing | {"kinds": {"pytorch", "huggingface"}, "check_specs": checks}


@dg.asset(deps=[splits], code_version="1", **_options("sft"))
def sft_checkpoint(context: dg.AssetExecutionContext, compute: Compute) -> dg.MaterializeResult:
    """An adapter that has learnt, from the training cases, which events follow and how to give odds."""
    return _train(context, compute, "sft")


@dg.asset(deps=[sft_checkpoint], code_version=reward.VERSION, **_options("grpo"))
def grpo_checkpoint(context: dg.AssetExecutionContext, compute: Compute) -> dg.MaterializeResult:
    """The SFT adapter, trained further for calibration, sharpness, diversity and coherence."""
    return _train(context, compute, "grpo")


def _train(context: dg.AssetExecutionContext, compute: Compute, stage: Stage) -> dg.MaterializeResult:
    batch_id = context.partition_key
    batch = BATCHES.load(batch_id).model_dump(mode="json")
    made = compute.run(context, stage, run_stage, stage=stage, batch_id=batch_id, batch=batch)
    checkpoint = Checkpoint.read(Path(made["folder"]))
    record(batch_id, checkpoint)
    return dg.MaterializeResult(
        metadata={
            "path": dg.MetadataValue.path(checkpoint.folder),
            **checkpoint.metrics,
            "curve": dg.MetadataValue.md(charts.markdown(training_curve(checkpoint))),
        },
        data_version=dg.DataVersion(checkpoint.digest),
        check_results=[
            dg.AssetCheckResult(check_name=finding.name, passed=finding.passed, description=finding.description)
            for finding in examine(checkpoint)
        ],
    )
