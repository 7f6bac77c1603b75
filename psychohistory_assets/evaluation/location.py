"""Where a batch's report is."""

from pathlib import Path

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.storage.tables import Tables


def report_path(tables: Tables, batch_id: str) -> Path:
    """Return the path of a batch's HTML report."""
    return tables.home / "reports" / "psychohistory" / f"{check_batch_id(batch_id)}.html"
