"""Writes rows as Parquet or as JSON Lines."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from branchwork_resources.storage.parquet import write_parquet
from branchwork_resources.storage.tables import Row
from sweepweave_assets.publishing.export.records import FORMAT_VERSION, SCHEMA


def write_rows(path: Path, rows: Iterable[Row]) -> int:
    """Write the rows in the format that the file's name ends with, and return how many there were."""
    with path.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            return write_parquet(file, rows, SCHEMA, {"branchwork_format_version": str(FORMAT_VERSION)})
        typed = ({name: _typed(value, SCHEMA.get(name)) for name, value in row.items()} for row in rows)
        return sum(file.write(f"{json.dumps(row)}\n".encode()) > 0 for row in typed)


def _typed(value: Any, kind: Any) -> Any:
    """Replace a missing value with an empty one that shows its column's type: `""`, 0, or a list of one `""`.

    `datasets` takes each column's type from the start of the first file. If it finds only nulls or empty lists there,
    it fails on the first value that it meets later.
    """
    if isinstance(kind, pl.Struct):
        return {field.name: _typed((value or {}).get(field.name), field.dtype) for field in kind.fields}
    if isinstance(kind, pl.List):
        return value or [_typed(None, kind.inner)]
    return kind.to_python()() if value is None and kind is not None else value
