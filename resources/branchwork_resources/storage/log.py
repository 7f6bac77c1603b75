"""The commit log of one Delta table: reading it, committing to it, and Delta Lake's compaction and vacuum."""

import json
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction
from pyarrow import fs

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import sync
from branchwork_resources.storage.delta import (
    FORMAT,
    PARQUET_END,
    PARTITION,
    S3,
    DataFile,
    Snapshot,
    explaining_errors,
    size_and_ending,
)

PROPERTIES = {
    # A new process reads the latest checkpoint and every commit after it.
    "delta.checkpointInterval": "25",
    # Statistics of columns would copy users' text into the log. Our keys are hashes, so they would skip no file.
    "delta.dataSkippingNumIndexedCols": "0",
}
COMPACTED_BYTES = 2**19  # Prompts repeat each other, so a file of this size can fill 20 MiB of memory.
_DELTAS_CHECKPOINT_INTERVAL = 100
_QUOTES_A_VALUE = r"minValues\":{\""
# Delta Lake's own retry would keep the files that the winner of a race has just added.
_ONE_TRY = CommitProperties(max_commit_retries=0)


class Log:
    """Keeps a table open, so that each call reads only the commits that are new. Threads may share it.

    A method that commits takes the snapshot on which it is based, and raises `CommitFailedError` if that is stale.
    """

    def __init__(self, uri: str) -> None:
        self.uri, self._lock = uri, threading.RLock()
        self._folder = None if uri.startswith(S3) else f"{uri}/_delta_log"
        self._table: DeltaTable | None = None
        self._snapshot: Snapshot | None = None
        self._stamp: tuple[int, ...] | None = None

    def latest(self) -> Snapshot | None:
        """Return the table as it is now, or None if it has not been created."""
        with self._lock, explaining_errors("read", self.uri):
            table = self._table = self._updated() or self._loaded()
            if table is None:
                self._snapshot = None
            elif self._snapshot is None or self._snapshot.version != table.version():
                self._snapshot, self._stamp = Snapshot(self.uri, table), self._stamp_of(table.version())
            return self._snapshot

    def create(self, schema: pl.Schema, format_version: int) -> None:
        """Create the table, unless another writer has."""
        with explaining_errors("write", self.uri):
            try:
                DeltaTable.create(
                    self.uri,
                    _delta_schema(schema, format_version),
                    "ignore",
                    partition_by=[PARTITION],
                    description=json.dumps({FORMAT: format_version}),
                    configuration=PROPERTIES,
                )
            except DeltaError:
                if not DeltaTable.is_deltatable(self.uri):
                    raise
            self._sync(0)

    def commit(self, base: Snapshot, added: Sequence[DataFile], removed: Sequence[DataFile]) -> None:
        """Add and remove these files in one commit."""
        now = int(1000 * time.time())
        removals = [RemoveAction(file.path, True, now, file.size, {PARTITION: file.batch_id}) for file in removed]
        with self._committing(base) as table:
            table.create_write_transaction(
                [*map(_addition, added), *removals], "append", base.schema, [PARTITION], commit_properties=_ONE_TRY
            )

    def add_columns(self, base: Snapshot, schema: pl.Schema) -> bool:
        """Record the columns and struct fields that the table lacks, and return whether there were any."""
        stored, declared = pl.Schema(base.schema), _delta_schema(schema, base.format_of_rows)
        types = pl.Schema(declared)
        if new := [field for field in declared.fields if not _covers(stored.get(field.name), types[field.name])]:
            with self._committing(base) as table:
                table.alter.add_columns(new, commit_properties=_ONE_TRY)
        return bool(new)

    def add_properties(self, base: Snapshot) -> bool:
        """Set those of `PROPERTIES` that a table of an earlier release lacks, and return whether there were any."""
        if missing := {name: value for name, value in PROPERTIES.items() if name not in base.properties}:
            with self._committing(base) as table:
                table.alter.set_table_properties(missing, commit_properties=_ONE_TRY)
        return bool(missing)

    def require_format(self, base: Snapshot, format_version: int) -> None:
        """Record that only a release which reads this format may open the table."""
        with self._committing(base) as table:
            table.alter.set_table_description(json.dumps({FORMAT: format_version}), commit_properties=_ONE_TRY)

    def commit_migration(self, base: Snapshot, files: Sequence[DataFile], schema: pl.Schema, version: int) -> None:
        """Make these the table's only files, with this schema and format version."""
        with self._committing(base) as table:
            columns = _delta_schema(schema, version)
            table.create_write_transaction(
                [*map(_addition, files)], "overwrite", columns, [PARTITION], commit_properties=_ONE_TRY
            )

    def compact(self, batch_id: str) -> None:
        """Join a batch's small files into larger ones, in any order."""
        with self._committing() as table:
            only = [(PARTITION, "=", batch_id)]
            table.optimize.compact(only, COMPACTED_BYTES, max_concurrent_tasks=1, commit_properties=_ONE_TRY)
            if self._folder:
                folder = Path(self.uri, f"{PARTITION}={batch_id}")
                sync(*folder.glob("part-*"), folder)  # Delta Lake names its files so, and does not sync them.

    def vacuum(self) -> None:
        """Delete the files that left the table over a week ago, and those as old that a killed writer never committed.

        The week is Delta Lake's `delta.deletedFileRetentionDuration`. It lets readers of an earlier snapshot finish.
        """
        with self._committing() as table:
            table.vacuum(dry_run=False, full=True)

    def erase(self, batch_id: str) -> None:
        """Delete every file of a batch that has no rows left, and the files of the log that quote its rows."""
        with self._committing() as table:
            assert self._snapshot
            files, root = self._snapshot.filesystem, self.uri.removeprefix(S3)
            with suppress(FileNotFoundError):
                files.delete_dir(f"{root}/{PARTITION}={batch_id}")
            paths = sorted(info.path for info in files.get_file_info(fs.FileSelector(f"{root}/_delta_log")))
            if quoting := [path for path in paths if _quotes_rows(files, path, batch_id)]:
                table.create_checkpoint()
                if self._folder:
                    sync(*Path(self._folder).glob("*checkpoint*"), Path(self._folder))
                # Delta Lake allows no gap between commits, so those before a quoting one go too.
                last = max((path for path in quoting if path.endswith(".json")), default="")
                for path in sorted({*quoting, *(path for path in paths if path <= last)}):
                    files.delete_file(path)
                self._table = None

    @contextmanager
    def _committing(self, base: Snapshot | None = None) -> Iterator[DeltaTable]:
        """Yield the open table for one commit, which is then flushed. Refuse if the table has moved past `base`."""
        with self._lock:
            latest = self.latest()
            if latest is None or self._table is None or (base and base.version != latest.version):
                raise CommitFailedError("Another writer changed the table first.")
            with explaining_errors("write", self.uri):
                yield self._table
                self._sync(latest.version + 1)

    def _sync(self, first: int) -> None:
        """Flush the commits from this version on to the disk, so that they would survive a power cut."""
        if self._folder and (commits := self._commits_from(first)):
            sync(*(Path(self._folder, name) for name in commits), Path(self._folder))

    def _updated(self) -> DeltaTable | None:
        """Bring the open table up to date. Return None if it must be loaded again, as when someone has replaced it."""
        if self._table is None or self._snapshot is None or self._stamp != self._stamp_of(self._snapshot.version):
            return None
        if self._folder:
            if not (new := self._commits_from(self._snapshot.version + 1)):
                return self._table
            _check_commits(self._folder, new, thorough=False)
        try:
            self._table.update_incremental()
        except DeltaError:
            return None
        return self._table

    def _loaded(self) -> DeltaTable | None:
        """Load the table from scratch, or return None if it does not exist."""
        self._snapshot = None
        _check_log(self._folder, thorough=False)
        try:
            return DeltaTable(self.uri)
        except TableNotFoundError:
            return None
        except DeltaError:
            _check_log(self._folder, thorough=True)
            raise

    def _commits_from(self, version: int) -> list[str]:
        """Return the file names of the commits from this version on."""
        names: list[str] = []
        while self._stamp_of(version + len(names)):
            names.append(f"{version + len(names):020}.json")
        return names

    def _stamp_of(self, version: int) -> tuple[int, ...] | None:
        """Return the inode, size and time of a commit's file, or None if it is missing or the table is in a bucket."""
        with suppress(FileNotFoundError):
            if self._folder:
                found = Path(self._folder, f"{version:020}.json").stat()
                return found.st_ino, found.st_size, found.st_mtime_ns
        return None


