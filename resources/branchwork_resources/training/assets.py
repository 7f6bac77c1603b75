"""What every pipeline's checkpoint assets declare and report."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.training.checkpoint import Checkpoint, Stage
from branchwork_resources.training.health import FINDINGS, check_training


def checkpoint_options(stage: Stage, partitions: dg.PartitionsDefinition, *prefix: str) -> dict[str, Any]:
    """Return the arguments that declare the asset `sft_checkpoint` or `grpo_checkpoint`."""
    key = dg.AssetKey([*prefix, f"{stage}_checkpoint"])
    return {
        "key": key,
        "partitions_def": partitions,
        "group_name": "_".join([*prefix, "training"]),
        "pool": GPU_POOL,
        "kinds": {"pytorch", "huggingface"},
        "check_specs": [dg.AssetCheckSpec(name, asset=key) for name in FINDINGS[stage]],
    }


def checkpoint_result(checkpoint: Checkpoint, metadata: Mapping[str, Any]) -> dg.MaterializeResult:
    """Return a checkpoint's Dagster result, with its metrics as metadata and the results of its checks."""
    findings = check_training(checkpoint)
    return dg.MaterializeResult(
        metadata={
            "path": dg.MetadataValue.path(checkpoint.folder),
            "base_model": checkpoint.base_model,
            **checkpoint.metrics,
            "failed_checks": [finding.description for finding in findings if not finding.passed],
            **metadata,
        },
        data_version=dg.DataVersion(checkpoint.digest),
        check_results=[
            dg.AssetCheckResult(check_name=finding.name, passed=finding.passed, description=finding.description)
            for finding in findings
        ],
    )
