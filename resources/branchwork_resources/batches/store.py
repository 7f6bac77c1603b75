"""Storing the definitions of a pipeline's batches, with every earlier version, in a Delta table."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple

import polars as pl
from filelock import FileLock, Timeout

from branchwork_resources.batches.files import SUFFIXES, S, is_batch_file, parse_spec, read_spec
from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import write_text
from branchwork_resources.phrases import counted, nearest
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Table, Tables

_UNKNOWN = "release 0.1.1, from an unknown file"
_COLUMNS = {
    "version": pl.Int64,
    "edition": pl.Int64,
    "definition": pl.String,
    "origin": pl.String,
    "saved_at": pl.String,
    "model": pl.String,
    "revision": pl.String,
    "prompt_version": pl.String,
    "unfinished": pl.Boolean,
}


@dataclass(frozen=True)
class Version:
    """One version of a batch's definition.

    `definition` is the JSON of the keys that were given, or None where the batch was deleted. Versions that share their
    finished work have the same `edition`, which is the number of the first of them. `model`, `revision` and
    `prompt_version` say what wrote that work. A replacement or a restore is `unfinished` until its run has ended, so
    that giving the same command again completes it.
    """

    version: int
    edition: int
    definition: str | None
    origin: str
    saved_at: str
    model: str | None = None
    revision: str | None = None
    prompt_version: str | None = None
    unfinished: bool | None = None


class BatchBusyError(BranchworkError):
    """Another process is working on the batch."""


class Loss(NamedTuple):
    """The number of finished worlds that a change would discard, and whether all the worlds must be written again."""

    worlds: int = 0
    new_edition: bool = False


class Batches(Generic[S]):
    """The stored batch definitions of one pipeline. Each pipeline's subclass sets the four class attributes."""

    pipeline: ClassVar[str]
    spec: type[S]
    built_in: ClassVar[Path]
    """A folder of batch files that ship with the pipeline."""
    first_table: ClassVar[Table]
    """The first table that a run of the pipeline fills."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.table, self.output = tables, tables[self.declaration()], tables[self.first_table]
        self._adopt_batch_files()

    @classmethod
    def declaration(cls) -> Table:
        """Return the declaration of the table that holds this pipeline's definitions."""
        return Table(f"{cls.pipeline}/definitions", _COLUMNS)

    def ids(self) -> list[str]:
        """Return the IDs of the batches that exist and have not been deleted."""
        return list(self.listing())

    def listing(self) -> dict[str, Version | None]:
        """Return the current version of each batch that has not been deleted, by its ID.

        The version is None for a batch that release 0.1.1 ran from a file outside this home.
        """
        stored = {row.pop("batch_id"): Version(**row) for row in self.table.scan().sort("version").collect().to_dicts()}
        latest: dict[str, Version | None] = {**dict.fromkeys(self.output.batches()), **stored}
        return {key: version for key, version in sorted(latest.items()) if not version or version.definition}

    def require(self, batch_id: str) -> str:
        """Return the ID if the batch is stored or built in, and otherwise raise an error that suggests a fix.

        Without this check, a mistyped ID would start hours of work with the default definition.
        """
        if self.current(batch_id) or batch_id in (known := [*self.ids(), *self.built_in_ids()]):
            return batch_id
        self.check_not_a_file(batch_id)
        if self.history(batch_id):
            advice = f"it was deleted, and `branchwork batch restore {batch_id}` brings it back."
        elif meant := nearest(batch_id, known):
            advice = f"did you mean {meant}?"
        else:
            advice = "give a batch file, or an ID from `branchwork batch list`."
        raise BranchworkError(f"There is no batch {batch_id}; {advice}")

    def check_not_a_file(self, batch_id: str) -> None:
        """Raise an error if no batch has this ID but a file such as `ID.yaml` exists, which the user probably meant."""
        for name in (batch_id + suffix for suffix in SUFFIXES):
            if Path(name).is_file() and not self.current(batch_id):
                raise BranchworkError(f"There is no batch {batch_id} yet; give its file, {name}.")

    def history(self, batch_id: str) -> list[Version]:
        """Return every version of a batch, oldest first."""
        return sorted((Version(**row) for row in self.table.rows(batch_id, list(_COLUMNS))), key=lambda v: v.version)

    def current(self, batch_id: str) -> Version | None:
        """Return the latest version of a batch, or None if it was never stored or has been deleted."""
        return next((version for version in self.history(batch_id)[-1:] if version.definition), None)

    def load(self, batch_id: str) -> S:
        """Return a batch's stored definition, or else the built-in one of that name, or else the defaults."""
        if version := self.current(batch_id):
            return self.parse(batch_id, version)
        file = self.built_in / f"{batch_id}.yaml"
        return read_spec(self.spec, file) if file.exists() else self.spec()

    def parse(self, batch_id: str, version: Version) -> S:
        """Return the validated definition that a stored version holds."""
        data = json.loads(version.definition or "{}")
        return parse_spec(self.spec, data, source=f"The batch {batch_id}", folder=self.built_in)

    def stored(self, batch_id: str) -> Version:
        """Return the current version of a batch, or raise an error if it has none."""
        if version := self.current(batch_id):
            return version
        self.require(batch_id)
        raise BranchworkError(f"The tables in {self.tables.root} have no batch {batch_id} yet; run it first.")

    @contextmanager
    def working_on(self, batch_id: str, *, wait: bool = True) -> Iterator[None]:
        """Hold a batch's lock during the block. If another process has it, wait, or with `wait=False` raise an error.

        The operating system releases the lock if this process dies.
        """
        path = self.tables.folder("locks") / f"work.{self.pipeline}.{check_batch_id(batch_id)}.lock"
        lock = FileLock(path, is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait:
                raise BatchBusyError(f"Another command or run is at work on {batch_id}; wait for it.") from None
            log.warning("Waiting for another command or run that is at work on %s.", batch_id)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def register(self, batch: str, *, replace: bool = False, mix: bool = False, **overrides: Any) -> str:
        """Store the definition of a batch that is given by ID or by file, with any overrides, and return its ID."""
        batch_id, spec, origin = self.read(batch, **overrides)
        self.save(batch_id, spec, origin, replace=replace, mix=mix)
        return batch_id

    def read(self, batch: str, **overrides: Any) -> tuple[str, S, str]:
        """Return the ID, definition and origin of a batch given by ID or by file, with the overrides that are set."""
        changes, given = {key: value for key, value in overrides.items() if value is not None}, Path(batch)
        if is_batch_file(given):
            spec = self.changed(batch, changes, self.read_file(given))
            return check_batch_id(given.stem), self.completed(spec), str(given.resolve())
        return batch, self.completed(self.changed(batch if changes else self.require(batch), changes)), "a command"

    def read_file(self, path: Path) -> S:
        """Read a batch file, and refuse one that sets no key."""
        spec = read_spec(self.spec, path)
        if not spec.model_fields_set:
            raise BranchworkError(f"{path} is empty; give it a line such as `seed: 1`.")
        return spec

    def changed(self, batch_id: str, changes: Mapping[str, Any], spec: S | None = None) -> S:
        """Return a definition, by default the batch's own, with these keys changed."""
        spec = spec or self.load(batch_id)
        if not changes:
            return spec
        return parse_spec(self.spec, {**spec.model_dump(mode="json", exclude_unset=True), **changes}, source=batch_id)

    def save(
        self, batch_id: str, spec: S, origin: str = "a program", *, replace: bool = False, mix: bool = False
    ) -> Version:
        """Store a definition as the batch's current version, and return that version.

        A change that would discard finished worlds is refused unless `replace` is set. If the change discards none,
        `replace` has all the worlds written again. With `mix`, a change of writer discards none.
        """
        spec = self.completed(spec)
        with self._lock(batch_id):
            history, current, definition = self.history(batch_id), self.current(batch_id), self._json(spec)
            loss = self.loss(batch_id, current, spec, mix) if current or not history else Loss()
            if loss.worlds and not replace:
                raise BranchworkError(_refusal(batch_id, loss, known=bool(current)))
            if current and current.unfinished and not _is_restored(current) and current.definition == definition:
                return current
            anew = loss.new_edition or (replace and not loss.worlds)
            if current and not anew and current.definition == definition:
                return current
            if not history and anew and batch_id in self.output.batches():
                history = self._adopt(batch_id, self.spec(), _UNKNOWN)
            return self._append(
                batch_id, history, definition, origin, None if anew else current, unfinished=replace or None
            )

    def restore(self, batch_id: str, number: int | None = None) -> Version:
        """Make an earlier version current again, by default the one before the latest, and return the new version.

        If an earlier call was interrupted, the version that it added is returned.
        """
        with self._lock(batch_id):
            history = self.history(batch_id)
            for last in history[-1:]:
                if last.unfinished and _is_restored(last) and (number is None or last.origin == f"version {number}"):
                    return last
            wanted = [v for v in history if v.definition and v.version == (number or len(history) - 1)]
            if not wanted:
                which = f"version {number}" if number else "earlier version"
                raise BranchworkError(
                    f"{batch_id} has no {which} to restore; see `branchwork batch history {batch_id}`."
                )
            [old] = wanted
            return self._append(batch_id, history, old.definition, f"version {old.version}", old, unfinished=True)

    def finish(self, batch_id: str) -> None:
        """Record that a replacement or a restore has been carried out."""
        with self._lock(batch_id):
            if (version := self.current(batch_id)) and version.unfinished:
                self.table.upsert(batch_id, [asdict(replace(version, unfinished=None))], key="version")

    def delete(self, batch_id: str) -> None:
        """Record that the batch is deleted. Its earlier versions stay, so that it can be restored."""
        with self._lock(batch_id):
            history = self.history(batch_id) or self._adopt(batch_id, self.spec(), _UNKNOWN)
            if history[-1].definition:
                self._append(batch_id, history, None, "deleted")

    def forget(self, batch_id: str) -> None:
        """Erase every version of a batch's definition."""
        self._old_file(batch_id).unlink(missing_ok=True)
        self.table.erase(batch_id)

    def record_writer(
        self, batch_id: str, version: Version, model: str | None, revision: str | None, prompts: str
    ) -> None:
        """Record which model, revision and version of the prompts wrote a batch's worlds."""
        written = replace(version, model=model, revision=revision, prompt_version=prompts)
        if written != version:
            self.table.upsert(batch_id, [asdict(written)], key="version")

    def completed(self, spec: S) -> S:
        """Return the definition with values for the keys whose defaults depend on stored data."""
        return spec

    def loss(self, batch_id: str, current: Version | None, spec: S, mix: bool) -> Loss:
        """Return how much finished work a change to `spec` would discard.

        With no `current` version, the batch may still have work from release 0.1.1.
        """
        return Loss()

    def adopted(self, batch_id: str, spec: S) -> tuple[S, dict[str, Any]]:
        """Return the definition to store for a batch from release 0.1.1, and what is known about its writer."""
        return spec, {}

    def built_in_ids(self) -> list[str]:
        """Return the IDs of the batches that ship with the pipeline."""
        return [path.stem for path in self.built_in.glob("*.yaml")]

    def _adopt_batch_files(self) -> None:
        """Store the definitions that release 0.1.1 kept as files. This migration runs once in each home."""
        done = (
            self.tables.home / "migrations" / f"{self.pipeline}-definitions-{digest(self.tables.settings.tables_uri)}"
        )
        if done.exists():
            return
        run = set(self.output.batches())
        files = {path.stem: path for path in self.built_in.glob("*.yaml") if path.stem in run}
        files |= {path.stem: path for path in self._old_file("any").parent.glob("[!.]*.yaml")}
        for batch_id, file in files.items():
            with self._lock(batch_id):
                try:
                    if not self.history(batch_id):
                        self._adopt(batch_id, read_spec(self.spec, file), str(file))
                except BranchworkError as error:
                    log.warning("%s Give the file to `branchwork run` once it is corrected.", error)
        if run or files:
            write_text(done, "1\n")

    def _adopt(self, batch_id: str, spec: S, origin: str) -> list[Version]:
        """Store the first version of a batch from release 0.1.1, and return its history."""
        spec, writer = self.adopted(batch_id, spec)
        return [self._append(batch_id, [], self._json(spec), origin, **writer)]

    def _append(
        self,
        batch_id: str,
        history: Sequence[Version],
        definition: str | None,
        origin: str,
        like: Version | None = None,
        unfinished: bool | None = None,
        **writer: Any,
    ) -> Version:
        """Add a version to a batch's history. It has the edition and writer of `like`, or else begins an edition."""
        number, now = len(history) + 1, datetime.now(UTC).isoformat(timespec="seconds")
        version = Version(number, number, definition, origin.encode(errors="replace").decode(), now, **writer)
        if like:
            version = replace(like, version=number, definition=definition, origin=version.origin, saved_at=now)
        version = replace(version, unfinished=unfinished)
        self.table.upsert(batch_id, [asdict(version)], key="version")
        return version

    def _json(self, spec: S) -> str:
        """Serialise the keys that were given. Paths of built-in files become relative, since installations differ."""
        text = json.dumps(spec.model_dump(mode="json", exclude_unset=True))
        return text.replace(json.dumps(f"{self.built_in.resolve()}/")[:-1], '"')

    def _old_file(self, batch_id: str) -> Path:
        """Return the path at which release 0.1.1 kept a batch's definition."""
        return self.tables.home / "batches" / self.pipeline / f"{check_batch_id(batch_id)}.yaml"

    def _lock(self, batch_id: str) -> FileLock:
        """Return the file lock for one batch's definition."""
        path = self.tables.folder("locks") / f"batch.{self.pipeline}.{check_batch_id(batch_id)}.lock"
        return FileLock(path, is_singleton=True)


def _is_restored(version: Version) -> bool:
    """Return whether this version of a batch's definition was made by restoring an earlier one."""
    return bool(re.fullmatch(r"version \d+", version.origin))


def _refusal(batch_id: str, loss: Loss, known: bool) -> str:
    """Return the message that refuses a change because it would discard finished worlds."""
    cost = f"would {'replace' if loss.new_edition else 'drop'} {counted(loss.worlds, 'finished world')} of {batch_id}"
    if not known:
        return f"This {cost}, which release 0.1.1 wrote from another definition; give its file, or use --replace."
    return f"This change {cost}; give the new batch another name, or use `branchwork run` with --replace."
