"""Reads the accepted worlds of one batch or several, without duplicates between batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.corpus.current import Key, corrections, current_corpus
from sweepweave_assets.corpus.tables import CORPUS, DUPLICATES

_COLUMNS = ("batch_id", "world_id", "config_id", "title", "score", "world")


def accepted_worlds(
    tables: Tables, batches: str | Sequence[str] | None = None, columns: Sequence[str] = _COLUMNS
) -> Iterator[Row]:
    """Stream the accepted worlds of one batch, several or all, less those that repeat another batch read here."""
    chosen = _listed(tables, batches)
    repeats, corrected = cross_batch_duplicates(tables, chosen), corrections(tables, chosen)
    for batch_id in chosen:
        for row in tables[CORPUS].rows(batch_id, list(dict.fromkeys([*columns, "world_id", "accepted"]))):
            row |= corrected.get((batch_id, row["world_id"]), {})
            if row["accepted"] and (batch_id, row["world_id"]) not in repeats:
                yield {column: row[column] for column in columns}


def cross_batch_duplicates(tables: Tables, batches: str | Sequence[str] | None = None) -> dict[Key, Key]:
    """Map each world that duplicates one in another of these batches to the world that is kept instead.

    A generated world is kept before an imported one, which has no provenance; then the higher score, then the earlier
    batch ID. So the answer depends only on what the batches now hold. A world that a person accepted is always kept.
    """
    chosen = _listed(tables, batches)
    if len(chosen) < 2:
        return {}
    ranks: dict[Key, tuple[bool, float]] = {}
    reviewed = set()
    neighbours: dict[Key, set[Key]] = defaultdict(set)
    for pair in _current_pairs(tables, chosen).iter_rows(named=True):
        one, other = (pair["batch_id"], pair["world_id"]), (pair["other_batch_id"], pair["other_world_id"])
        for key, side in ((one, ""), (other, "other_")):
            ranks[key] = pair[f"{side}config_id"] is None, -pair[f"{side}score"]
            reviewed |= {key} if pair[f"{side}reviewed"] else set()
        neighbours[one].add(other)
        neighbours[other].add(one)
    repeats: dict[Key, Key] = {}
    for key in sorted(ranks, key=lambda key: (ranks[key], key)):
        if key not in repeats:
            lesser = (other for other in neighbours[key] - reviewed if (ranks[other], other) > (ranks[key], key))
            repeats.update({other: key for other in lesser if other not in repeats})
    return repeats


def _current_pairs(tables: Tables, batches: list[str]) -> pl.DataFrame:
    """Return the stored pairs of duplicates whose worlds are both still accepted and unchanged."""
    pairs = tables[DUPLICATES].scan(batches).filter(pl.col("other_batch_id").is_in(batches)).collect()
    if pairs.is_empty():
        return pairs
    keys = ["batch_id", "world_id", "digest"]
    accepted = current_corpus(tables, batches).filter("accepted").select(*keys, "score", "config_id", "reviewed")
    others = accepted.select(pl.all().name.prefix("other_"))
    return pairs.lazy().join(accepted, on=keys).join(others, on=[f"other_{key}" for key in keys]).collect()


def _listed(tables: Tables, batches: str | Sequence[str] | None) -> list[str]:
    """Return one batch, several or all as a list of IDs."""
    if batches is None:
        return tables[CORPUS].batches()
    return [batches] if isinstance(batches, str) else list(dict.fromkeys(batches))
