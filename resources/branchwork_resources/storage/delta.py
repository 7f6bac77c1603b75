"""A snapshot of one Delta table, on a disk or in a bucket, and the reading and writing of its data files.

Arrow writes the Parquet files and Delta Lake only commits them. Delta Lake's own writer and merge hold thousands of
rows in memory at once, and one of our rows can be a whole world with its prompts. docs/stored-data.md has the figures.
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
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError
from pyarrow import fs

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.files import explaining_full_disk, sync
from branchwork_resources.redaction import Redactor
from branchwork_resources.storage.parquet import read_parquet

PARTITION = "batch_id"
S3 = "s3://"
FORMAT = "format_version"
PARQUET_END = b"PAR1"


class DamagedFileError(BranchworkError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"The file {path} is damaged or missing; restore it from a backup, or run its batch again to remake it."
        )
        self.batch_id = Path(path).parent.name.removeprefix(f"{PARTITION}=")


@dataclass(frozen=True, order=True)
class DataFile:
    """A Parquet file of one batch. It never changes once it is written."""

    batch_id: str
    written_at: int  # in milliseconds
    path: str
    size: int
    rows: int


class Snapshot:
    """The table as of one commit. Later commits do not change it, so threads may share it.

    The format is recorded twice. The description says which release may open the table, and changes before a migration.
    The partition column's metadata says which format the rows are in, and changes in the commit that replaces them.
    """

    def __init__(self, uri: str, table: DeltaTable) -> None:
        self.uri, self.version, self.schema = uri, table.version(), table.schema()
        metadata = table.metadata()
        self.properties = metadata.configuration
        self.format_required = int(json.loads(metadata.description)[FORMAT])
        partition = next(field for field in self.schema.fields if field.name == PARTITION)
        self.format_of_rows = int(partition.metadata.get(FORMAT, 1))
        self._files = pl.DataFrame(table.get_add_actions(flatten=True))

    @property
    def columns(self) -> pl.Schema:
        """The names and types of the table's columns, without the batch column by which it is partitioned."""
        return pl.Schema({name: kind for name, kind in pl.Schema(self.schema).items() if name != PARTITION})

    @property
    def last_written(self) -> float:
        """When the newest file was written, in seconds since 1970, or 0 if there is none."""
        return self._files.select(pl.max("modification_time")).item() / 1000 if self._files.height else 0

    def files(self, batches: Sequence[str] | None = None) -> list[DataFile]:
        """Return the files of these batches or of all, each batch's in the order of writing."""
        if self._files.is_empty():
            return []
        listed = self._files[f"partition.{PARTITION}", "modification_time", "path", "size_bytes", "num_records"]
        wanted = listed if batches is None else listed.filter(pl.first().is_in(list(batches)))
        return sorted(DataFile(*row) for row in wanted.iter_rows())

    def is_whole(self, file: DataFile) -> bool:
        """Check a file's size and last bytes. A bucket keeps all of an object or none, so only a disk is checked."""
        return self.uri.startswith(S3) or size_and_ending(f"{self.uri}/{file.path}", 4) == (file.size, PARQUET_END)

    def address(self, file: DataFile) -> str:
        """Return the full path of a file, or raise `DamagedFileError`."""
        if not self.is_whole(file):
            raise DamagedFileError(f"{self.uri}/{file.path}")
        return f"{self.uri}/{file.path}"

    def read(self, file: DataFile, schema: pl.Schema | None = None) -> Iterator[pl.DataFrame]:
        """Yield a file's rows in chunks, with the columns of `schema` or else as they are stored."""
        address = self.address(file)
        with explaining_errors("read", self.uri):
            source = self.filesystem.open_input_file(address.removeprefix(S3))
            try:
                with source:
                    yield from read_parquet(pq.ParquetFile(source), schema)
            except (pa.ArrowInvalid, OSError) as error:
                if isinstance(error, OSError) and self.uri.startswith(S3):
                    raise
                raise DamagedFileError(address) from None

    def upload(self, batch_id: str, data: bytes, rows: int, after: Sequence[DataFile]) -> DataFile:
        """Write a Parquet file that sorts after the files in `after`. It joins the table only when it is committed."""
        path = f"{PARTITION}={batch_id}/{uuid.uuid4()}.parquet"
        target = f"{self.uri.removeprefix(S3)}/{path}"
        with explaining_errors("write", self.uri):
            if self.uri.startswith(S3):
                with self.filesystem.open_output_stream(target) as file:
                    file.write(data)
            else:
                _write_durably(Path(target), data)
        written_at = max([int(1000 * time.time()), *(file.written_at + 1 for file in after)])
        return DataFile(batch_id, written_at, path, len(data), rows)

    @cached_property
    def filesystem(self) -> fs.FileSystem:
        """Arrow's own file system. Reading through Delta Lake's, which is Python, can abort a process as it exits."""
        if not self.uri.startswith(S3):
            return fs.LocalFileSystem()
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        endpoint = os.environ.get("AWS_ENDPOINT_URL")
        return fs.S3FileSystem(endpoint_override=endpoint, region=region, background_writes=False)


def _write_durably(path: Path, data: bytes) -> None:
    """Write a file and flush it and its folders to disk, removing the file if that fails."""
    path.parent.mkdir(exist_ok=True)
    try:
        path.write_bytes(data)
        sync(path, path.parent, path.parent.parent)
    except OSError:
        path.unlink(missing_ok=True)
        raise


def size_and_ending(path: str, length: int) -> tuple[int, bytes]:
    """Return a file's size and its last `length` bytes. A missing file counts as empty."""
    with suppress(FileNotFoundError), open(path, "rb") as file:  # noqa: PTH123
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - length))
        return size, file.read()
    return 0, b""


@contextmanager
def explaining_errors(verb: str, uri: str) -> Iterator[None]:
    """Turn a failure of the disk, the bucket or Delta Lake into one sentence, with no secret in it."""
    try:
        with explaining_full_disk(uri):
            yield
    except CommitFailedError:
        raise
    except (OSError, DeltaError) as error:
        cause = textwrap.shorten(Redactor().text(str(error).partition("\n   0: ")[0]), 500)
        if isinstance(error, OSError):
            raise TransientError(f"Cannot {verb} the table {uri} ({cause}); check its settings.") from None
        raise BranchworkError(f"Cannot {verb} the table {uri} ({cause}); restore it from a backup.") from None
