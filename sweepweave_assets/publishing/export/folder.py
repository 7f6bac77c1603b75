"""Writes an export into a user's folder, replacing the files of earlier exports and touching no others.

A record under the home lists each exported file with its hash and its part. A part is a set of files that are replaced
together, such as the Twee files of one batch.
"""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from branchwork_resources.digest import digest, file_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import replacing
from branchwork_resources.storage.tables import Tables

STAGING = ".branchwork-export.part"
FORMAT_VERSION = 1


class ExportedFile(NamedTuple):
    name: str
    part: str
    sha256: str


class Published(NamedTuple):
    """The names of the files that publishing removed, or did not touch."""

    removed: list[str]
    left_alone: list[str]  # the user has edited or added them
    others: list[str]  # of other parts


class Folder:
    """A folder that is being exported to. Files are staged first, so an export that fails changes nothing."""

    def __init__(self, path: Path, record: Path) -> None:
        self.path, self._record = path, record
        self._recorded = set(_read_record(record))
        self._staged: dict[str, str] = {}

    def stage(self, name: str, part: str) -> Path:
        """Return the temporary path at which to write the file that will be published as `name`."""
        self._staged[name] = part
        path = self.path / STAGING / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def unstage(self, name: str) -> None:
        """Leave a staged file out of the export."""
        del self._staged[name]

    @property
    def parts(self) -> set[str]:
        """The parts that earlier exports have put here."""
        return {entry.part for entry in self._recorded}

    def publish(self, parts: Collection[str], *, all_or_nothing: bool) -> Published:
        """Put the staged files in place, and remove the other files that earlier exports wrote for these parts.

        A file that the user has edited or added is never replaced or removed. With `all_or_nothing`, the export is
        refused if one of its names is taken by a file that no export wrote, or if its only file has been edited.
        """
        new = {ExportedFile(name, part, file_digest(self.path / STAGING / name)) for name, part in self._staged.items()}
        present = {entry for entry in self._recorded if (self.path / entry.name).exists()}
        stale = sorted({entry.name for entry in present if entry.part in parts} - self._staged.keys())
        ours = {(entry.name, entry.sha256) for entry in self._recorded | new}
        theirs = {name for name in (*self._staged, *stale) if self._is_theirs(name, ours)}
        known = {entry.name for entry in present}
        for name in sorted(theirs) if all_or_nothing else ():
            if name not in known or [*self._staged] == [name]:
                cause = "has been changed since it was exported" if name in known else "was not written by an export"
                raise BranchworkError(f"{self.path / name} {cause}; move it away, or export to another folder.")
        new = {entry for entry in new if entry.name not in theirs}
        # With both the old and the new on record, the next export can finish one that is killed from here on.
        self._write_record(self._recorded | new)
        removed = [name for name in stale if name not in theirs]
        for name in removed:
            (self.path / name).unlink()
        for entry in new:
            (self.path / entry.name).parent.mkdir(exist_ok=True)
            (self.path / STAGING / entry.name).replace(self.path / entry.name)
        gone = {*removed, *(entry.name for entry in new)}
        untouched = {entry for entry in present if entry.name not in gone}
        self._write_record(untouched | new)
        others = sorted({entry.name for entry in untouched if entry.part not in parts})
        return Published(removed, sorted(theirs), others)

    def _is_theirs(self, name: str, ours: set[tuple[str, str]]) -> bool:
        """Return whether a file exists that no export wrote as it is, and so is the user's."""
        path = self.path / name
        return path.exists() and not (path.is_file() and (name, file_digest(path)) in ours)

    def _write_record(self, entries: Iterable[ExportedFile]) -> None:
        """Save the list of the files that exports have put in this folder."""
        with replacing(self._record) as scratch, scratch.open("w", encoding="utf-8") as record:
            print(json.dumps({"format_version": FORMAT_VERSION}), file=record)
            record.writelines(f"{json.dumps(entry._asdict())}\n" for entry in sorted(entries))


@contextmanager
def open_folder(tables: Tables, path: Path) -> Iterator[Folder]:
    """Open a folder to export to, creating it if need be and locking out other exports until the block ends."""
    if path.exists() and not path.is_dir():
        raise BranchworkError(f"{path} is a file; give a folder to export to.")
    path.mkdir(parents=True, exist_ok=True)
    key = digest(str(path.resolve()))
    with FileLock(tables.folder("locks") / f"export.{key}.lock"):
        try:
            yield Folder(path, tables.folder("exports") / f"{key}.jsonl")
        finally:
            shutil.rmtree(path / STAGING, ignore_errors=True)


def _read_record(path: Path) -> list[ExportedFile]:
    """Read the list of the files that earlier exports put in a folder."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8") as record:
        if json.loads(record.readline())["format_version"] > FORMAT_VERSION:
            raise BranchworkError("This folder was exported by a later release; upgrade Branchwork.")
        return [ExportedFile(**json.loads(line)) for line in record]
