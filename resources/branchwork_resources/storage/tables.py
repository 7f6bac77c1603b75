"""The Delta tables in which the pipelines store their rows. Every table is partitioned by batch."""

import re
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import polars as pl
from deltalake.exceptions import CommitFailedError
from filelock import FileLock
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from branchwork_resources.batches.ids import check_batch_id
from branchwork_resources.clients import Client
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import explaining_full_disk
from branchwork_resources.progress import log
from branchwork_resources.storage.changes import Change, NewRows, encode
from branchwork_resources.storage.delta import PARTITION, S3, DataFile, Snapshot
from branchwork_resources.storage.log import open_log
from branchwork_resources.storage.parquet import conformed, frames

Row = dict[str, Any]
Rows = Iterable[Row | pl.DataFrame] | pl.DataFrame
Key = str | Sequence[str]

SMALL_BYTES, SMALL_FILES = 2**17, 32
"""A batch is compacted once this many files in a row have been smaller than this."""
_DAY = 24 * 3600

# Writers that share a home take turns with a lock. Those that share only the tables try again when they lose a race.
_retried = retry(
    retry=retry_if_exception_type(CommitFailedError),
    stop=stop_after_attempt(16),
    wait=wait_random_exponential(0.1, 5),
    reraise=True,
)


@dataclass(frozen=True)
class Table:
    """A table's name and columns. `batch_id` is implied.

    A new column or struct field needs only to be declared, and reads as null in older rows. Any other change needs the
    next `format_version` and, in `migrations` under that number, a function from some rows of the format before to
    those rows in this one. The first use of an older table migrates it.
    """

    name: str
    columns: Mapping[str, Any]
    format_version: int = 1
    migrations: Mapping[int, Callable[[pl.DataFrame], pl.DataFrame]] = field(default_factory=dict)
    grouped: bool = False
    """Whether rows are made in groups that may span files. If one file is damaged, the whole batch is then remade."""

    @property
    def schema(self) -> pl.Schema:
        """The names and types of the table's columns, with the batch column first."""
        return pl.Schema({PARTITION: pl.String, **self.columns})


class Tables(Client):
    """The Delta tables, and the home folder that holds the files which go with them.

    `tables[SCORES]` reads and writes the table that `SCORES` declares.
    """

    def __getitem__(self, table: Table) -> "StoredTable":
        """Return the object that reads and writes a declared table's rows."""
        return StoredTable(self, table)

    @property
    def home(self) -> Path:
        """The folder under which Branchwork keeps its data."""
        return self.settings.home

    def folder(self, *parts: str) -> Path:
        """Return a folder under the home, and create it if need be."""
        return self.settings.folder(*parts)

    @property
    def root(self) -> str:
        """The folder or the S3 address under which the tables are."""
        root = self.settings.tables_uri or str(self.home / "tables")
        if root.startswith(S3):
            return root.rstrip("/")
        if "://" in root:
            raise BranchworkError("BRANCHWORK_TABLES_URI must be a folder or an address such as s3://bucket/tables.")
        folder = Path(root).expanduser().resolve()
        if escape := re.search(r"%[0-9A-Fa-f]{2}", str(folder)):
            raise BranchworkError(
                f"Delta Lake cannot keep tables in {folder}, since it misreads the {escape[0]} in that path; "
                "rename the folder, or set BRANCHWORK_TABLES_URI to another."
            )
        return str(folder)


