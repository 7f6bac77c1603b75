"""The least that must be written to bring a batch's files to the rows that a stage has produced."""

import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import polars as pl

from branchwork_resources.storage.delta import DamagedFileError, DataFile, Snapshot
from branchwork_resources.storage.parquet import groups, write_parquet

RUN = "run_id"  # A row that differs in nothing else has not changed, and keeps the run that first made it.
SMALL_BYTES, MOST_SMALL_FILES = 2**17, 32  # A full file of worlds compresses to a few times the first.
Encoded = tuple[bytes, int]
"""A Parquet file and the number of its rows."""


@dataclass(frozen=True)
class Change:
    removed: list[DataFile]
    added: Iterable[Encoded]


def encode(chunks: Iterable[pl.DataFrame]) -> Iterator[Encoded]:
    """Files small enough that changing one row rewrites little."""
    for group in groups(chunks):
        count = write_parquet(file := io.BytesIO(), [group], group.schema)
        yield file.getvalue(), count


class NewRows:
    """Rows held in a scratch file, and in memory only as a hash of each one's key and one of its content."""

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
        """The change that leaves just these rows, in their order. Files that hold the first of them stay."""
        kept = start = 0
        with suppress(DamagedFileError):
            for file in files:
                expected = self._hashes.slice(start, file.rows)
                if expected.height < file.rows or not expected.equals(self._hashed(table.read(file, self._schema))):
                    break
                kept, start = kept + 1, start + file.rows
        return Change(files[kept:], self._encoded(pl.int_range(self.count, eager=True) >= start))

    def by_key(self, table: Snapshot, files: list[DataFile], remove: Collection[Any] | None) -> Change:
        """The change that puts these rows in place of those with their keys, and drops `remove` (None: all others)."""
        given = self._hashes["key"].unique().implode()
        unreadable = [file for file in files if remove is None and not table.is_whole(file)]
        keys = {file: self._keys(table.read(file, self._key_schema)) for file in files if file not in unreadable}
        rivals = [file for file, held in keys.items() if held.is_in(given).any()]
        stored = self._hashed(chunk for file in rivals for chunk in table.read(file, self._schema))
        new, old = (rows.group_by("key").agg(pl.col("content").sum()) for rows in (self._hashes, stored))
        changed = new.join(old, on=["key", "content"], how="anti")["key"].implode()
        stale = pl.col("key").is_in(changed) | ~pl.col("key").is_in(given) & self._is_among(remove)
        touched = [file for file, held in keys.items() if held.to_frame().select(stale.any()).item()]
        wanted = self._hashes["key"].is_in(changed)
        small = [file for file in keys if file.size < SMALL_BYTES]
        if wanted.any() and len(small) >= MOST_SMALL_FILES:
            touched = sorted({*touched, *small})
        carried = (chunk for file in touched for chunk in self._without(stale, keys[file], table.read(file)))
        return Change(touched + unreadable, chain(encode(carried), self._encoded(wanted)))

    def _is_among(self, keys: Collection[Any] | None) -> pl.Expr:
        if keys is None:
            return pl.lit(True)
        rows = [(key,) for key in keys] if len(self._key_schema) == 1 else list(keys)
        return pl.col("key").is_in(self._keys([pl.DataFrame(rows, self._key_schema, orient="row")]).implode())

    @staticmethod
    def _without(stale: pl.Expr, keys: pl.Series, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        staying, start = keys.to_frame().select(~stale).to_series(), 0
        for chunk in chunks:
            yield chunk.filter(staying.slice(start, chunk.height))
            start += chunk.height

    def _keys(self, chunks: Iterable[pl.DataFrame]) -> pl.Series:
        return pl.concat([self._key_schema.to_frame(), *chunks]).select(self._key).to_series()

    def _hashed(self, chunks: Iterable[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(chunk.select(self._key, self._content) for chunk in chain([self._schema.to_frame()], chunks))

    def _encoded(self, wanted: pl.Series) -> Iterator[Encoded]:
        self._scratch.seek(0)
        start = 0
        for size, count in self._parts:
            data, chosen = self._scratch.read(size), wanted.slice(start, count)
            start += count
            if chosen.all():
                yield data, count
            elif chosen.any():
                yield from encode([pl.read_parquet(data).filter(chosen)])