open_log = lru_cache(maxsize=64)(Log)
"""Return this process's `Log` of the table at an address."""


def _addition(file: DataFile) -> AddAction:
    """Return the Delta log action that adds a data file to the table."""
    statistics = json.dumps({"numRecords": file.rows})
    return AddAction(file.path, file.size, {PARTITION: file.batch_id}, file.written_at, True, statistics)


def _delta_schema(schema: pl.Schema, format_version: int) -> Schema:
    """Convert a Polars schema to Delta Lake's, with the format version in the partition column's metadata."""
    columns = schema.to_frame().to_arrow().schema
    return Schema.from_arrow(columns.set(0, columns.field(PARTITION).with_metadata({FORMAT: str(format_version)})))


def _covers(stored: object, declared: object) -> bool:
    """Return whether a stored type has every struct field of a declared one."""
    if isinstance(stored, pl.List) and isinstance(declared, pl.List):
        return _covers(stored.inner, declared.inner)
    if isinstance(stored, pl.Struct) and isinstance(declared, pl.Struct):
        return all(_covers(stored.to_schema().get(name), inner) for name, inner in declared)
    return stored == declared


def _quotes_rows(files: fs.FileSystem, path: str, batch_id: str) -> bool:
    """Return whether a file of the log has statistics of a batch's columns, such as release 0.1.0 wrote."""
    if not path.endswith((".json", ".parquet")):
        return False
    with files.open_input_file(path) as file:
        if path.endswith(".json"):
            actions = file.read().decode().splitlines()
        else:
            added = pq.ParquetFile(file).read(["add.path", "add.stats"]).to_pylist()
            actions = [json.dumps(action) for action in added]
    return any(f"{PARTITION}={batch_id}/" in action and _QUOTES_A_VALUE in action for action in actions)


