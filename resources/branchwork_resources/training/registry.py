"""Where a pipeline keeps its batches' checkpoints, and which of them `BATCH/sft` and `BATCH/grpo` name."""

from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Table, Tables
from branchwork_resources.training.checkpoint import Checkpoint

STAGES = ("sft", "grpo")
# `name` is the folder's, with no path, since the home may be moved or mounted elsewhere.
_LATEST = dict.fromkeys(["name", "digest", "base_model", "base_revision", "run_id"], pl.String)
_METRICS = {"checkpoint": pl.String, "step": pl.Int64, "measure": pl.String, "value": pl.Float64, "run_id": pl.String}


class Registry:
    """Records each batch's latest checkpoints and their measures in tables.

    Each stage has its own tables, so that running one leaves the other's rows alone.
    """

    def __init__(
        self, pipeline: str, migrations: Mapping[int, Callable[[pl.DataFrame], pl.DataFrame]] | None = None
    ) -> None:
        self.pipeline, steps = pipeline, migrations or {}
        self.tables = {s: Table(f"{pipeline}/{s}_checkpoints", _LATEST, max(steps, default=1), steps) for s in STAGES}
        self.metrics = {stage: Table(f"{pipeline}/{stage}_metrics", _METRICS) for stage in STAGES}

    def store(self, tables: Tables, batch_id: str) -> Path:
        """Return the folder under which a batch's checkpoints are kept."""
        return tables.home / "checkpoints" / self.pipeline / check_batch_id(batch_id)

    def folder_of(self, tables: Tables, row: Row) -> Path:
        """Return the folder of the checkpoint that a row of the table names."""
        return self.store(tables, row["batch_id"]) / row["name"]

    def record(self, tables: Tables, batch_id: str, checkpoint: Checkpoint, run_id: str | None = None) -> None:
        """Record a checkpoint as the batch's latest for its stage, and store the measures of each of its steps."""
        shared = {"checkpoint": checkpoint.digest, "run_id": run_id}
        measures = [
            shared | {"step": int(step["step"]), "measure": name, "value": value}
            for step in checkpoint.history
            for name, value in step.items()
            if name != "step"
        ]
        tables[self.metrics[checkpoint.stage]].replace(batch_id, measures)
        row = checkpoint.model_dump(include={"digest", "base_model", "base_revision"})
        tables[self.tables[checkpoint.stage]].replace(
            batch_id, [row | {"name": checkpoint.folder.name, "run_id": run_id}]
        )

    def latest(self, tables: Tables, batch_id: str, stage: str) -> Checkpoint | None:
        """Return a batch's latest checkpoint of this stage, or None if it has none or its folder is gone."""
        folders = (self.folder_of(tables, row) for row in tables[self.tables[stage]].rows(batch_id))
        return next((Checkpoint.read(folder) for folder in folders if folder.is_dir()), None)

    def earlier(self, tables: Tables, batch_id: str, stage: str, digest: str) -> Checkpoint:
        """Return the batch's checkpoint whose weights have this digest, even if the batch has been trained since."""
        for checkpoint in map(Checkpoint.read, sorted(self.store(tables, batch_id).glob(f"{stage}-*"))):
            if checkpoint.digest == digest:
                return checkpoint
        named = f"{batch_id}/{stage}"
        raise BranchworkError(f"There is no checkpoint {named}@{digest}; name {named} for the latest one.")
