"""Where a batch's adapters are kept, and which of them are current."""

import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Checkpoint
from branchwork_resources.training.registry import Registry


def _to_format_2(rows: pl.DataFrame) -> pl.DataFrame:
    """Convert the rows of a checkpoint table from storage format 1 to format 2."""
    name = pl.col("folder").str.split("/").list.last()
    return rows.select("digest", name=name, base_model="model", base_revision="revision")


REGISTRY = Registry("psychohistory", {2: _to_format_2})
CHECKPOINTS, store, record, folder_of = REGISTRY.tables, REGISTRY.store, REGISTRY.record, REGISTRY.folder_of


def current(tables: Tables, batch_id: str, stage: str, splits: str) -> Checkpoint:
    """Return a stage's latest checkpoint. One trained on other splits may have seen the test cases, and is refused."""
    checkpoint = REGISTRY.latest(tables, batch_id, stage)
    if checkpoint is None:
        raise BranchworkError(f"There is no checkpoint {batch_id}/{stage}; run `branchwork forecast run {batch_id}`.")
    if checkpoint.data["splits"] != splits:
        raise BranchworkError(f"The cases have changed since {batch_id}/{stage} was trained; run the batch again.")
    return checkpoint.verified()
