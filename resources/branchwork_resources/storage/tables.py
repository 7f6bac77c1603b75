"""Delta tables partitioned by batch: the one way that the pipelines store rows."""

import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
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
from branchwork_resources.files import needing_space
from branchwork_resources.storage.changes import Change, NewRows, encode
from branchwork_resources.storage.delta import PARTITION, S3, DataFile, Snapshot
from branchwork_resources.storage.parquet import conformed, frames

Row = dict[str, Any]
Rows = Iterable[Row | pl.DataFrame] | pl.DataFrame
Key = str | Sequence[str]

# A lock orders writers that share a home; retrying covers those that share only the tables.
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
    """Its rows are made in groups that may span files, so no file of a batch can be remade alone."""

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({PARTITION: pl.String, **self.columns})


class Tables(Client):
    """The Delta tables, and the home folder that holds the files which go with them.

    `tables[SCORES]` reads and writes the table that `SCORES` declares.
    """

    def __getitem__(self, table: Table) -> "StoredTable":
        return StoredTable(self, table)

    @property
    def home(self) -> Path:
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

    def replace(self, batch_id: str, rows: Rows, key: Key = ()) -> int:
        """Make these the batch's only rows, in one commit or none, and return how many there are.

        A producer that fails leaves the old rows in place. Without a `key` the rows keep their order. With one they do
        not, and only the files that hold a changed row are rewritten.
        """
        return self._write(batch_id, rows, key, None)

    def upsert(self, batch_id: str, rows: Rows, key: Key, remove: Collection[Any] = ()) -> int:
        """Put these rows in place of all that share their keys, and drop the other keys in `remove`. See `replace`.

        `remove` is read after `rows`, so their producer may fill it. A key of several columns is a tuple.
        """
        return self._write(batch_id, rows, key, remove)

    def erase(self, batch_id: str) -> None:
        """Drop the batch's rows and delete its files, those of earlier versions too."""
        if table := self._open():
            with self._lock():
                self.replace(batch_id, [])
                table.delete_files(batch_id)

    def discard_damaged(self, batch_id: str) -> list[str]:
        """Take the batch's cut or missing files out of the table, so that a run can remake their rows. Name them."""
        table = self._open()
        damaged = [file for file in table.files([batch_id]) if not table.is_whole(file)] if table else []
        if damaged:
            self._commit(batch_id, lambda _, files: Change([f for f in files if self.grouped or f in damaged], []))
        return [f"{self.uri}/{file.path}" for file in damaged]

    def scan(self, batches: str | Sequence[str] | None = None) -> pl.LazyFrame:
        """The rows of one batch, several, or all. A table that was never written is empty."""
        table, files = self._files(batches)
        scans = [
            pl.scan_parquet(
                [table.address(file) for file in held],
                schema=dict(self.columns),
                glob=False,
                hive_partitioning=False,
                missing_columns="insert",
                extra_columns="ignore",
                cast_options=pl.ScanCastOptions(missing_struct_fields="insert", extra_struct_fields="ignore"),
            ).with_columns(pl.lit(batch_id).alias(PARTITION))
            for batch_id, held in groupby(files, lambda file: file.batch_id)
            if table
        ]
        return pl.concat(scans).select(self.schema.names()) if scans else pl.LazyFrame(schema=self.schema)

    def rows(
        self,
        batch_id: str,
        columns: Sequence[str] | None = None,
        where: tuple[str, Collection[Any]] | None = None,
        skip: Collection[str] = (),
    ) -> Iterator[Row]:
        """Stream a batch's rows in bounded memory: all, or those in which a column has one of some values.

        `skip` has some of its `paths`, whose rows are left out.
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
                # The files' folder holds the batch, not the files.
                yield from chunk.filter(wanted).with_columns(batch_id=pl.lit(batch_id)).select(names).to_dicts()

    def paths(self, batch_id: str) -> list[str]:
        """Of the batch's files, none of which ever changes."""
        return [file.path for file in self._files(batch_id)[1]]

    def count(self, batch_id: str) -> int:
        return sum(file.rows for file in self._files(batch_id)[1])

    def batches(self) -> list[str]:
        """The batches that have rows."""
        return list(self.fingerprints())

    def fingerprints(self, batches: str | Sequence[str] | None = None) -> dict[str, str]:
        """For each batch that has rows, a value that changes whenever they do. It reads only the log."""
        grouped = groupby(self._files(batches)[1], lambda file: file.batch_id)
        return {batch_id: digest([file.path for file in files]) for batch_id, files in grouped}

    def version(self) -> int | None:
        """The Delta version of the latest commit."""
        table = self._open()
        return table.table.version() if table else None

    def _files(self, batches: str | Sequence[str] | None) -> tuple[Snapshot | None, list[DataFile]]:
        if batches is not None:
            batches = [check_batch_id(batch) for batch in ([batches] if isinstance(batches, str) else batches)]
        table = self._open()
        return table, table.files(batches) if table else []

    def _write(self, batch_id: str, rows: Rows, key: Key, remove: Collection[Any] | None) -> int:
        check_batch_id(batch_id)
        self._open()  # Refuse now what would be refused after hours of work.
        schema, keys = pl.Schema(self.columns), [key] if isinstance(key, str) else list(key)
        chunks = frames([rows] if isinstance(rows, pl.DataFrame) else rows, schema)
        # The file has no name, so a process that is killed leaves nothing behind.
        with needing_space(self.tables.home), tempfile.TemporaryFile(dir=self.tables.folder("scratch")) as scratch:
            new = NewRows(scratch, chunks, schema, keys)
            self._commit(batch_id, (lambda table, files: new.by_key(table, files, remove)) if keys else new.in_order)
        return new.count

    def _commit(self, batch_id: str, plan: Callable[[Snapshot, list[DataFile]], Change]) -> None:
        # Work is done again only if the winner of a race wrote this same batch.
        prepared: dict[tuple[DataFile, ...], tuple[list[DataFile], list[DataFile]]] = {}

        @_retried
        def attempt() -> None:
            table = self._open() or Snapshot.create(self.uri, self.schema, self.format_version)
            self._check_format(table)
            files = table.files([batch_id])
            if tuple(files) not in prepared:
                change = plan(table, files)
                added: list[DataFile] = []
                for data, count in change.added:
                    added.append(table.upload(batch_id, data, count, after=files + added))
                prepared[tuple(files)] = added, change.removed
            if any(prepared[tuple(files)]):
                # The new columns are a commit of their own, after which the files must be listed again.
                if table.add_columns(self.schema):
                    return attempt()
                table.commit(*prepared[tuple(files)])

        with self._lock():
            attempt()

    def _lock(self) -> FileLock:
        return FileLock(self.tables.folder("locks") / f"{self.name.replace('/', '.')}.lock", is_singleton=True)

    def _open(self) -> Snapshot | None:
        table = Snapshot.load(self.uri)
        if table and self._check_format(table) < self.format_version:
            with self._lock():
                return self._migrated()
        return table

    def _check_format(self, table: Snapshot) -> int:
        if table.format_required > self.format_version:
            raise BranchworkError(
                f"The table {self.name} has format {table.format_required} and this release reads "
                f"{self.format_version}; upgrade Branchwork."
            )
        return table.format_of_rows

    @_retried
    def _migrated(self) -> Snapshot | None:
        """Shut older releases out, then put new files in place of the old, which stay for those still reading them."""
        while (table := Snapshot.load(self.uri)) and (stored := self._check_format(table)) < self.format_version:
            if table.format_required < self.format_version:
                table.require_format(self.format_version)
                continue
            steps = [self.migrations[number] for number in range(stored + 1, self.format_version + 1)]
            added: list[DataFile] = []
            for file in table.files():
                chunks: Iterable[pl.DataFrame] = table.read(file, table.columns)
                for step in steps:
                    chunks = map(step, chunks)
                for data, count in encode(conformed(chunk, pl.Schema(self.columns)) for chunk in chunks):
                    added.append(table.upload(file.batch_id, data, count, after=added[-1:]))
            table.commit_migration(added, self.schema, self.format_version)
        return table
