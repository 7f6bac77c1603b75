"""Delta tables partitioned by batch: the one way that the pipelines store rows."""

import json
import os
import tempfile
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from filelock import FileLock
from pyarrow import fs
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from resources.batch_id import check_batch_id
from resources.errors import BranchworkError, TransientError
from resources.redaction import Redactor
from resources.settings import Settings

PARTITION = "batch_id"
CHUNK_ROWS = 256
S3 = "s3://"
Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """A table's name and columns. `batch_id` is implied, and `format_version` is stored in the table itself."""

    name: str
    columns: Mapping[str, Any]
    format_version: int = 1

    @property
    def uri(self) -> str:
        settings = Settings()
        root = settings.tables_uri or str(settings.home / "tables")
        if root.startswith(S3):
            return f"{root.rstrip('/')}/{self.name}"
        if "://" in root:
            raise BranchworkError("BRANCHWORK_TABLES_URI must be a folder or an address such as s3://bucket/tables.")
        return str(Path(root, self.name).expanduser().absolute())

    @property
    def schema(self) -> pl.Schema:
        return pl.Schema({PARTITION: pl.String, **self.columns})

    def replace(self, batch_id: str, rows: Iterable[Row | pl.DataFrame] | pl.DataFrame) -> int:
        """Make these the batch's only rows, in one commit, and return how many there are.

        Rows are spooled to disk first: memory stays flat, a producer that fails leaves the old rows in place,
        and a commit that loses a race can be tried again.
        """
        check_batch_id(batch_id)
        arrow_schema = self.schema.to_frame().to_arrow().schema
        count = 0
        # The file has no name, so a process that is killed leaves nothing behind.
        with tempfile.TemporaryFile(dir=Settings().folder("scratch")) as spool:
            lz4 = pa.ipc.IpcWriteOptions(compression="lz4")
            with (
                pa.OSFile(os.dup(spool.fileno()), "w") as sink,
                pa.ipc.new_stream(sink, arrow_schema, options=lz4) as writer,
            ):
                for frame in self._frames([rows] if isinstance(rows, pl.DataFrame) else rows):
                    frame = frame.with_columns(pl.Series(PARTITION, [batch_id] * frame.height, dtype=pl.String))
                    writer.write_table(frame.select(self.schema.names()).cast(self.schema).to_arrow())
                    count += frame.height
            # The lock orders writers that share a home; retrying covers those that share only the tables.
            with FileLock(Settings().folder("locks") / f"{self.name.replace('/', '.')}.lock"):
                for attempt in _retrying(CommitFailedError):
                    with attempt, pa.OSFile(os.dup(spool.fileno())) as source:
                        source.seek(0)
                        write_deltalake(
                            self._open() or self._create(arrow_schema),
                            pa.ipc.open_stream(source),
                            mode="overwrite",
                            predicate=f"{PARTITION} = '{batch_id}'",
                            target_file_size=16 * 2**20,
                        )
        return count

    def scan(self, batches: str | Sequence[str] | None = None) -> pl.LazyFrame:
        """The rows of one batch, several, or all. A table that was never written is empty."""
        table = self._open()
        if table is None:
            return pl.LazyFrame(schema=self.schema)
        rows = pl.scan_delta(table).select(self.schema.names())
        if batches is None:
            return rows
        if isinstance(batches, str):
            return rows.filter(pl.col(PARTITION) == check_batch_id(batches))
        return rows.filter(pl.col(PARTITION).is_in([check_batch_id(batch) for batch in batches]))

    def rows(self, batch_id: str, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """Stream a batch's rows in bounded memory, in no promised order."""
        table = self._open()
        if table is None:
            return
        names = list(columns or self.schema.names())
        stored = [name for name in names if name != PARTITION]  # The files' folder holds the batch, not the files.
        partition = {PARTITION: batch_id} if PARTITION in names else {}
        filesystem = _filesystem(self.uri)
        for uri in table.file_uris(file_pruning_predicate=[(PARTITION, "=", check_batch_id(batch_id))]):
            with pq.ParquetFile(uri.removeprefix(S3), filesystem=filesystem) as file:
                for chunk in file.iter_batches(CHUNK_ROWS, columns=stored, use_threads=False):
                    yield from (partition | row for row in chunk.to_pylist())

    def count(self, batch_id: str) -> int:
        return int(self.scan(batch_id).select(pl.len()).collect().item())

    def batches(self) -> list[str]:
        """The batches that have rows."""
        table = self._open()
        return sorted(partition[PARTITION] for partition in table.partitions()) if table else []

    def version(self) -> int | None:
        """The Delta version of the latest commit."""
        table = self._open()
        return table.version() if table else None

    def _frames(self, rows: Iterable[Row | pl.DataFrame]) -> Iterator[pl.DataFrame]:
        remaining = iter(rows)
        for first in remaining:
            if isinstance(first, pl.DataFrame):
                yield first
            else:
                yield pl.DataFrame([first, *islice(remaining, CHUNK_ROWS - 1)], schema=dict(self.columns))

    def _open(self) -> DeltaTable | None:
        try:
            table = DeltaTable(self.uri)
        except TableNotFoundError:
            return None
        except OSError as error:
            cause = textwrap.shorten(Redactor().text(str(error)), 500)
            raise TransientError(f"Cannot read the table {self.uri} ({cause}); check its settings.") from None
        stored = json.loads(table.metadata().description)["format_version"]
        if stored != self.format_version:
            raise BranchworkError(
                f"The table {self.name} has format {stored} and this release reads {self.format_version}; "
                "upgrade Branchwork."
            )
        return table

    def _create(self, schema: pa.Schema) -> DeltaTable:
        description = json.dumps({"format_version": self.format_version})
        return _retrying(DeltaError, attempts=4)(
            DeltaTable.create, self.uri, schema, mode="ignore", partition_by=[PARTITION], description=description
        )


def _filesystem(uri: str) -> fs.FileSystem:
    """One of Arrow's own: reading through Delta Lake's, which is Python, can abort a process as it exits."""
    if not uri.startswith(S3):
        return fs.LocalFileSystem()
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"), region=region)


def _retrying(error: type[Exception], attempts: int = 12) -> Retrying:
    return Retrying(
        retry=retry_if_exception_type(error),
        stop=stop_after_attempt(attempts),
        wait=wait_random_exponential(0.1, 5),
        reraise=True,
    )
