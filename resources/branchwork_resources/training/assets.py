"""What every pipeline's checkpoint assets declare and report."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.training.checkpoint import Checkpoint, Stage
from branchwork_resources.training.health import FINDINGS, examine


def checkpoint_options(stage: Stage, partitions: dg.PartitionsDefinition, *prefix: str) -> dict[str, Any]:
    """Arguments for the asset `sft_checkpoint` or `grpo_checkpoint`. The UI draws groups of one name as one box."""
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
    findings = examine(checkpoint)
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
