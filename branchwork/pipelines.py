"""The pipelines that work in batches, and how far each batch has come."""

import importlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from branchwork_resources.batches.files import is_batch_file
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.batches.store import BatchBusyError, Batches
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.assets import DECLARATIONS
from branchwork_resources.orchestration.definition import DefinitionAssets
from branchwork_resources.orchestration.history import plans_any_of
from branchwork_resources.orchestration.partitions import BatchPartitions
from branchwork_resources.orchestration.runs import PARTITION_TAG, active_runs, step_error
from branchwork_resources.storage.tables import Table, Tables

_STATES = {"MATERIALIZED": "done", "IN_PROGRESS": "running", "FAILED": "failed"}


@dataclass(frozen=True)
class Pipeline:
    """A pipeline that works in batches. `job` runs all of a batch's stages. Its code is imported on first use."""

    name: str
    job: str

    def _part(self, module: str, name: str) -> Any:
        """Import a name from one of the modules of this pipeline's package."""
        return getattr(importlib.import_module(f"{self.name}_assets.{module}"), name)

    @cached_property
    def defs(self) -> dg.Definitions:
        """The pipeline's Dagster definitions, imported on first use."""
        return self._part("definitions", "defs")

    def store(self, tables: Tables) -> Batches[Any]:
        """Return the pipeline's stored batch definitions."""
        return self.partitions.batches(tables)

    @cached_property
    def roots(self) -> DefinitionAssets:
        """The assets that hold a batch's definition, on which the pipeline's other assets depend."""
        return self._part("defs.definition", "ROOTS")

    @property
    def partitions(self) -> BatchPartitions:
        """The pipeline's Dagster partitions, one for each batch."""
        return self.roots.partitions

    @property
    def inputs(self) -> set[dg.AssetKey]:
        """The assets that hold what people gave us, which are definitions and reviews. They are not stages."""
        return {self.roots.key, *self.roots.parts, dg.AssetKey("reviews")}

    def declared_tables(self) -> list[Table]:
        """Return the tables that the pipeline's assets fill."""
        assets = [DECLARATIONS[key] for key in self.assets()]
        return [table for asset in assets for table in (asset.table, *asset.other_tables) if table]

    @contextmanager
    def exclusive(self, tables: Tables, instance: dg.DagsterInstance, batch_id: str) -> Iterator[None]:
        """Keep other commands and runs off a batch, or refuse if one is at work on it already."""
        with self.store(tables).working_on(batch_id, wait=False):
            for run in active_runs(instance):
                if run.tags[PARTITION_TAG] == batch_id and plans_any_of(instance, run, self.assets()):
                    raise BatchBusyError(
                        f"A run is at work on {batch_id}; wait for it, or terminate it in `branchwork ui`."
                    )
            yield

    def batches(self, instance: dg.DagsterInstance) -> list[str]:
        """Return the IDs of the batches that are partitions in Dagster, oldest first."""
        misnamed = self.misnamed(instance)
        return [name for name in instance.get_dynamic_partitions(str(self.partitions.name)) if name not in misnamed]

    def misnamed(self, instance: dg.DagsterInstance) -> dict[str, str]:
        """Return the partitions that were added in Dagster with names that are not valid IDs, each with its error."""
        causes = {}
        for name in instance.get_dynamic_partitions(str(self.partitions.name)):
            try:
                check_batch_id(name)
            except BranchworkError as error:
                causes[name] = str(error)
        return causes

    def register(self, tables: Tables, instance: dg.DagsterInstance, batch: str, **options: Any) -> str:
        """Store a batch file, or a change to a batch that exists, and make it a partition."""
        store = self.store(tables)
        if not is_batch_file(batch):
            # A partition that was added in Dagster's UI and never run has the defaults.
            if batch in self.batches(instance) and not (store.history(batch) or self.roots.is_known(instance, batch)):
                store.save(batch, store.load(batch), "the defaults")
            store.require(batch)
        batch_id = store.register(batch, **options)
        instance.add_dynamic_partitions(str(self.partitions.name), [batch_id])
        return batch_id

    def announce(self, tables: Tables, instance: dg.DagsterInstance, batch_id: str) -> None:
        """Report a batch's current definition to Dagster, so that the assets which depend on it show as stale."""
        self.roots.announce(instance, batch_id, self.store(tables).stored(batch_id))

    def assets(self, job: str | None = None) -> list[dg.AssetKey]:
        """Return the keys of the partitioned assets of one job, or of all jobs, in dependency order."""
        graph = self.defs.resolve_asset_graph()
        chosen = (
            self.defs.resolve_job_def(job).asset_layer.executable_asset_keys if job else graph.executable_asset_keys
        )
        return [key for key in graph.toposorted_asset_keys if key in chosen and graph.get(key).is_partitioned]

    def stages(self, job: str | None = None) -> list[dg.AssetKey]:
        """Return the keys of the assets that do a job's work, in dependency order. `inputs` are left out."""
        return [key for key in self.assets(job) if key not in self.inputs]

    def progress(self, instance: dg.DagsterInstance, job: str | None = None) -> dict[str, dict[str, str]]:
        """Return, for each batch, whether each stage is done, running (or queued), failed or unfinished.

        Once a job has begun, a stage of it is unfinished if it never ended or is older than one that it reads.
        Stages that no job has begun are left out.
        """
        progress: dict[str, dict[str, str]] = {batch: {} for batch in self.batches(instance)}
        if not progress:
            return progress  # Importing a pipeline's assets takes about a second.
        graph, owed = self.defs.resolve_asset_graph(), set(self.assets(job or self.job))
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        made = {key: instance.get_latest_storage_id_by_partition(key, kind) for key in owed}
        for key in self.stages(job):
            statuses = instance.get_status_by_partition(key, list(progress), self.partitions) or {}
            for batch, stages in progress.items():
                state = _STATES[status.name] if (status := statuses.get(batch)) else None
                if key in owed and state in (None, "done"):
                    parents = graph.get(key).parent_keys & owed
                    newest = max((made[parent].get(batch, 0) for parent in parents), default=0)
                    behind = any(stages.get(parent.path[-1]) == "unfinished" for parent in parents)
                    state = "unfinished" if behind or made[key].get(batch, -1) < newest else "done"
                if state:
                    stages[key.path[-1]] = state
        first = [key for key in self.stages(job or self.job) if not graph.get(key).parent_keys & (owed - self.inputs)]
        for batch, stages in progress.items():
            failed = [stage for stage, state in stages.items() if state == "failed"]
            if failed and not self.failure(instance, batch, failed[0]):
                stages.update(dict.fromkeys(failed, "unfinished"))
            elif not (failed or "running" in stages.values() or any(batch in made[key] for key in first)):
                stages.clear()
        return progress

    def failure(self, instance: dg.DagsterInstance, batch_id: str, stage: str) -> str | None:
        """Return the error with which this stage of a batch last failed, or None if its run was only stopped."""
        key = next(key for key in self.stages() if key.path[-1] == stage)
        planned = instance.get_latest_planned_materialization_info(key, batch_id)
        return step_error(instance, planned.run_id) if planned else None


def state_of(stages: Mapping[str, str]) -> str:
    """Sum up the states of a batch's stages as one: running, failed, unfinished, done or not run."""
    return next((state for state in ("running", "failed", "unfinished", "done") if state in stages.values()), "not run")


SWEEPWEAVE, PSYCHOHISTORY = (
    Pipeline("sweepweave", "build_corpus"),
    Pipeline("psychohistory", "train_forecaster"),
)
