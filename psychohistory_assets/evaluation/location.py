"""Where a batch's report is."""

from pathlib import Path

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.settings import in_force


def report_path(batch_id: str) -> Path:
    return in_force().home / "reports" / "psychohistory" / f"{check_batch_id(batch_id)}.html"
