"""The pipelines that work in batches, and how far each batch has come."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import dagster as dg

from branchwork_resources.batches.files import SUFFIXES
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.batches.store import Batches
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.definition import announce
from branchwork_resources.orchestration.runs import fault_of
from branchwork_resources.storage.tables import Tables

_STATES = {"MATERIALIZED": "done", "IN_PROGRESS": "running", "FAILED": "failed"}


@dataclass(frozen=True)
class Pipeline:
    """`job` is the one that makes a batch whole. The code is imported when it is first needed."""

    name: str
    job: str
    batches_class: str

    def _part(self, module: str, name: str) -> Any:
        return getattr(importlib.import_module(f"{self.name}_assets.{module}"), name)

    @cached_property
    def defs(self) -> dg.Definitions:
        return self._part("definitions", "defs")

    def store(self, tables: Tables) -> Batches[Any]:
        return self._part("batch", self.batches_class)(tables)

    @cached_property
    def partitions(self) -> dg.DynamicPartitionsDefinition:
        return self._part("defs.partitions", "batches")

    @cached_property
    def root(self) -> dg.AssetKey:
        return self._part("defs.partitions", "DEFINITION")

    def batches(self, instance: dg.DagsterInstance) -> list[str]:
        """Oldest first."""
        misnamed = self.misnamed(instance)
        return [name for name in instance.get_dynamic_partitions(str(self.partitions.name)) if name not in misnamed]

    def misnamed(self, instance: dg.DagsterInstance) -> dict[str, str]:
        """The partitions that were added in Dagster under names that no batch may have, with the cause."""
        causes = {}
        for name in instance.get_dynamic_partitions(str(self.partitions.name)):
            try:
                check_batch_id(name)
            except BranchworkError as error:
                causes[name] = str(error)
        return causes

    def register(self, tables: Tables, instance: dg.DagsterInstance, batch: str, **options: Any) -> str:
        """Store a batch file, or a change to a batch that exists, and make it a partition."""
        if Path(batch).suffix.lower() not in SUFFIXES:
            if batch in self.batches(instance) and batch not in self.store(tables).ids():
                self.store(tables).settle(batch)
            self.store(tables).require(batch)
        batch_id = self.store(tables).register(batch, **options)
        instance.add_dynamic_partitions(str(self.partitions.name), [batch_id])
        return batch_id

    def announce(self, tables: Tables, instance: dg.DagsterInstance, batch_id: str) -> None:
        announce(instance, self.root, batch_id, self.store(tables).settle(batch_id))

    def assets(self, job: str | None = None) -> list[dg.AssetKey]:
        """Those of one job or of all, each after the ones that it reads."""
        graph = self.defs.resolve_asset_graph()
        chosen = (
            self.defs.resolve_job_def(job).asset_layer.executable_asset_keys if job else graph.executable_asset_keys
        )
        return [key for key in graph.toposorted_asset_keys if key in chosen and graph.get(key).is_partitioned]

    def stages(self, job: str | None = None) -> list[dg.AssetKey]:
        return [key for key in self.assets(job) if key != self.root]

    def progress(self, instance: dg.DagsterInstance, job: str | None = None) -> dict[str, dict[str, str]]:
        """For each batch, whether each stage is done, running (or queued), failed or unfinished.

        Once a job has begun, a stage of it is unfinished if it never ended or is older than one that it reads.
        Stages that no job has begun are left out.
        """
        graph, owed = self.defs.resolve_asset_graph(), set(self.assets(job or self.job))
        progress: dict[str, dict[str, str]] = {batch: {} for batch in self.batches(instance)}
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
        first = [key for key in self.stages(job or self.job) if not graph.get(key).parent_keys & (owed - {self.root})]
        for batch, stages in progress.items():
            failed = [stage for stage, state in stages.items() if state == "failed"]
            if failed and not self.failure(instance, batch, failed[0]):
                stages.update(dict.fromkeys(failed, "unfinished"))
            elif not (failed or "running" in stages.values() or any(batch in made[key] for key in first)):
                stages.clear()
        return progress

    def failure(self, instance: dg.DagsterInstance, batch_id: str, stage: str) -> str | None:
        """Why this stage of the batch last failed, unless its run was only stopped."""
        key = next(key for key in self.stages() if key.path[-1] == stage)
        planned = instance.get_latest_planned_materialization_info(key, batch_id)
        return fault_of(instance, planned.run_id) if planned else None


def state_of(stages: Mapping[str, str]) -> str:
    return next((state for state in ("running", "failed", "unfinished", "done") if state in stages.values()), "not run")


SWEEPWEAVE, PSYCHOHISTORY = (
    Pipeline("sweepweave", "build_corpus", "WorldBatches"),
    Pipeline("psychohistory", "train_forecaster", "ForecastBatches"),
)
