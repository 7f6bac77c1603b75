"""Indexing a batch's transitions, and rebuilding every index from Delta."""

from collections.abc import Iterator
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.garbage import collecting_seldom
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.research.passages import passage_index
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index


@collecting_seldom()
def index_batch(tables: Tables, vectors: Vectors, batch_id: str) -> dict[str, Any]:
    """Make the batch's vectors those of its transitions."""
    indexes = dynamics_index(tables, vectors), meaning_index(tables, vectors)
    dynamics, meaning = (index.sync(batch_id) for index in indexes)
    return {
        "vectors": dynamics.vectors,
        "prose_vectors": meaning.vectors,
        "added": dynamics.added + meaning.added,
        "removed": dynamics.removed + meaning.removed,
        "embedding_model": indexes[1].collection.version,
        "fingerprint": digest(dynamics.fingerprint, meaning.fingerprint),
    }


def rebuild(tables: Tables, vectors: Vectors) -> Iterator[tuple[str, dict[str, int]]]:
    """Compare every collection with its table, trusting no record, and yield its name and what was done."""
    for index in (dynamics_index(tables, vectors), meaning_index(tables, vectors), passage_index(tables, vectors)):
        done = [index.sync(partition, verify=True) for partition in index.partitions()]
        totals = {count: sum(getattr(synced, count) for synced in done) for count in ("vectors", "added", "removed")}
        yield index.collection.name, totals
