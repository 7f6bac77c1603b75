"""A pipeline's inbox: a folder in which each new or changed entry becomes a batch, once."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic

from pydantic import BaseModel

from branchwork_resources.batches.files import SIZE_LIMIT, S, is_batch_file
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.batches.store import Batches
from branchwork_resources.digest import digest, file_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text, write_text
from branchwork_resources.orchestration.settings import AutomationSettings
from branchwork_resources.storage.tables import Tables

PROBLEM = ".problem.txt"
HASH_LIMIT = 2**30
"""Past this many bytes, files are compared by size and time and not by content, since a sensor has only a minute."""
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".swp", "~")


class EntryState(BaseModel):
    """What the sensor knows about one entry of the inbox.

    `stamp` is a digest of its files' sizes and times, which have not changed `since`. `content` is a digest of their
    bytes when it was last launched.
    """

    stamp: str = ""
    since: float = 0
    handled: bool = False
    content: str = ""
    launches: int = 0


class Memory(BaseModel):
    """What the sensor remembers between ticks. It is stored as the sensor's cursor."""

    format_version: int = 1
    entries: dict[str, EntryState] = {}


@dataclass(frozen=True)
class Launch:
    """A request to run a batch. `key` is the Dagster run key, which keeps it from being launched twice."""

    batch_id: str
    key: str


@dataclass(frozen=True)
class Problem:
    """An entry that was not launched, and why."""

    entry: Path
    cause: str


@dataclass(frozen=True)
class _Entry(Generic[S]):
    """A file or folder in the inbox. Either `spec` or `fault` is set, and `files` are all the files that it reads."""

    path: Path
    spec: S | None = None
    fault: str | None = None
    inputs: Sequence[Path] = ()
    files: Sequence[Path] = ()

    @property
    def batch_id(self) -> str:
        """The batch ID made from the file's or folder's name."""
        name = self.path.name if self.path.is_dir() else self.path.stem
        return re.sub(r"[^\w.-]+", "-", name).strip("-_.")


@dataclass(frozen=True)
class Inbox(Generic[S]):
    """A folder whose entries become batches.

    `batch_of` builds the definition for an entry that is not a batch file, and `inputs` lists the paths that a
    definition reads. `batch_of` and `check` raise a BranchworkError for an entry that should not be launched. Only
    `check` may be slow.
    """

    batches: Batches[S]
    batch_of: Callable[[Path], S]
    inputs: Callable[[S], list[Path]]
    check: Callable[[S], None]

    @property
    def folder(self) -> Path:
        return inbox_folder(self.batches.tables, self.batches.pipeline)

    def look(
        self, memory: Memory, now: float, busy: Collection[str], succeeded: Callable[[str], bool]
    ) -> Iterator[Launch | Problem]:
        """Yield a launch or a problem for each entry that has changed and then stayed the same for a while.

        The entry's definition is stored, and `memory` is updated. An entry whose batch is `busy` waits. One that is
        touched without a change launches again unless its batch has `succeeded`.
        """
        entries, settle = self._entries(), AutomationSettings().settle_seconds
        for entry in entries:
            seen = memory.entries.setdefault(entry.path.name, EntryState())
            stamp = digest(entry.fault, [_stamp(file) for file in entry.files])
            if stamp != seen.stamp:
                seen.stamp, seen.since, seen.handled = stamp, now, False
                _problem_file(entry.path).unlink(missing_ok=True)
            elif not seen.handled and now - seen.since >= settle and entry.batch_id not in busy:
                seen.handled = True
                try:
                    yield from self._launch(entry, seen, succeeded)
                except Exception as error:  # One bad entry must not hold up the others.
                    cause = _cause(entry.path, error)
                    write_text(_problem_file(entry.path), cause + "\n")
                    yield Problem(entry.path, cause)
        for note in set(self.folder.glob(f"*{PROBLEM}")) - {_problem_file(entry.path) for entry in entries}:
            note.unlink(missing_ok=True)

    def problems(self) -> list[Problem]:
        """Return the entries that were refused and have not changed since."""
        return refused_entries(self.folder)

    def _launch(self, entry: _Entry[S], seen: EntryState, succeeded: Callable[[str], bool]) -> Iterator[Launch]:
        """Check an entry and store its definition, and yield a launch unless the same content has already succeeded."""
        if entry.spec is None:
            raise BranchworkError(entry.fault)
        batch_id = check_batch_id(entry.batch_id)
        self.check(entry.spec)
        data = [file for file in entry.files if not is_batch_file(file)]
        fingerprint = file_digest if sum(file.stat().st_size for file in data) <= HASH_LIMIT else _stamp
        content = digest(entry.spec.model_dump(mode="json"), [(str(file), fingerprint(file)) for file in data])
        if content != seen.content or not self.batches.current(batch_id) or not succeeded(batch_id):
            self.batches.save(batch_id, entry.spec, str(entry.path))
            seen.content, seen.launches = content, seen.launches + 1
            yield Launch(batch_id, f"{batch_id}:{seen.launches}:{content}")

    def _entries(self) -> list[_Entry[S]]:
        """List the folder's entries, leaving out those that a batch file there names as its input."""
        found = [self._read(path) for path in sorted(self.folder.iterdir()) if _is_entry(path)]
        batch_files = [entry for entry in found if is_batch_file(entry.path)]
        entries = [
            entry
            for entry in found
            if is_batch_file(entry.path) or not any(_is_named_by(file, entry.path) for file in batch_files)
        ]
        claims = Counter(entry.batch_id for entry in entries)
        return [_with_id_clash(entry) if entry.spec and claims[entry.batch_id] > 1 else entry for entry in entries]

    def _read(self, path: Path) -> _Entry[S]:
        """Read an inbox file or folder as a batch, or return an entry that says why it cannot be read."""
        try:
            spec = self.batches.read_file(path) if is_batch_file(path) else self.batch_of(path)
            inputs = self.inputs(spec)
            return _Entry(path, spec, inputs=inputs, files=_files({path.resolve(), *inputs}))
        except Exception as error:  # One bad entry must not hold up the others.
            return _Entry(path, fault=_cause(path, error), files=[path])


