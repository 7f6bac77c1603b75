"""Working out which of a batch's files a write must replace, with one file in memory at a time.

This does the job of Delta Lake's merge, which needs several times the memory (see `delta.py`).
"""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from branchwork_resources.storage.delta import DamagedFileError, DataFile, Snapshot
from branchwork_resources.storage.parquet import conformed, groups, write_parquet

RUN = "run_id"  # A row that differs in nothing else has not changed, and keeps the run that first made it.
Encoded = tuple[bytes, int]
"""A Parquet file and the number of its rows."""


@dataclass(frozen=True)
class Change:
    """The files that one write removes from a batch, and those that it adds."""

    removed: list[DataFile]
    added: Iterable[Encoded]


def encode(chunks: Iterable[pl.DataFrame]) -> Iterator[Encoded]:
    """Encode rows as Parquet files, each small enough that changing one row rewrites little."""
    for group in groups(chunks):
        count = write_parquet(file := io.BytesIO(), [group], group.schema)
        yield file.getvalue(), count


@lru_cache(maxsize=2**14)
def _known_keys(address: str) -> dict[tuple[str, ...], pl.Series]:
    """Return the cache of a file's hashed keys, which has an entry for each set of key columns."""
    return {}


class NewRows:
    """The rows of one write. They wait in a scratch file, and memory holds only a hash of each key and each row."""

    def __init__(self, scratch: IO[bytes], chunks: Iterable[pl.DataFrame], schema: pl.Schema, key: list[str]) -> None:
        self._scratch, self._schema = scratch, schema
        self._key_schema = pl.Schema({name: schema[name] for name in key})
        self._key = (pl.struct(key).hash() if key else pl.lit(0, pl.UInt64)).alias("key")
        self._content = pl.struct(pl.exclude(RUN)).hash().alias("content")
        self._parts: list[tuple[int, int]] = []
        hashes = []
        for group in groups(chunks):
            hashes.append(self._hashed([group]))
            self._parts += [(scratch.write(data), count) for data, count in encode([group])]
        scratch.flush()
        self._hashes = pl.concat([self._hashed([]), *hashes])
        self.count = self._hashes.height

    def in_order(self, table: Snapshot, files: list[DataFile]) -> Change:
        """Plan to replace a batch's rows with these, in order, keeping the leading files that would not change."""
        kept = start = 0
        with suppress(DamagedFileError):
            for file in files:
                expected = self._hashes.slice(start, file.rows)
                if expected.height < file.rows or not expected.equals(self._hashed(table.read(file, self._schema))):
                    break
                kept, start = kept + 1, start + file.rows
        return Change(files[kept:], self._encoded(pl.int_range(self.count, eager=True) >= start))

    def by_key(self, table: Snapshot, files: list[DataFile], remove: Collection[Any] | None) -> Change:
        """Return the change that puts these rows in place of those with the same keys.

        It also drops the keys in `remove`, or every other key if `remove` is None.
        """
        given = self._hashes["key"].unique().implode()
        unreadable = [file for file in files if remove is None and not table.is_whole(file)]
        readable = [file for file in files if file not in unreadable]
        keys = [self._keys_in(table, file) for file in readable]
        held = pl.DataFrame({"key": pl.concat([self._keys([]), *keys])})
        held = held.with_columns(file=np.repeat(np.arange(len(keys)), [len(each) for each in keys]))

        def holding(wanted: pl.Expr) -> list[DataFile]:
            """Return the data files that hold a row that meets the condition."""
            return [readable[number] for number in held.filter(wanted)["file"].unique().sort()]

        rivals = holding(pl.col("key").is_in(given))
        stored = self._hashed(chunk for file in rivals for chunk in table.read(file, self._schema))
        new, old = (rows.group_by("key").agg(pl.col("content").sum()) for rows in (self._hashes, stored))
        changed = new.join(old, on=["key", "content"], how="anti")["key"].implode()
        stale = pl.col("key").is_in(changed) | ~pl.col("key").is_in(given) & self._is_among(remove)
        touched = holding(stale)
        carried = (
            chunk.filter(self._keys([conformed(chunk, self._key_schema)]).to_frame().select(~stale).to_series())
            for file in touched
            for chunk in table.read(file)
        )
        return Change(touched + unreadable, chain(encode(carried), self._encoded(self._hashes["key"].is_in(changed))))

    def _is_among(self, keys: Collection[Any] | None) -> pl.Expr:
        """Return an expression for whether a hashed key is one of `keys`. None stands for every key."""
        if keys is None:
            return pl.lit(True)
        rows = [(key,) for key in keys] if len(self._key_schema) == 1 else list(keys)
        return pl.col("key").is_in(self._keys([pl.DataFrame(rows, self._key_schema, orient="row")]).implode())

    def _keys_in(self, table: Snapshot, file: DataFile) -> pl.Series:
        """Return the distinct keys in a file. They are read once, so that a write need not open every earlier file."""
        known, columns = _known_keys(table.address(file)), tuple(self._key_schema)
        if columns not in known:
            known[columns] = self._keys(table.read(file, self._key_schema)).unique()
        return known[columns]

    def _keys(self, chunks: Iterable[pl.DataFrame]) -> pl.Series:
        """Return the hash of each row's key."""
        return pl.concat([self._key_schema.to_frame(), *chunks]).select(self._key).to_series()

    def _hashed(self, chunks: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Return the hashes of each row's key and of its content."""
        return pl.concat(chunk.select(self._key, self._content) for chunk in chain([self._schema.to_frame()], chunks))

    def _encoded(self, wanted: pl.Series) -> Iterator[Encoded]:
        """Yield the new rows that the mask `wanted` selects, as Parquet files."""
        self._scratch.seek(0)
        start = 0
        for size, count in self._parts:
            data, chosen = self._scratch.read(size), wanted.slice(start, count)
            start += count
            if chosen.all():
                yield data, count
            elif chosen.any():
                yield from encode([pl.read_parquet(data).filter(chosen)])
