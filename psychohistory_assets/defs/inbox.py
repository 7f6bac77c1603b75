"""The forecasting inbox, which takes batch files and case files."""

from pathlib import Path

from branchwork_resources.batches.inbox import Inbox
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.records import SIZE_LIMIT, is_json, json_records
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.batch import Batch, ForecastBatches
from psychohistory_assets.cases.reading import read_cases, require_usable
from psychohistory_assets.cases.timelines import read_passages


def _batch_of(path: Path) -> Batch:
    """Return a batch with default settings for a case file that was dropped in the inbox."""
    if path.is_dir():
        raise BranchworkError(f"{path} is a folder; drop a case file, or a batch file that names one.")
    return Batch(cases=path)


def _inputs(batch: Batch) -> list[Path]:
    """Return the files that a batch reads: its case file and its sources."""
    return [path for path in (batch.cases, *batch.sources) if path]


def _check(batch: Batch) -> None:
    """Fail if a batch has nothing to make cases from, or if its files cannot be used."""
    if not _inputs(batch) and not batch.factory.topics:
        raise BranchworkError("The batch has no cases; give it `cases`, `sources` or `factory.topics`.")
    for source in batch.sources:
        read_passages(source)
    if batch.cases:
        _require_whole(batch.cases)
        require_usable(read_cases(batch.cases), batch.cases)


def _require_whole(path: Path) -> None:
    """Refuse a JSON file whose last line is cut off, since it is probably still being copied."""
    text = read_text(path, limit=SIZE_LIMIT)
    if is_json(text) and not text.endswith("\n"):
        records = list(json_records(text, path))
        if records and records[-1].fault:
            raise BranchworkError(f"{path} breaks off in line {records[-1].line}; copy it again.")


def inbox(tables: Tables) -> Inbox[Batch]:
    """Return the inbox that turns dropped batch files and case files into forecasting batches."""
    return Inbox(ForecastBatches(tables), _batch_of, _inputs, _check)