def inbox_folder(tables: Tables, pipeline: str) -> Path:
    """Return the folder of a pipeline's inbox, and create it if need be."""
    return tables.folder("inbox", pipeline)


def refused_entries(folder: Path) -> list[Problem]:
    """Return the entries of an inbox folder that were refused and have not changed since."""
    return [
        Problem(note.with_name(note.name.removesuffix(PROBLEM)), note.read_text(encoding="utf-8").strip())
        for note in sorted(folder.glob(f"*{PROBLEM}"))
    ]


def _files(roots: set[Path]) -> list[Path]:
    """List the files at or below these paths, leaving out hidden ones."""
    below = {path for root in roots for path in root.rglob("*") if not _is_hidden(path.relative_to(root))}
    return sorted(path for path in roots | below if path.is_file())


def _is_named_by(batch_file: _Entry[S], other: Path) -> bool:
    """Return whether a batch file names `other` as an input. An invalid batch file is searched as plain text."""
    if batch_file.spec:
        return any(path.is_relative_to(os.path.realpath(other)) for path in batch_file.inputs)
    try:
        text = read_text(batch_file.path, limit=SIZE_LIMIT)
    except BranchworkError:
        return False
    return bool(re.search(rf"(?<![\w.-]){re.escape(other.name)}(?![\w.:-])", text))


def _cause(entry: Path, error: Exception) -> str:
    """Describe an error in one sentence that names the entry."""
    cause = str(error) if isinstance(error, BranchworkError) else f"{error!r}."
    return (cause if str(entry) in cause else f"{entry}: {cause}").encode(errors="replace").decode()


def _is_entry(path: Path) -> bool:
    """Return whether a path could be an entry. Hidden files, partial downloads and our own notes are not."""
    return not path.name.startswith((".", "~")) and not path.name.lower().endswith((PROBLEM, *_UNFINISHED))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _with_id_clash(entry: _Entry[S]) -> _Entry[S]:
    """Refuse an entry because another would have the same batch ID."""
    fault = f"{entry.path} and another entry would both be the batch {entry.batch_id}; rename one."
    return replace(entry, spec=None, fault=fault)


def _problem_file(entry: Path) -> Path:
    """Return the path of the file that says why an entry was refused."""
    return entry.with_name(entry.name + PROBLEM)


def _stamp(file: Path) -> tuple[str, int, int] | None:
    """Return a file's path, size and time of last change, or None if it is gone."""
    try:
        status = file.stat()
    except OSError:  # It was there a moment ago.
        return None
    return str(file), status.st_size, status.st_ctime_ns
