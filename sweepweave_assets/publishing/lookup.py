"""Finds the batch or the world that a user names."""

import re

import polars as pl

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import nearest
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS


def with_corpus(tables: Tables, batch_id: str) -> str:
    """Return the batch's ID if it has a corpus, and otherwise raise an error that says what to do."""
    known = tables[CORPUS].batches()
    if check_batch_id(batch_id) in known:
        return batch_id
    if batch_id in tables[GENERATIONS].batches():
        raise BranchworkError(f"The worlds of {batch_id} are not scored yet; finish `branchwork run {batch_id}`.")
    raise BranchworkError(f"There is no batch {batch_id} with a corpus; {advice(batch_id, known)}")


def advice(name: str, known: list[str]) -> str:
    """Return the end of an error message for an unknown name, which suggests the nearest known one."""
    return f"did you mean {meant}?" if (meant := nearest(name, known)) else "check the name, or run it first."


def find_world(tables: Tables, name: str) -> tuple[str, str]:
    """Return the batch ID and the whole ID of the one world whose ID starts with `name`."""
    prefix, found = name.strip().lower(), []
    if re.fullmatch(r"[0-9a-f]{4,}", prefix):
        matching = (
            tables[GENERATIONS].scan().select("batch_id", "world_id").filter(pl.col("world_id").str.starts_with(prefix))
        )
        found = matching.head(2).collect().rows()
    if len(found) > 1:
        raise BranchworkError(f"Several worlds start with {prefix}; give more of the ID.")
    if not found:
        raise BranchworkError(f"There is no world {prefix!r}; take an ID from a batch's report or export.")
    return found[0]