class StoredTable:
    """Reads and writes the rows of one table."""

    def __init__(self, tables: Tables, table: Table) -> None:
        self.tables, self.uri = tables, f"{tables.root}/{table.name}"
        self.name, self.columns, self.schema = table.name, table.columns, table.schema
        self.format_version, self.migrations, self.grouped = table.format_version, table.migrations, table.grouped
        self._log = open_log(self.uri)

    def replace(self, batch_id: str, rows: Rows, key: Key = ()) -> int:
        """Make these the batch's only rows, in one commit or none, and return how many there are.

        A producer that fails leaves the old rows in place. Without a `key` the rows keep their order. With one they do
        not, and only the files that hold a changed row are rewritten.
        """
        return self._write(batch_id, rows, key, None)

    def upsert(self, batch_id: str, rows: Rows, key: Key, remove: Collection[Any] = ()) -> int:
        """Put these rows in place of all that share their keys, and drop the other keys in `remove`. See `replace`.

        `remove` is read after `rows`, so their producer may fill it. A key of several columns is a tuple. Rows with new
        keys only add a file, so several processes can add to one batch, a few rows at a time.
        """
        return self._write(batch_id, rows, key, remove)

    def erase(self, batch_id: str) -> None:
        """Drop the batch's rows, and delete every copy of them from the table's folder, earlier versions included."""
        if self._open():
            with self._lock():
                self.replace(batch_id, [])
                self._log.erase(batch_id)

    def discard_damaged(self, batch_id: str) -> list[str]:
        """Take the batch's cut or missing files out of the table, so that a run can remake them. Return their paths."""
        table = self._open()
        damaged = [file for file in table.files([batch_id]) if not table.is_whole(file)] if table else []
        if damaged:
            self._commit(batch_id, lambda _, files: Change([f for f in files if self.grouped or f in damaged], []))
        return [f"{self.uri}/{file.path}" for file in damaged]

    def damaged(self) -> list[str]:
        """Return the batches that have a cut or missing file and so cannot be read."""
        table, files = self._files(None)
        return sorted({file.batch_id for file in files if table and not table.is_whole(file)})

    def scan(self, batches: str | Sequence[str] | None = None) -> pl.LazyFrame:
        """Return the rows of one batch, several, or all. A table that was never written is empty.

        Only the files of the batches named here are opened, which a later filter on `batch_id` does not achieve.
        """
        table, files = self._files(batches)
        if table is None or not files:
            return pl.LazyFrame(schema=self.schema)
        batch_of = {table.address(file): file.batch_id for file in files}
        is_one_batch = files[0].batch_id == files[-1].batch_id
        rows = pl.scan_parquet(
            list(batch_of),
            schema=dict(self.columns),
            glob=False,
            hive_partitioning=False,  # It would take a folder of the user's, such as `a=b`, for a column.
            include_file_paths=None if is_one_batch else PARTITION,
            missing_columns="insert",
            extra_columns="ignore",
            cast_options=pl.ScanCastOptions(missing_struct_fields="insert", extra_struct_fields="ignore"),
        )
        batch = pl.lit(files[0].batch_id) if is_one_batch else pl.col(PARTITION).replace_strict(batch_of)
        return rows.with_columns(batch.alias(PARTITION)).select(self.schema.names())

    def rows(
        self,
        batch_id: str,
        columns: Sequence[str] | None = None,
        where: tuple[str, Collection[Any]] | None = None,
        skip: Collection[str] = (),
    ) -> Iterator[Row]:
        """Stream a batch's rows in bounded memory.

        `where` names a column and the values that it may have. `skip` names files, from `paths`, to leave out.
        """
        table, files = self._files(batch_id)
        if table is None:
            return
        files = [file for file in files if file.path not in skip]
        names = list(columns or self.schema.names())
        read = [name for name in [*names, *(where or ())[:1]] if name != PARTITION] or list(self.columns)[:1]
        schema = pl.Schema({name: self.columns[name] for name in read})
        wanted = pl.lit(True)
        if where:
            wanted = pl.col(where[0]).is_in(pl.Series(list(where[1]), dtype=schema[where[0]]).implode())
            only = pl.Schema({where[0]: schema[where[0]]})
            files = [file for file in files if any(chunk.filter(wanted).height for chunk in table.read(file, only))]
        for file in files:
            for chunk in table.read(file, schema):
                # The batch's ID is in the name of the folder, and not in the files.
                yield from chunk.filter(wanted).with_columns(batch_id=pl.lit(batch_id)).select(names).to_dicts()

    def paths(self, batch_id: str) -> list[str]:
        """Return the paths of the batch's files. The rows at a path never change."""
        return [file.path for file in self._files(batch_id)[1]]

    def count(self, batch_id: str) -> int:
        """Return the number of rows that a batch has. This reads only the log."""
        return sum(file.rows for file in self._files(batch_id)[1])

    def batches(self) -> list[str]:
        """Return the batches that have rows, in order."""
        return list(dict.fromkeys(file.batch_id for file in self._files(None)[1]))

    def fingerprints(self, batches: str | Sequence[str] | None = None) -> dict[str, str]:
        """Return, for each batch that has rows, a value that changes whenever they do. This reads only the log."""
        grouped = groupby(self._files(batches)[1], lambda file: file.batch_id)
        return {batch_id: digest([file.path for file in files]) for batch_id, files in grouped}

    def version(self) -> int | None:
        """Return the Delta version of the latest commit."""
        table = self._open()
        return table.version if table else None

    def _files(self, batches: str | Sequence[str] | None) -> tuple[Snapshot | None, list[DataFile]]:
        """Return the latest snapshot, and its files for these batches or for all."""
        if batches is not None:
            batches = [check_batch_id(batch) for batch in ([batches] if isinstance(batches, str) else batches)]
        table = self._open()
        return table, table.files(batches) if table else []

    def _write(self, batch_id: str, rows: Rows, key: Key, remove: Collection[Any] | None) -> int:
        """Write rows for `replace` or `upsert`. A `remove` of None drops every row that is not among them."""
        check_batch_id(batch_id)
        self._open()  # Refuse now what would be refused after hours of work.
        schema, keys = pl.Schema(self.columns), [key] if isinstance(key, str) else list(key)
        chunks = frames([rows] if isinstance(rows, pl.DataFrame) else rows, schema)
        # The file has no name, so a process that is killed leaves nothing behind.
        with (
            explaining_full_disk(self.tables.home),
            tempfile.TemporaryFile(dir=self.tables.folder("scratch")) as scratch,
        ):
            new = NewRows(scratch, chunks, schema, keys)
            plan = (lambda table, files: new.by_key(table, files, remove)) if keys else new.in_order
            with self._lock():
                if base := self._commit(batch_id, plan):
                    self._tidy(base, batch_id, may_reorder=bool(keys))
        return new.count

    def _commit(self, batch_id: str, plan: Callable[[Snapshot, list[DataFile]], Change]) -> Snapshot | None:
        """Commit the change that `plan` makes to a batch. Return the snapshot before it, or None if it was empty."""
        # Files are written again only if the winner of a race changed this same batch.
        prepared: dict[tuple[DataFile, ...], tuple[list[DataFile], list[DataFile]]] = {}

        @_retried
        def attempt() -> Snapshot | None:
            """Try once to commit the change. Return the table as it was before, or None if nothing changed."""
            if (table := self._open()) is None:
                self._log.create(self.schema, self.format_version)
                return attempt()
            files = table.files([batch_id])
            if tuple(files) not in prepared:
                change = plan(table, files)
                added: list[DataFile] = []
                for data, count in change.added:
                    added.append(table.upload(batch_id, data, count, after=added[-1:] or files[-1:]))
                prepared[tuple(files)] = added, change.removed
            if not any(prepared[tuple(files)]):
                return None
            # New columns and properties are commits of their own, after which the files must be listed again.
            if self._log.add_columns(table, self.schema) or self._log.add_properties(table):
                return attempt()
            self._log.commit(table, *prepared[tuple(files)])
            return table

        with self._lock():
            return attempt()

    def _tidy(self, before: Snapshot, batch_id: str, *, may_reorder: bool) -> None:
        """After a write, compact the batch if it has many small files, and vacuum the table once a day."""
        newest = before.files([batch_id])[-SMALL_FILES:]
        try:
            # The rows are already stored, and the next write can tidy what a lost race leaves.
            with suppress(CommitFailedError):
                if may_reorder and sum(file.size < SMALL_BYTES for file in newest) == SMALL_FILES:
                    self._log.compact(batch_id)
                if before.version and before.last_written // _DAY != time.time() // _DAY:
                    self._log.vacuum()
        except BranchworkError as error:
            log.warning("The rows were stored, but their table was not tidied. %s", error)

    def _lock(self) -> FileLock:
        """Return the file lock for this table."""
        return FileLock(self.tables.folder("locks") / f"{self.name.replace('/', '.')}.lock", is_singleton=True)

    def _open(self) -> Snapshot | None:
        """Return the latest snapshot, migrating an older format first, or None if the table does not exist."""
        table = self._log.latest()
        if table and self._check_format(table) < self.format_version:
            with self._lock():
                return self._migrated()
        return table

    def _check_format(self, table: Snapshot) -> int:
        """Return the format of the table's rows, and refuse a table that a later release has changed."""
        if table.format_required > self.format_version:
            raise BranchworkError(
                f"The table {self.name} has format {table.format_required} and this release reads "
                f"{self.format_version}; upgrade Branchwork."
            )
        return table.format_of_rows

    @_retried
    def _migrated(self) -> Snapshot | None:
        """Migrate the table to this release's format, and return its snapshot.

        Older releases are shut out first, and then every file is replaced. The old files stay for whoever is still
        reading them.
        """
        while (table := self._log.latest()) and (stored := self._check_format(table)) < self.format_version:
            if table.format_required < self.format_version:
                self._log.require_format(table, self.format_version)
                continue
            steps = [self.migrations[number] for number in range(stored + 1, self.format_version + 1)]
            added: list[DataFile] = []
            for file in table.files():
                chunks: Iterable[pl.DataFrame] = table.read(file, table.columns)
                for step in steps:
                    chunks = map(step, chunks)
                for data, count in encode(conformed(chunk, pl.Schema(self.columns)) for chunk in chunks):
                    added.append(table.upload(file.batch_id, data, count, after=added[-1:]))
            self._log.commit_migration(table, added, self.schema, self.format_version)
        return table
