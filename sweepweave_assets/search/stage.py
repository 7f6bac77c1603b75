"""Indexes a batch's transitions, and rebuilds every index from the tables."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import polars as pl

from branchwork_resources.batches.store import BatchBusyError
from branchwork_resources.digest import digest
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.research.passages import passage_index
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index
from sweepweave_assets.search.transitions import TRANSITIONS, extract_batch, written_by_release_0_1


@reduced_gc()
def index_meaning(tables: Tables, vectors: Vectors, batch_id: str) -> dict[str, Any]:
    """Embed the batch's new reactions and remove its stale ones. This is the part of indexing that can use a GPU."""
    return asdict(meaning_index(tables, vectors).sync(batch_id))


@reduced_gc()
def index_batch(
    tables: Tables, vectors: Vectors, batch_id: str, meaning: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Update both search indexes for a batch's transitions, and return the counts.

    `meaning` is the result of `index_meaning`, if that has been run already.
    """
    meaning = meaning or index_meaning(tables, vectors, batch_id)
    dynamics = dynamics_index(tables, vectors).sync(batch_id)
    return {
        "vectors": dynamics.vectors,
        "prose_vectors": meaning["vectors"],
        "added": dynamics.added + meaning["added"],
        "removed": dynamics.removed + meaning["removed"],
        "embedding_model": meaning_index(tables, vectors).collection.version,
        "fingerprint": digest(dynamics.fingerprint, meaning["fingerprint"]),
    }


def migrate_axes(tables: Tables, vectors: Vectors, batches: Sequence[str]) -> None:
    """Rebuild the transitions and vectors of any of these batches whose values still have release 0.1's signs.

    That release counted each axis in the opposite direction, so a search for a rise would find a fall.
    """
    for batch_id in sorted(set(written_by_release_0_1(tables, batches)["batch_id"])):
        is_old = tables[TRANSITIONS].scan(batch_id).select(pl.col("axis_reversed").is_null().any()).collect().item()
        if is_old or not dynamics_index(tables, vectors).is_current(batch_id):
            # A run that is at work on the batch does the same.
            with suppress(BatchBusyError), WorldBatches(tables).working_on(batch_id, wait=False):
                log.warning("Updating the transitions of %s, whose worlds release 0.1 wrote.", batch_id)
                extract_batch(tables, batch_id, "migration")
                index_batch(tables, vectors, batch_id)


def rebuild(tables: Tables, vectors: Vectors) -> Iterator[tuple[str, dict[str, int]]]:
    """Check every index against its table and mend it, yielding each index's name with its counts."""
    for index in (dynamics_index(tables, vectors), meaning_index(tables, vectors), passage_index(tables, vectors)):
        if damaged := index.source.damaged():
            log.warning("Run %s again: a file in %s is damaged.", ", ".join(damaged), index.source.name)
        done = [index.sync(batch_id, verify=True) for batch_id in index.batches() if batch_id not in damaged]
        index.drop_unused()
        totals = {count: sum(getattr(synced, count) for synced in done) for count in ("vectors", "added", "removed")}
        yield index.collection.name, totals
