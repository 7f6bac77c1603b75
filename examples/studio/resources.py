"""The studio's own resources."""

from pathlib import Path

import dagster as dg
import polars as pl


class Shelf(dg.ConfigurableResource):
    """A folder of CSV files."""

    folder: str

    def save(self, name: str, rows: pl.DataFrame) -> None:
        Path(self.folder).mkdir(exist_ok=True)
        rows.write_csv(Path(self.folder, f"{name}.csv"))