def _check_log(folder: str | None, *, thorough: bool) -> None:
    """Raise an error that names any file of the log that is cut short, since Delta Lake's own errors do not."""
    if folder is None or not Path(folder).is_dir():
        return
    commits = sorted(name for name in os.listdir(folder) if name.endswith(".json"))  # noqa: PTH208
    _check_commits(folder, commits[-_DELTAS_CHECKPOINT_INTERVAL:], thorough=thorough)
    for checkpoint in Path(folder).glob("*.parquet") if thorough else ():
        if size_and_ending(str(checkpoint), 4)[1] != PARQUET_END:
            raise BranchworkError(
                f"The file {checkpoint} is cut short; restore it from a backup, or delete it and _last_checkpoint."
            )


def _check_commits(folder: str, names: Sequence[str], *, thorough: bool) -> None:
    """Refuse a commit that is empty or cut between two lines, which Delta Lake would take for a whole one."""
    for name in names:
        if size_and_ending(f"{folder}/{name}", 1)[1] != b"}" or (thorough and not _is_json_lines(Path(folder, name))):
            remedy = ", or delete it to undo the table's last write" if name == names[-1] else ""
            raise BranchworkError(f"The file {folder}/{name} is cut short; restore it from a backup{remedy}.")


def _is_json_lines(path: Path) -> bool:
    try:
        return all(map(json.loads, path.read_bytes().splitlines()))
    except ValueError:
        return False
