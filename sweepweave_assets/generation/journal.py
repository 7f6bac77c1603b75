"""A batch's journal: the cache of its replies, each stored as it arrives."""

from contextlib import AbstractContextManager
from pathlib import Path

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.models.replies import ReplyCache, open_cache
from branchwork_resources.storage.tables import Tables


def journal_path(tables: Tables, batch_id: str) -> Path:
    return tables.folder("journals", "sweepweave") / f"{check_batch_id(batch_id)}.sqlite"


def open_journal(tables: Tables, batch_id: str) -> AbstractContextManager[ReplyCache]:
    """Waits while another process writes the same batch, and then finds its replies."""
    return open_cache(journal_path(tables, batch_id), exclusive=True)
