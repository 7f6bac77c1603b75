"""The keys of a campaign file, and each campaign's record under the home."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock
from pydantic import AliasChoices, BaseModel, Field, model_validator

from branchwork_resources.batches.files import Spec
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch

FORMAT_VERSION = 1
USUAL_BATCH = 1000
LONGEST_NAME = 56
LARGEST = 10**15


class Campaign(Spec):
    """The keys of a campaign file.

    `target` counts accepted worlds, and `token_budget` the tokens of writing, judging and training.
    """

    target: int = Field(gt=0, le=LARGEST)
    batch_size: int | None = Field(default=None, gt=0, le=100_000)
    at_once: int = Field(default=4, gt=0, le=1000)
    retrain_every: int | None = Field(default=None, gt=0, le=LARGEST)
    token_budget: int | None = Field(default=None, gt=0, le=LARGEST)
    patience: int = Field(default=3, gt=0)
    batch: Batch = Batch()

    @property
    def size(self) -> int:
        """The number of worlds in each of the campaign's batches."""
        return self.batch_size or min(USUAL_BATCH, self.target)

    def batch_keys(self, number: int, size: int) -> dict[str, Any]:
        """Return the keys in which the batch with this number differs from `batch`.

        With a sheet of premises, each batch starts at the row after the last one that the batch before it was given.
        """
        if not (rows := self.batch.premises):
            return {"size": size}
        start = (number - 1) * self.size % len(rows)
        turned = [*rows[start:], *rows[:start]]
        # A batch stores only its own rows, unless they lack a column that a prompt template might name.
        enough = {name for row in turned[:size] for name in row} >= self.batch.column_names
        return {"size": size, "premises": turned[:size] if enough else turned}

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        """Refuse a `batch` that imports worlds, has a `size` of its own, or allows too few configs."""
        if self.batch.worlds:
            raise ValueError("a campaign writes its own worlds; remove `worlds` from `batch`")
        if "size" in self.batch.model_fields_set:
            raise ValueError("give the size of a batch as `batch_size`, outside `batch`")
        if not self.batch.premises and self.size > self.batch.count():
            raise ValueError(f"`batch` allows only {self.batch.count()} configs; widen it or lower `batch_size`")
        return self


class Record(BaseModel):
    """A stored campaign with its state.

    `starts` counts the times that it was started, and `earlier_batches` the batches that it had at the latest start.
    """

    format_version: int = FORMAT_VERSION
    name: str
    campaign: Campaign
    state: Literal["running", "met", "stopped"] = "running"
    reason: str | None = None
    starts: int = 1
    earlier_batches: int = Field(default=0, validation_alias=AliasChoices("earlier_batches", "forgiven"))

    def save(self, tables: Tables) -> None:
        """Write the record to the campaign's file under the home."""
        data = self.model_dump(mode="json") | {"campaign": self.campaign.model_dump(mode="json", exclude_unset=True)}
        write_text(_path(tables, self.name), json.dumps(data, indent=2))


def batch_id(name: str, number: int) -> str:
    """Return the ID of a campaign's batch by its number, such as `big-0002`."""
    return f"{name}-{number:04}"


def numbered_batches(name: str, batch_ids: Iterable[str]) -> dict[int, str]:
    """Return the campaign's batches among these, by number and in order."""
    matches = (re.fullmatch(rf"{re.escape(name)}-(\d{{4,}})", given) for given in batch_ids)
    return dict(sorted((int(match[1]), match[0]) for match in matches if match))


def names(tables: Tables) -> list[str]:
    """List the names of the stored campaigns."""
    return sorted(path.stem for path in tables.folder("campaigns").glob("*.json"))


def load(tables: Tables, name: str) -> Record:
    """Read a campaign's record, and raise an error if it is missing, damaged or of another format."""
    if name not in names(tables):
        raise BranchworkError(f"There is no campaign {name}; start one with `branchwork campaign start FILE`.")
    try:
        data = json.loads(_path(tables, name).read_text(encoding="utf-8"))
        if data["format_version"] != FORMAT_VERSION:
            raise BranchworkError(f"The campaign {name} has format {data['format_version']}; upgrade Branchwork.")
        return Record.model_validate(data)
    except (ValueError, KeyError, TypeError):
        raise BranchworkError(
            f"{_path(tables, name)} is damaged; restore it, or delete it to forget the campaign."
        ) from None


def lock(tables: Tables, name: str) -> FileLock:
    """Return the lock to hold while changing a campaign's record, which both the sensor and the commands do."""
    return FileLock(tables.folder("locks") / f"campaign.{check_batch_id(name)}.lock")


def start(tables: Tables, name: str, campaign: Campaign | None, known_batches: Iterable[str]) -> Record:
    """Start a campaign, or resume the one of that name, and return its record. Past failures no longer count."""
    if len(name) > LONGEST_NAME:
        raise BranchworkError(f"A campaign's name has at most {LONGEST_NAME} characters; rename its file.")
    own = numbered_batches(name, known_batches)
    with lock(tables, name):
        if campaign and name not in names(tables):
            if own:
                raise BranchworkError(f"There is already a batch {own[min(own)]}; rename the campaign's file.")
            record = Record(name=name, campaign=campaign)
        else:
            earlier = load(tables, name)
            record = Record(
                name=name, campaign=campaign or earlier.campaign, starts=earlier.starts + 1, earlier_batches=len(own)
            )
        record.save(tables)
    return record


def stop(tables: Tables, name: str) -> Record:
    """Mark a running campaign as stopped, so that it launches no more batches, and return its record."""
    with lock(tables, name):
        record = load(tables, name)
        if record.state == "running":
            record.state, record.reason = "stopped", "It was stopped by a command."
            record.save(tables)
    return record


def _path(tables: Tables, name: str) -> Path:
    """Return the path of a campaign's JSON record."""
    return tables.folder("campaigns") / f"{name}.json"
