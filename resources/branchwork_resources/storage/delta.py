"""One Delta table on a disk or in a bucket: its files, its commits, and what to say when either is damaged.

Arrow writes the Parquet files and Delta Lake only commits them, because `write_deltalake` holds thousands of rows in
memory at once.
"""

import json
import os
import textwrap
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction
from pyarrow import fs

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.files import needing_space, sync
from branchwork_resources.redaction import Redactor
from branchwork_resources.storage.parquet import read_parquet

PARTITION = "batch_id"
S3 = "s3://"
FORMAT = "format_version"
CHECKPOINT_EVERY = 100  # Delta Lake reads no commit from before its latest checkpoint.
_PARQUET_END = b"PAR1"
# Its own retry would keep the files that the winner of a race has just added.
_ONE_TRY = CommitProperties(max_commit_retries=0)


class DamagedFileError(BranchworkError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"The file {path} is damaged or missing; restore it from a backup, or run its batch again to remake it."
        )


@dataclass(frozen=True, order=True)
class DataFile:
    batch_id: str
    written_at: int
    path: str
    size: int
    rows: int


class Snapshot:
    """The table as of one commit. A commit made from it fails with `CommitFailedError` if another came first.

    The format is recorded twice. The description says which release may open the table, and changes before a migration.
    The partition column's metadata says which format the rows are in, and changes in the commit that replaces them.
    """

    def __init__(self, uri: str, table: DeltaTable) -> None:
        self.uri, self.table = uri, table

    @classmethod
    def load(cls, uri: str) -> "Snapshot | None":
        with _reporting("read", uri):
            _check_log(uri, thorough=False)
            try:
                return cls(uri, DeltaTable(uri))
            except TableNotFoundError:
                return None
            except DeltaError:
                _check_log(uri, thorough=True)
                raise

    @classmethod
    def create(cls, uri: str, schema: pl.Schema, format_version: int) -> "Snapshot":
        description = json.dumps({FORMAT: format_version})
        with _reporting("write", uri):
            try:
                columns = _delta_schema(schema, format_version)
                table = DeltaTable.create(uri, columns, "ignore", partition_by=[PARTITION], description=description)
            except DeltaError:
                if not DeltaTable.is_deltatable(uri):
                    raise
                raise CommitFailedError("Another writer made the table first.") from None
            if not uri.startswith(S3):
                sync(*Path(uri, "_delta_log").glob("*.json"))
        return cls(uri, table)

    @property
    def format_required(self) -> int:
        return int(json.loads(self.table.metadata().description)[FORMAT])

    @property
    def format_of_rows(self) -> int:
        column = next(field for field in self.table.schema().fields if field.name == PARTITION)
        return int(column.metadata.get(FORMAT, 1))

    @property
    def columns(self) -> pl.Schema:
        return pl.Schema({name: kind for name, kind in pl.Schema(self.table.schema()).items() if name != PARTITION})

    def files(self, batches: Sequence[str] | None = None) -> list[DataFile]:
        """The files of these batches or of all, each batch's in the order of writing."""
        with _reporting("read", self.uri):
            added = pl.DataFrame(self.table.get_add_actions(flatten=True))
        if added.is_empty():
            return []
        added = added.select(f"partition.{PARTITION}", "modification_time", "path", "size_bytes", "num_records")
        wanted = added if batches is None else added.filter(pl.first().is_in(list(batches)))
        return sorted(DataFile(*row) for row in wanted.iter_rows())

    def is_whole(self, file: DataFile) -> bool:
        """A bucket keeps all of an object or none, so only a disk is asked."""
        return self.uri.startswith(S3) or _ending(f"{self.uri}/{file.path}", 4) == (file.size, _PARQUET_END)

    def address(self, file: DataFile) -> str:
        if not self.is_whole(file):
            raise DamagedFileError(f"{self.uri}/{file.path}")
        return f"{self.uri}/{file.path}"

    def read(self, file: DataFile, schema: pl.Schema | None = None) -> Iterator[pl.DataFrame]:
        address = self.address(file)
        with _reporting("read", self.uri):
            source = self._filesystem.open_input_file(address.removeprefix(S3))
            try:
                with source:
                    yield from read_parquet(pq.ParquetFile(source), schema)
            except (pa.ArrowInvalid, OSError) as error:
                if isinstance(error, OSError) and self.uri.startswith(S3):
                    raise
                raise DamagedFileError(address) from None

    def upload(self, batch_id: str, data: bytes, rows: int, after: Sequence[DataFile]) -> DataFile:
        """Store a Parquet file for good. It is no part of the table until it is committed."""
        path = f"{PARTITION}={batch_id}/{uuid.uuid4()}.parquet"
        target = f"{self.uri.removeprefix(S3)}/{path}"
        with _reporting("write", self.uri):
            if self.uri.startswith(S3):
                with self._filesystem.open_output_stream(target) as file:
                    file.write(data)
            else:
                _write_for_good(Path(target), data)
        written_at = max([int(1000 * time.time()), *(file.written_at + 1 for file in after)])
        return DataFile(batch_id, written_at, path, len(data), rows)

    def commit(self, added: Sequence[DataFile], removed: Sequence[DataFile]) -> None:
        now = int(1000 * time.time())
        removals = [RemoveAction(file.path, True, now, file.size, {PARTITION: file.batch_id}) for file in removed]
        with self._committing():
            self.table.create_write_transaction(
                [*map(_addition, added), *removals],
                "append",
                self.table.schema(),
                [PARTITION],
                commit_properties=_ONE_TRY,
            )

    def delete_files(self, batch_id: str) -> None:
        """Remove the files of a batch that has no rows, and with them its earlier versions."""
        with _reporting("write", self.uri), suppress(FileNotFoundError):
            self._filesystem.delete_dir(f"{self.uri.removeprefix(S3)}/{PARTITION}={batch_id}")

    def add_columns(self, schema: pl.Schema) -> bool:
        """Record the columns and fields that the table lacks, for other programs' sake. Say whether there were any."""
        stored, declared = pl.Schema(self.table.schema()), _delta_schema(schema, self.format_of_rows)
        types = pl.Schema(declared)
        if new := [field for field in declared.fields if not _covers(stored.get(field.name), types[field.name])]:
            with self._committing():
                self.table.alter.add_columns(new, commit_properties=_ONE_TRY)
        return bool(new)

    def require_format(self, format_version: int) -> None:
        with self._committing():
            self.table.alter.set_table_description(json.dumps({FORMAT: format_version}), commit_properties=_ONE_TRY)

    def commit_migration(self, files: Sequence[DataFile], schema: pl.Schema, format_version: int) -> None:
        with self._committing():
            columns = _delta_schema(schema, format_version)
            self.table.create_write_transaction(
                [*map(_addition, files)], "overwrite", columns, [PARTITION], commit_properties=_ONE_TRY
            )

    @contextmanager
    def _committing(self) -> Iterator[None]:
        log, version = Path(self.uri, "_delta_log"), self.table.version() + 1
        with _reporting("write", self.uri):
            yield
            if not self.uri.startswith(S3):
                sync(log / f"{version:020}.json", log)

    @cached_property
    def _filesystem(self) -> fs.FileSystem:
        """One of Arrow's own: reading through Delta Lake's, which is Python, can abort a process as it exits."""
        if not self.uri.startswith(S3):
            return fs.LocalFileSystem()
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        endpoint = os.environ.get("AWS_ENDPOINT_URL")
        return fs.S3FileSystem(endpoint_override=endpoint, region=region, background_writes=False)


