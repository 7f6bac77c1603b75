"""A pipeline's inbox: a folder in which each new or changed entry becomes a batch, once."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic

from pydantic import BaseModel

from branchwork_resources.batches.files import SIZE_LIMIT, SUFFIXES, S
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.batches.store import Batches
from branchwork_resources.digest import digest, file_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text, write_text
from branchwork_resources.orchestration.settings import AutomationSettings

PROBLEM = ".problem.txt"
HASH_LIMIT = 2**30
"""Dagster gives a sensor a minute, so more data than this is compared by its files' sizes and times."""
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".swp", "~")


class Seen(BaseModel):
    """`stamp` covers the sizes and times of an entry's files, and `content` their bytes at its latest launch."""

    stamp: str = ""
    since: float = 0
    handled: bool = False
    content: str = ""
    launches: int = 0


class Memory(BaseModel):
    format_version: int = 1
    entries: dict[str, Seen] = {}


@dataclass(frozen=True)
class Launch:
    batch_id: str
    key: str


@dataclass(frozen=True)
class Problem:
    entry: Path
    cause: str


@dataclass(frozen=True)
class _Dropped(Generic[S]):
    """An entry of the inbox. Either `spec` or `fault` is set, and `files` are those that it is made of."""

    path: Path
    spec: S | None = None
    fault: str | None = None
    inputs: Sequence[Path] = ()
    files: Sequence[Path] = ()

    @property
    def batch_id(self) -> str:
        name = self.path.name if self.path.is_dir() else self.path.stem
        return re.sub(r"[^\w.-]+", "-", name).strip("-_.")


@dataclass(frozen=True)
class Inbox(Generic[S]):
    """`batch_of` gives the batch for an entry that is no batch file, and `inputs` the paths that a batch reads.

    `batch_of` and `check` raise a BranchworkError for what should not be launched. Only `check` may be slow.
    """

    batches: Batches[S]
    batch_of: Callable[[Path], S]
    inputs: Callable[[S], list[Path]]
    check: Callable[[S], None]

    @property
    def folder(self) -> Path:
        return self.batches.tables.folder("inbox", self.batches.pipeline)

    def look(
        self, memory: Memory, now: float, busy: Collection[str], succeeded: Callable[[str], bool]
    ) -> Iterator[Launch | Problem]:
        """Store and yield what has changed and then lain still, and update `memory`.

        A `busy` batch waits. An entry that is dropped again as it was launches unless its batch has `succeeded`.
        """
        entries, settle = self._entries(), AutomationSettings().settle_seconds
        for entry in entries:
            seen = memory.entries.setdefault(entry.path.name, Seen())
            stamp = digest(entry.fault, [_stamp(file) for file in entry.files])
            if stamp != seen.stamp:
                seen.stamp, seen.since, seen.handled = stamp, now, False
                _note(entry.path).unlink(missing_ok=True)
            elif not seen.handled and now - seen.since >= settle and entry.batch_id not in busy:
                seen.handled = True
                try:
                    yield from self._take(entry, seen, succeeded)
                except Exception as error:  # One bad entry must not hold up the others.
                    cause = _cause(entry.path, error)
                    write_text(_note(entry.path), cause + "\n")
                    yield Problem(entry.path, cause)
        for note in set(self.folder.glob(f"*{PROBLEM}")) - {_note(entry.path) for entry in entries}:
            note.unlink(missing_ok=True)

    def problems(self) -> list[Problem]:
        """The entries that were turned away and have not changed since."""
        return [
            Problem(note.with_name(note.name.removesuffix(PROBLEM)), note.read_text(encoding="utf-8").strip())
            for note in sorted(self.folder.glob(f"*{PROBLEM}"))
        ]

    def _take(self, entry: _Dropped[S], seen: Seen, succeeded: Callable[[str], bool]) -> Iterator[Launch]:
        if entry.spec is None:
            raise BranchworkError(entry.fault)
        batch_id = check_batch_id(entry.batch_id)
        self.check(entry.spec)
        data = [file for file in entry.files if not _is_batch_file(file)]
        mark = file_digest if sum(file.stat().st_size for file in data) <= HASH_LIMIT else _stamp
        content = digest(entry.spec.model_dump(mode="json"), [(str(file), mark(file)) for file in data])
        if content != seen.content or not self.batches.current(batch_id) or not succeeded(batch_id):
            self.batches.save(batch_id, entry.spec, str(entry.path))
            seen.content, seen.launches = content, seen.launches + 1
            yield Launch(batch_id, f"{batch_id}:{seen.launches}:{content}")

    def _entries(self) -> list[_Dropped[S]]:
        """What lies in the folder, less the files and folders that a batch file there names as its input."""
        found = [self._read(path) for path in sorted(self.folder.iterdir()) if _counts(path)]
        batch_files = [entry for entry in found if _is_batch_file(entry.path)]
        entries = [
            entry
            for entry in found
            if _is_batch_file(entry.path) or not any(_names(file, entry.path) for file in batch_files)
        ]
        claims = Counter(entry.batch_id for entry in entries)
        return [_clash(entry) if entry.spec and claims[entry.batch_id] > 1 else entry for entry in entries]

    def _read(self, path: Path) -> _Dropped[S]:
        try:
            spec = self.batches.read_file(path) if _is_batch_file(path) else self.batch_of(path)
            inputs = self.inputs(spec)
            return _Dropped(path, spec, inputs=inputs, files=_files({path.resolve(), *inputs}))
        except Exception as error:  # One bad entry must not hold up the others.
            return _Dropped(path, fault=_cause(path, error), files=[path])


def _files(roots: set[Path]) -> list[Path]:
    below = {path for root in roots for path in root.rglob("*") if not _is_hidden(path.relative_to(root))}
    return sorted(path for path in roots | below if path.is_file())


def _names(batch_file: _Dropped[S], other: Path) -> bool:
    """A batch file with a fault still holds back whatever its text mentions."""
    if batch_file.spec:
        return any(path.is_relative_to(os.path.realpath(other)) for path in batch_file.inputs)
    try:
        text = read_text(batch_file.path, limit=SIZE_LIMIT)
    except BranchworkError:
        return False
    return bool(re.search(rf"(?<![\w.-]){re.escape(other.name)}(?![\w.:-])", text))


def _cause(entry: Path, error: Exception) -> str:
    cause = str(error) if isinstance(error, BranchworkError) else f"{error!r}."
    return (cause if str(entry) in cause else f"{entry}: {cause}").encode(errors="replace").decode()


def _counts(path: Path) -> bool:
    return not path.name.startswith((".", "~")) and not path.name.lower().endswith((PROBLEM, *_UNFINISHED))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _is_batch_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _clash(entry: _Dropped[S]) -> _Dropped[S]:
    fault = f"{entry.path} and another entry would both be the batch {entry.batch_id}; rename one."
    return replace(entry, spec=None, fault=fault)


def _note(entry: Path) -> Path:
    return entry.with_name(entry.name + PROBLEM)


def _stamp(file: Path) -> tuple[str, int, int] | None:
    try:
        status = file.stat()
    except OSError:  # It was there a moment ago.
        return None
    return str(file), status.st_size, status.st_ctime_ns
