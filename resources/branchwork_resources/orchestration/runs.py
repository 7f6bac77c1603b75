"""Reading the state of Dagster's runs and daemon, and failing the runs whose process has died."""

import pydoc
import socket
import time
from collections.abc import Sequence

import dagster as dg
import psutil

from branchwork_resources.disk import full_disk_message
from branchwork_resources.errors import BranchworkError
from branchwork_resources.redaction import Redactor

PARTITION_TAG = "dagster/partition"
GPU_POOL = "gpu"
HOST_TAG = "branchwork/host"
COMMAND_TAG = "branchwork/command_pid"
"""On a run that a command executes in its own process, which holds the batch's lock from start to end."""
JOB_TAG = "branchwork/job"
"""On the runs of a backfill, which Dagster names after no job of ours."""
WILL_RETRY_TAG = "dagster/will_retry"
REPEATED_TAG = "branchwork/failure_repeated"
SILENT_SECONDS = 120
OVERDUE_SECONDS = 60
RETRY_SECONDS = 600
START_SECONDS = 600
_OWN_PACKAGES = ("branchwork_resources.", "sweepweave_assets.", "psychohistory_assets.", "lore_assets.")
_INTERRUPTS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")
UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


def is_active(record: dg.RunRecord) -> bool:
    """Return whether a run is queued, running, or has just failed and is about to be retried."""
    run = record.dagster_run
    return not run.is_finished or (_awaits_retry(run) and time.time() - (record.end_time or 0) < RETRY_SECONDS)


def _awaits_retry(run: dg.DagsterRun) -> bool:
    """Return whether Dagster is going to retry a run and has not yet done so."""
    return (
        run.tags.get(WILL_RETRY_TAG) == "true"
        and "dagster/auto_retry_run_id" not in run.tags
        and run.remote_job_origin is not None  # The daemon cannot retry what a command ran in its own process.
    )


def _marked_for_retry(instance: dg.DagsterInstance) -> Sequence[dg.RunRecord]:
    """Return the runs that Dagster has tagged to be retried."""
    return instance.get_run_records(dg.RunsFilter(tags={WILL_RETRY_TAG: "true"}), limit=1000)


def repeat_missed_failures(instance: dg.DagsterInstance) -> list[str]:
    """Report the failure of each run again if its automatic retry is overdue, and return those runs' IDs.

    Dagster stores the event before the run's status. A daemon that looks between the two passes the run over for good,
    and its backfill then waits for ever.
    """
    repeated = []
    for record in _marked_for_retry(instance):
        run, overdue = record.dagster_run, time.time() - (record.end_time or 0) > OVERDUE_SECONDS
        if overdue and _awaits_retry(run) and REPEATED_TAG not in run.tags:
            instance.report_run_failed(run, "The run's retry is overdue, so its failure is reported again.")
            instance.add_run_tags(run.run_id, {REPEATED_TAG: "true"})
            repeated.append(run.run_id)
    return repeated


def active_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Return the runs that are working on a batch, or soon will be."""
    records = [*instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)), *_marked_for_retry(instance)]
    return [record.dagster_run for record in records if is_active(record) and PARTITION_TAG in record.dagster_run.tags]


def active_batches(instance: dg.DagsterInstance) -> set[str]:
    """Return the IDs of the batches that a run is working on, or soon will be."""
    return {run.tags[PARTITION_TAG] for run in active_runs(instance)}


def last_run_succeeded(instance: dg.DagsterInstance, job: str, batch_id: str) -> bool:
    runs = instance.get_runs(dg.RunsFilter(job_name=job, tags={PARTITION_TAG: batch_id}), limit=1)
    return any(run.is_success for run in runs)


def failure_cause(instance: dg.DagsterInstance, run_id: str) -> str:
    """Return a sentence that says why a run did not succeed."""
    stopped = f"The run {run_id} was stopped before its end; run it again, and it goes on from where it was."
    return step_error(instance, run_id) or stopped


def step_error(instance: dg.DagsterInstance, run_id: str) -> str | None:
    """Return the error message of a run's failed step, or None if the run was interrupted or killed."""
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RESOURCE_INIT_FAILURE}
    for entry in instance.all_logs(run_id, of_type=kinds):
        error = getattr(entry.get_dagster_event().event_specific_data, "error", None)
        while error and error.cause and not _is_for_users(error.message.partition(": ")[0]):
            error = error.cause
        if error and error.cls_name not in _INTERRUPTS:
            kind, _, message = Redactor().text(error.message).strip().partition(": ")
            if _is_for_users(kind):
                return message
            unexpected = f"The step {entry.step_key} failed with {kind}: {message} (run {run_id} in `branchwork ui`)."
            return full_disk_message(message) or unexpected
    return None


def _is_for_users(kind: str) -> bool:
    """Return whether the error class of this full name is a `BranchworkError`. Dagster stores only the name."""
    found = pydoc.locate(kind) if kind.startswith(_OWN_PACKAGES) else None
    return isinstance(found, type) and issubclass(found, BranchworkError)


def declare_pool(instance: dg.DagsterInstance) -> None:
    """Give the GPU concurrency pool its limit, if it has none yet.

    Dagster sets a new pool's limit only after it has chosen runs, so its first pass over a queue would ignore it.
    """
    if GPU_POOL not in instance.event_log_storage.get_concurrency_keys():
        instance.event_log_storage.initialize_concurrency_limit_to_default(GPU_POOL)


def daemon_is_running(instance: dg.DagsterInstance) -> bool:
    """Return whether Dagster's daemon has sent a heartbeat recently."""
    return any(time.time() - beat.timestamp < SILENT_SECONDS for beat in instance.get_daemon_heartbeats().values())


def mark_host(instance: dg.DagsterInstance, run_id: str) -> None:
    """Tag a run with this machine's name, so that only this machine checks whether the run's process is alive."""
    if instance.has_run(run_id):
        instance.add_run_tags(run_id, {HOST_TAG: socket.gethostname()})


def fail_dead_runs(instance: dg.DagsterInstance) -> list[str]:
    """Fail the runs whose process on this machine is gone. Dagster would let them hold the GPU pool for ever."""
    host = socket.gethostname()
    presumed_host = host if "Sqlite" in type(instance.run_storage).__name__ else None
    dead = []
    statuses = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
    for record in instance.get_run_records(dg.RunsFilter(statuses=statuses)):
        if record.dagster_run.tags.get(HOST_TAG, presumed_host) == host and _is_dead(instance, record):
            latest = instance.get_run_by_id(record.dagster_run.run_id)
            if latest and not latest.is_finished:
                instance.report_run_failed(latest, "The run's process is gone.")
                dead.append(latest.run_id)
    return dead


def _is_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    """Return whether the process that was to execute a run has gone, or never started."""
    run, created = record.dagster_run, record.create_timestamp.timestamp()
    if pid := run.tags.get(COMMAND_TAG):
        return not _alive(int(pid), created)
    if run.status == dg.DagsterRunStatus.NOT_STARTED:
        # Dagster's own monitoring covers the runs that its daemon launches.
        return run.remote_job_origin is None and time.time() - created > START_SECONDS
    starts = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.RUN_START).records
    event = starts[-1].event_log_entry.dagster_event if starts else None
    return bool(event and event.pid and not _alive(event.pid, starts[-1].timestamp))


def _alive(pid: int, since: float) -> bool:
    """Return whether a process exists and started before `since`, so that it is not a later one with the same ID."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < since + 60
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
