"""Launching a Dagster run from the command line, with progress on standard error."""

import os
import sys
from collections.abc import Callable, Collection
from contextlib import redirect_stdout
from socket import gethostname
from typing import Any

import dagster as dg

from branchwork.progress import progress_bars
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import COMMAND_TAG, HOST_TAG, failure_cause

_OF_THE_TABLE = ("dagster/table_name", "dagster/column_schema", "dagster/column_lineage")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def launch(
    defs: dg.Definitions,
    job_name: str,
    partition: str | None = None,
    *,
    config: dict[str, dict[str, Any]] | None = None,
    tags: Collection[str] = (),
    spent: Callable[[], str] | None = None,
) -> dict[str, dict[str, Any]]:
    """Run a job in this process on the shared instance, and return each asset's metadata under its own name.

    `config` holds that of each op, by its name. `tags` are set on the run, and `spent` says what it has cost so far.
    """
    run_config = _QUIET | {"ops": {op: {"config": values} for op, values in (config or {}).items()}}
    run_tags = dict.fromkeys(tags, "true") | {HOST_TAG: gethostname(), COMMAND_TAG: str(os.getpid())}
    job = defs.resolve_job_def(job_name)
    with open_instance() as instance, redirect_stdout(sys.stderr), progress_bars(spent):
        if partition and isinstance(job.partitions_def, dg.DynamicPartitionsDefinition) and job.partitions_def.name:
            instance.add_dynamic_partitions(job.partitions_def.name, [partition])
        result = job.execute_in_process(
            run_config, instance=instance, partition_key=partition, raise_on_error=False, tags=run_tags
        )
        if not result.success:
            raise BranchworkError(failure_cause(instance, result.run_id))
    materializations = [event.materialization for event in result.get_asset_materialization_events()]
    return {
        m.asset_key.path[-1]: {key: entry.value for key, entry in m.metadata.items() if key not in _OF_THE_TABLE}
        for m in materializations
    }
