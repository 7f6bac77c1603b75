"""Rebuilding the indexes from Delta."""

from collections.abc import Iterator

from sweepweave_assets.index.transition_index import dynamics_index, meaning_index
from sweepweave_assets.research.passages import passage_index


def rebuild() -> Iterator[tuple[str, dict[str, int]]]:
    """Compare every collection with its table, trusting no record, and yield its name and what was done."""
    for index in (dynamics_index(), meaning_index(), passage_index()):
        done = [index.sync(partition, verify=True) for partition in index.partitions()]
        totals = {count: sum(getattr(synced, count) for synced in done) for count in ("vectors", "added", "removed")}
        yield index.collection.name, totals
