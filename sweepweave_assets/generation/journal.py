"""A batch's journal: the cache of its replies, each stored as it arrives."""

from contextlib import AbstractContextManager
from pathlib import Path

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.models.replies import ReplyCache, open_cache
from branchwork_resources.storage.tables import Tables


def journal_path(tables: Tables, batch_id: str, shard: int = 0) -> Path:
    """Return the SQLite file in which one shard of a batch saves its model's replies."""
    name = check_batch_id(batch_id) + f"@{shard}" * bool(shard)
    return tables.folder("journals", "sweepweave") / f"{name}.sqlite"


def open_journal(tables: Tables, batch_id: str, shard: int = 0) -> AbstractContextManager[ReplyCache]:
    """Open the cache of a shard's replies, waiting while another process has it open."""
    return open_cache(journal_path(tables, batch_id, shard), exclusive=True)


def erase_journals(tables: Tables, batch_id: str) -> None:
    """Delete the journals of all the batch's shards, with SQLite's files beside them."""
    for path in journal_path(tables, batch_id).parent.iterdir():
        if path.stem.partition("@")[0] == batch_id:
            path.unlink()
