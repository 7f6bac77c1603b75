"""Reading and writing any number of rows as Parquet, in the memory of one row group."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import IO, Any

import polars as pl
import pyarrow.parquet as pq

FIRST_ROWS, CHUNK_ROWS = 16, 256
GROUP_BYTES = 16 * 2**20
Rows = Iterable[Mapping[str, Any] | pl.DataFrame]


def write_parquet(file: IO[bytes], rows: Rows, schema: pl.Schema, metadata: Mapping[str, str] | None = None) -> int:
    """Write these columns of the rows, which come one by one or as frames, and return how many there were."""
    count = 0
    with pq.ParquetWriter(file, schema.to_frame().to_arrow().schema, compression="zstd", store_schema=False) as writer:
        for group in groups(frames(rows, schema)):
            writer.write_table(group.to_arrow())
            count += group.height
        writer.add_key_value_metadata(dict(metadata or {}))
    return count


def frames(rows: Rows, schema: pl.Schema) -> Iterator[pl.DataFrame]:
    """Gather rows into frames. A row may be very large, so a frame's length depends on the size of the one before."""
    remaining, length = iter(rows), FIRST_ROWS
    for first in remaining:
        if isinstance(first, pl.DataFrame):
            yield from first.select(schema.names()).cast(schema).iter_slices(64 * CHUNK_ROWS)
        else:
            yield (chunk := pl.DataFrame([first, *islice(remaining, length - 1)], schema=schema))
            length = min(CHUNK_ROWS, 1 + int(length * GROUP_BYTES / (1 + chunk.estimated_size())))


def groups(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join chunks into frames of about `GROUP_BYTES`."""
    held, size = [], 0.0
    for frame in chunks:
        held.append(frame)
        if (size := size + frame.estimated_size()) >= GROUP_BYTES:
            yield pl.concat(held, how="diagonal_relaxed")
            held, size = [], 0
    if any(frame.height for frame in held):
        yield pl.concat(held, how="diagonal_relaxed")


def read_parquet(file: pq.ParquetFile, schema: pl.Schema | None = None) -> Iterator[pl.DataFrame]:
    """Yield the file in chunks, with the columns of `schema` or else as it is stored."""
    stored = file.schema_arrow.names
    columns = stored if schema is None else [name for name in stored if name in schema] or stored[:1]
    # Files are of about one size, so one with many rows has short ones.
    length = min(max(CHUNK_ROWS, file.metadata.num_rows // 8), 16 * CHUNK_ROWS)
    for chunk in file.iter_batches(length, columns=columns, use_threads=False):
        yield pl.DataFrame(chunk) if schema is None else conformed(pl.DataFrame(chunk), schema)


def conformed(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return the frame with only these columns and struct fields, null where it lacks one. No type is converted."""
    if frame.schema == schema:
        return frame
    return frame.match_to_schema(
        schema,
        missing_columns="insert",
        missing_struct_fields="insert",
        extra_columns="ignore",
        extra_struct_fields="ignore",
    )
