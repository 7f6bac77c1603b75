"""What Dagster's instance knows of runs and of the daemon."""

import socket
import time
from collections.abc import Sequence

import dagster as dg
import psutil

PARTITION_TAG = "dagster/partition"
HOST_TAG = "branchwork/host"
SILENT_SECONDS = 120


def is_active(run: dg.DagsterRun) -> bool:
    """Whether a run is queued, running, or failed and about to be retried."""
    awaits_retry = run.tags.get("dagster/will_retry") == "true" and "dagster/auto_retry_run_id" not in run.tags
    return not run.is_finished or (awaits_retry and run.remote_job_origin is not None)


def latest_runs(instance: dg.DagsterInstance, job: str, batches: Sequence[str]) -> dict[str, dg.RunRecord]:
    """The newest run of a job for each of these batches that has one."""
    if not batches:
        return {}
    records = instance.get_run_records(dg.RunsFilter(job_name=job, tags={PARTITION_TAG: list(batches)}), ascending=True)
    return {record.dagster_run.tags[PARTITION_TAG]: record for record in records}


def daemon_is_running(instance: dg.DagsterInstance) -> bool:
    return any(time.time() - beat.timestamp < SILENT_SECONDS for beat in instance.get_daemon_heartbeats().values())


def mark_host(instance: dg.DagsterInstance, run_id: str) -> None:
    """Note which machine a run's process is on, for an instance that several share."""
    if instance.has_run(run_id):
        instance.add_run_tags(run_id, {HOST_TAG: socket.gethostname()})


def fail_dead_runs(instance: dg.DagsterInstance) -> list[str]:
    """Fail the runs whose process on this machine is gone. Dagster would let them hold the GPU pool for ever."""
    host = socket.gethostname()
    presumed_host = host if "Sqlite" in type(instance.run_storage).__name__ else None
    dead = []
    for run in instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED])):
        if run.tags.get(HOST_TAG, presumed_host) != host:
            continue
        starts = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.RUN_START).records
        event = starts[-1].event_log_entry.dagster_event if starts else None
        if event and event.pid and not _alive(event.pid, starts[-1].timestamp):
            latest = instance.get_run_by_id(run.run_id)
            if latest and not latest.is_finished:
                instance.report_run_failed(latest, "The run's process is gone.")
                dead.append(run.run_id)
    return dead


def _alive(pid: int, since: float) -> bool:
    """Whether the process exists, and is not a later one with the same ID (allowing for corrections of the clock)."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < since + 60
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
