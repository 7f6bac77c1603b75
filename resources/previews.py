"""Rows shown in Dagster's UI."""

import dagster as dg
import polars as pl

ROWS = 10


def preview(rows: pl.LazyFrame) -> dg.MetadataValue:
    """The first rows as a table and not as Markdown, so that a model's text stays text."""
    return dg.MetadataValue.table(
        [dg.TableRecord(row) for row in rows.head(ROWS).collect().to_dicts()],
        schema=dg.TableSchema([dg.TableColumn(name) for name in rows.collect_schema()]),
    )
