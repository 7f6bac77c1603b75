"""Running a job for many batches: as a Dagster backfill where a daemon runs, else one by one in this process."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import dagster as dg

# Dagster's only public way to start a backfill is through its webserver, which need not be running.
from dagster._core.execution.backfill import BULK_ACTION_TERMINAL_STATUSES, PartitionBackfill
from dagster._core.utils import make_new_backfill_id

from branchwork.launch import launch
from branchwork.pipelines import Pipeline, state_of
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.assets import DECLARATIONS
from branchwork_resources.orchestration.runs import JOB_TAG, PARTITION_TAG, daemon_is_running, failure_cause
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Tables

POLL_SECONDS = 2


@dataclass(frozen=True)
class BatchResult:
    batch_id: str
    error: str | None = None


def named(tables: Tables, instance: dg.DagsterInstance, pipeline: Pipeline, given: Sequence[str]) -> list[str]:
    """Store the batches that are given by ID or by file, and return their IDs."""
    return list(dict.fromkeys(pipeline.register(tables, instance, batch) for batch in given))


def ready(tables: Tables, instance: dg.DagsterInstance, pipeline: Pipeline, job: str) -> list[str]:
    """Return the batches whose tables hold the inputs of a job, even if this Dagster instance never ran them."""
    graph, made = pipeline.defs.resolve_asset_graph(), set(pipeline.stages(job))
    parents = [graph.get(key).parent_keys for key in made]
    read = {parent for keys in parents if not keys & made for parent in keys} & set(pipeline.stages())
    # Imported worlds have no configs, so any one of the inputs will do.
    filled = [set(tables[table].batches()) for key in read if (table := DECLARATIONS[key].table)]
    stored = pipeline.store(tables).ids()
    instance.add_dynamic_partitions(str(pipeline.partitions.name), stored)
    if not filled:
        return pipeline.batches(instance)
    return [batch for batch in pipeline.batches(instance) if batch in stored and any(batch in ids for ids in filled)]


def failed(tables: Tables, instance: dg.DagsterInstance, pipeline: Pipeline, job: str) -> list[str]:
    """Return the batches in which a job failed or was left unfinished, and is not running now."""
    states = {batch: state_of(stages) for batch, stages in pipeline.progress(instance, job).items()}
    return [batch for batch in ready(tables, instance, pipeline, job) if states[batch] in ("failed", "unfinished")]


def submit(instance: dg.DagsterInstance, pipeline: Pipeline, job: str, batches: Sequence[str]) -> str:
    """Queue a Dagster backfill of a job over these batches, for the daemon to run, and return its ID."""
    backfill = PartitionBackfill.from_asset_partitions(
        backfill_id=make_new_backfill_id(),
        asset_graph=pipeline.defs.resolve_asset_graph(),
        partition_names=batches,
        asset_selection=pipeline.assets(job),
        backfill_timestamp=time.time(),
        tags={JOB_TAG: job},
        dynamic_partitions_store=instance,
        all_partitions=False,
        title=f"{job} for {len(batches)} batches",
        description=None,
        run_config=None,
    )
    instance.add_backfill(backfill)
    return backfill.backfill_id


def follow(instance: dg.DagsterInstance, backfill_id: str, batches: Sequence[str]) -> Iterator[BatchResult]:
    """Wait for a backfill to end, and yield how each batch's last run went."""
    progress = Progress("Batches", len(batches))
    succeeded = dg.RunsFilter(tags={"dagster/backfill": backfill_id}, statuses=[dg.DagsterRunStatus.SUCCESS])
    while (backfill := instance.get_backfill(backfill_id)) and backfill.status not in BULK_ACTION_TERMINAL_STATUSES:
        if not daemon_is_running(instance):
            raise BranchworkError(f"The daemon has stopped; the backfill {backfill_id} goes on with `branchwork ui`.")
        time.sleep(POLL_SECONDS)
        progress.advance(instance.get_runs_count(succeeded) - progress.done)
    runs = instance.get_runs(dg.RunsFilter.for_backfill(backfill_id), ascending=True)
    last = {run.tags.get(PARTITION_TAG): run for run in runs}
    for batch in batches:
        if run := last.get(batch):
            yield BatchResult(batch, None if run.is_success else failure_cause(instance, run.run_id))
        else:
            yield BatchResult(batch, f"It was never launched; see the backfill {backfill_id} in `branchwork ui`.")


def one_by_one(pipeline: Pipeline, job: str, batches: Sequence[str]) -> Iterator[BatchResult]:
    """Run a job for each batch in turn in this process, and yield how each went."""
    for batch in batches:
        try:
            launch(pipeline.defs, job, batch)
        except BranchworkError as error:
            yield BatchResult(batch, str(error))
        else:
            yield BatchResult(batch)
