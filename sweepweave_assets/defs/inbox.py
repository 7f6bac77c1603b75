"""The storyworld inbox, which takes batch files and folders of worlds."""

from functools import partial
from pathlib import Path

from branchwork_resources.batches.inbox import Inbox
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.folder import world_files
from sweepweave_assets.defs.generation import check_acceptance
from sweepweave_assets.research.documents import list_files
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.source import MAX_BYTES


def _batch_of(path: Path) -> Batch:
    """Return the definition of a batch that imports the worlds in a folder from the inbox."""
    if not path.is_dir():
        raise BranchworkError(f"{path} is neither a batch file (.yaml) nor a folder; put worlds in a folder.")
    return Batch(worlds=path)


def _inputs(batch: Batch) -> list[Path]:
    """List the folders that a batch reads, so that the inbox can watch them."""
    return [path for path in (batch.worlds, batch.research and batch.research.folder) if path]


def _check(tables: Tables, batch: Batch) -> None:
    """Raise an error if a batch from the inbox names checks, research or worlds that cannot be read."""
    check_acceptance(tables, batch)
    if batch.research:
        list_files(batch.research.folder)
    if batch.worlds:
        _require_a_world(batch.worlds)


def _require_a_world(folder: Path) -> None:
    """Raise an error unless the folder has at least one readable storyworld.

    A broken file among sound ones is allowed, and becomes a failed row of the batch.
    """
    causes = []
    for path in world_files(folder):
        try:
            parse_world(read_text(path, limit=MAX_BYTES), str(path))
        except BranchworkError as error:
            causes.append(error)
        else:
            return
    raise causes[0]


def inbox(tables: Tables) -> Inbox[Batch]:
    """Return the inbox that turns dropped batch files and folders of worlds into batches."""
    return Inbox(WorldBatches(tables), _batch_of, _inputs, partial(_check, tables))
