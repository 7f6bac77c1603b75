"""Showing a table's rows in Dagster's UI."""

from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg
import polars as pl

ROWS = 10


def text_table(rows: Sequence[Mapping[str, Any]]) -> dg.MetadataValue:
    """Return rows as Dagster table metadata. Markdown is avoided, so that a user's or a model's text stays text."""
    columns = [dg.TableColumn(name) for name in (rows[0] if rows else ())]
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in rows], schema=dg.TableSchema(columns))


def preview(rows: pl.LazyFrame) -> dg.MetadataValue:
    """Return a frame's first rows as Dagster table metadata."""
    return text_table(rows.head(ROWS).collect().to_dicts())
