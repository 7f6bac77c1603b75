"""The sensors that both batch pipelines use. All of Branchwork's sensors are on until someone turns them off."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dagster as dg

from branchwork_resources.batches.inbox import Inbox, Launch, Memory
from branchwork_resources.compute.cluster import configured_cluster
from branchwork_resources.orchestration.namespace import Namespace
from branchwork_resources.orchestration.partitions import BatchPartitions
from branchwork_resources.orchestration.runs import (
    active_batches,
    declare_pool,
    fail_dead_runs,
    last_run_succeeded,
    repeat_missed_failures,
)
from branchwork_resources.orchestration.settings import AutomationSettings
from branchwork_resources.storage.tables import Tables


def sensor_options() -> dict[str, Any]:
    """Return the arguments that all our sensors share: how often they tick, and that they start switched on."""
    return {
        "minimum_interval_seconds": AutomationSettings().sensor_seconds,
        "default_status": dg.DefaultSensorStatus.RUNNING,
    }


def requesting(
    partitions: dg.DynamicPartitionsDefinition, runs: Sequence[dg.RunRequest], otherwise: str, cursor: str
) -> dg.SensorResult:
    """Return a sensor result that launches these runs and adds their partitions, or skips with `otherwise`."""
    if not runs:
        return dg.SensorResult(skip_reason=otherwise, cursor=cursor)
    added = partitions.build_add_request([run.partition_key for run in runs if run.partition_key])
    return dg.SensorResult(run_requests=runs, dynamic_partitions_requests=[added], cursor=cursor)


def inbox_sensor(
    namespace: Namespace, open_inbox: Callable[[Tables], Inbox[Any]], job: Any, partitions: BatchPartitions
) -> dg.SensorDefinition:
    """Build the sensor that launches `job` for each new or changed entry of a pipeline's inbox."""
    name, tables = namespace.name(f"{partitions.batches.pipeline}_inbox"), namespace.resource("tables")

    @dg.sensor(name=name, job=job, required_resource_keys={tables}, **sensor_options())
    def watch(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Launches a batch for each new or changed entry of the inbox."""
        inbox = open_inbox(getattr(context.resources, tables))
        memory, runs = Memory.model_validate_json(context.cursor or "{}"), []
        succeeded = partial(last_run_succeeded, context.instance, job.name)
        for found in inbox.look(memory, time.time(), active_batches(context.instance), succeeded):
            if isinstance(found, Launch):
                runs.append(dg.RunRequest(run_key=found.key, partition_key=found.batch_id))
            else:
                context.log.warning("%s", found.cause)
        idle = " ".join(problem.cause for problem in inbox.problems()) or f"Nothing new in {inbox.folder}."
        return requesting(partitions, runs, idle, memory.model_dump_json())

    return watch


@dg.sensor(**sensor_options())
def housekeeping(context: dg.SensorEvaluationContext) -> dg.SkipReason:
    """Fails the runs whose process is gone, which has them retried, and removes the pods that outlived their runs."""
    declare_pool(context.instance)  # A deployment's daemon opens the instance by itself.
    dead, removed = fail_dead_runs(context.instance), []
    for run_id in repeat_missed_failures(context.instance):
        context.log.warning("The retry of the run %s is overdue.", run_id)
    if cluster := configured_cluster():
        from branchwork_resources.compute.pods import Pods

        removed = Pods(cluster).remove_abandoned(context.instance)
    return dg.SkipReason(f"Failed {len(dead)} dead runs and removed {len(removed)} abandoned pods.")
