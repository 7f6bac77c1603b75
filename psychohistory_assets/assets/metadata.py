"""Tables for the Dagster UI."""

from collections.abc import Mapping, Sequence

import dagster as dg


def text_table(rows: Sequence[Mapping[str, object]]) -> dg.TableMetadataValue:
    """Dagster's own table, in which a user's text stays text."""
    return dg.MetadataValue.table([dg.TableRecord({name: str(cell) for name, cell in row.items()}) for row in rows])