def _write_for_good(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    try:
        path.write_bytes(data)
        sync(path, path.parent, path.parent.parent)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def _addition(file: DataFile) -> AddAction:
    statistics = json.dumps({"numRecords": file.rows})
    return AddAction(file.path, file.size, {PARTITION: file.batch_id}, file.written_at, True, statistics)


def _delta_schema(schema: pl.Schema, format_version: int) -> Schema:
    columns = schema.to_frame().to_arrow().schema
    return Schema.from_arrow(columns.set(0, columns.field(PARTITION).with_metadata({FORMAT: str(format_version)})))


def _covers(stored: object, declared: object) -> bool:
    if isinstance(stored, pl.List) and isinstance(declared, pl.List):
        return _covers(stored.inner, declared.inner)
    if isinstance(stored, pl.Struct) and isinstance(declared, pl.Struct):
        return all(_covers(stored.to_schema().get(name), inner) for name, inner in declared)
    return stored == declared


def _check_log(uri: str, *, thorough: bool) -> None:
    """Delta Lake names no file in its errors, and takes an empty commit, or one cut between lines, for a whole one."""
    log = Path(uri, "_delta_log")
    if uri.startswith(S3) or not log.is_dir():
        return
    commits = sorted(name for name in os.listdir(log) if name.endswith(".json"))  # noqa: PTH208
    for name in commits[-CHECKPOINT_EVERY:]:
        if _ending(f"{log}/{name}", 1)[1] != b"}" or (thorough and not _is_json_lines(log / name)):
            remedy = ", or delete it to undo the table's last write" if name == commits[-1] else ""
            raise BranchworkError(f"The file {log / name} is cut short; restore it from a backup{remedy}.")
    for summary in log.glob("*.parquet") if thorough else ():
        if _ending(str(summary), 4)[1] != _PARQUET_END:
            raise BranchworkError(
                f"The file {summary} is cut short; restore it from a backup, or delete it and _last_checkpoint."
            )


def _ending(path: str, length: int) -> tuple[int, bytes]:
    """A file's size and last bytes."""
    with suppress(FileNotFoundError), open(path, "rb") as file:  # noqa: PTH123
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - length))
        return size, file.read()
    return 0, b""


def _is_json_lines(path: Path) -> bool:
    try:
        return all(map(json.loads, path.read_bytes().splitlines()))
    except ValueError:
        return False


@contextmanager
def _reporting(verb: str, uri: str) -> Iterator[None]:
    try:
        with needing_space(uri):
            yield
    except CommitFailedError:
        raise
    except (OSError, DeltaError) as error:
        cause = textwrap.shorten(Redactor().text(str(error).partition("\n   0: ")[0]), 500)
        if isinstance(error, OSError):
            raise TransientError(f"Cannot {verb} the table {uri} ({cause}); check its settings.") from None
        raise BranchworkError(f"Cannot {verb} the table {uri} ({cause}); restore it from a backup.") from None
