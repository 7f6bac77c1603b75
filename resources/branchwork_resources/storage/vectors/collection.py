"""A Milvus collection of vectors with a text ID and text fields."""

import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.vectors.client import Vectors
from branchwork_resources.storage.vectors.connection import Connection, call
from branchwork_resources.storage.vectors.filters import Where, expression

VECTOR = "embedding"
MAX_HITS = 16_384  # Milvus's limit
READ_SECONDS, WRITE_SECONDS = 60, 600
_ROWS_A_CALL = 4096
_KEY_LENGTH = 200
_VERSION, _GENERATION = "branchwork.version", "branchwork.generation"


@dataclass(frozen=True)
class Hit:
    """A row that a search found. `distance` is the squared Euclidean distance, as Milvus gives it."""

    id: str
    distance: float
    fields: dict[str, str]

    @property
    def similarity(self) -> float:
        """The cosine of the angle, for unit vectors."""
        return 1 - self.distance / 2


@dataclass(frozen=True)
class Collection:
    """The description of a collection. It connects when it is used, and may be shared between threads.

    `fields` gives each text field's greatest length in characters. `version` names whatever makes vectors comparable,
    such as the embedding model: a write replaces a collection of another version, and a read refuses it.
    """

    vectors: Vectors
    name: str
    dimension: int | Callable[[], int]
    fields: Mapping[str, int]
    version: str
    key: str = "id"
    nlist: int = 128
    nprobe: int = 10

    def prepare(self) -> str:
        """Create the collection if need be, and return its generation, a random ID that it gets when it is created.

        The generation changes whenever the collection starts again empty (a new version, a deleted store, another
        server), so an owner that remembers it knows when to write everything anew.
        """
        return call(self.vectors.settings, self._prepare)

    def stored_versions(self) -> dict[str, "Collection"]:
        """Return, by generation, the stored collections with these fields and this name, alone or with a suffix."""

        def run(connection: Connection) -> dict[str, Collection]:
            """Find this collection's stored versions, by the ID that each was given when it was created."""
            found = {}
            for name in connection.client.list_collections(timeout=READ_SECONDS):
                if re.fullmatch(rf"{self.name}(_[0-9a-f]{{8}})?", name):
                    stored = replace(self, name=name)._stored(connection)
                    other = replace(self, name=name, version=stored.get(_VERSION, "").rpartition("; ")[0])
                    if stored.get(_VERSION) == other._full_version:
                        found[stored[_GENERATION]] = other
            return found

        return call(self.vectors.settings, run)

    def upsert(self, rows: Iterable[Mapping[str, Any]]) -> int:
        """Write rows, each holding the key, every field and `embedding`. They are durable and found on return."""
        remaining, count = iter(rows), 0
        while chunk := list(islice(remaining, _ROWS_A_CALL)):
            self._write("upsert", data=[dict(row) for row in chunk])
            count += len(chunk)
        return count

    def delete(self, ids: Iterable[str]) -> None:
        """Delete by ID. One that is not there is no error."""
        remaining = iter(ids)
        while chunk := list(islice(remaining, _ROWS_A_CALL)):
            self.delete_where({self.key: chunk})

    def delete_where(self, where: Where) -> None:
        if not (condition := expression(where)):
            raise ValueError("a deletion needs a condition")
        self._write("delete", filter=condition)

    def settle(self) -> None:
        """Flush the last rows of a bulk write. Only Milvus Lite needs this, since it searches unflushed rows slowly."""
        call(
            self.vectors.settings,
            lambda connection: connection.is_lite and connection.client.flush(self.name, timeout=WRITE_SECONDS),
        )

    def drop(self) -> None:
        with self._lock():
            call(
                self.vectors.settings,
                lambda connection: connection.client.drop_collection(self.name, timeout=WRITE_SECONDS),
            )

    def search(self, vector: ArrayLike, limit: int, where: Where | None = None) -> list[Hit]:
        """Return the nearest rows that meet the conditions, nearest first."""

        def run(connection: Connection) -> list[Hit]:
            """Search Milvus, and search every cluster of the index if the usual number gives too few hits."""
            if not self._readable(connection):
                return []
            # Lite walks every row whatever it probes, so an exact answer costs it little more. On a server, the nearest
            # lists may hold too few of the rows that meet the conditions.
            for lists in [self.nlist] if connection.is_lite else sorted({self.nprobe, self.nlist}):
                [hits] = connection.client.search(
                    self.name,
                    [np.asarray(vector, dtype=np.float32).tolist()],
                    filter=expression(where),
                    limit=min(limit, MAX_HITS),
                    output_fields=[self.key, *self.fields],
                    search_params={"metric_type": "L2", "params": {"nprobe": lists}},
                    timeout=READ_SECONDS,
                )
                if len(hits) >= min(limit, MAX_HITS):
                    break
            return [Hit(hit.id, hit.distance, {name: hit["entity"][name] for name in self.fields}) for hit in hits]

        return sorted(call(self.vectors.settings, run), key=lambda hit: (hit.distance, hit.id))

    def ids(self, where: Where | None = None) -> set[str]:
        """Return the IDs of all rows that meet the conditions."""

        def run(connection: Connection) -> set[str]:
            """Read the matching IDs from Milvus, a page at a time."""
            found: set[str] = set()
            if self._readable(connection):
                pages = connection.client.query_iterator(
                    self.name, MAX_HITS, filter=expression(where), output_fields=[self.key], timeout=READ_SECONDS
                )
                while page := pages.next():
                    found.update(row[self.key] for row in page)
                pages.close()
            return found

        return call(self.vectors.settings, run)

    @property
    def _full_version(self) -> str:
        """The collection's version together with its field names, so that a change of either is noticed."""
        return f"{self.version}; {', '.join([self.key, *sorted(self.fields)])}"

    def _lock(self) -> FileLock:
        """Return the file lock for this collection."""
        return FileLock(self.vectors.settings.folder("locks") / f"vectors.{self.name}.lock")

    def _write(self, method: str, **arguments: Sequence[Any]) -> None:
        """Call one of the Milvus client's writing methods, such as `upsert`, after making the collection ready."""

        def run(connection: Connection) -> None:
            self._prepare(connection)
            # Lite's insert replaces a row too, and saves looking each key up in every segment.
            name = "insert" if method == "upsert" and connection.is_lite else method
            getattr(connection.client, name)(self.name, **arguments, timeout=WRITE_SECONDS)

        call(self.vectors.settings, run)

    def _stored(self, connection: Connection) -> dict[str, str]:
        """Return the stored collection's properties, which are empty if there is none."""
        from pymilvus import MilvusException

        try:
            described = connection.client.describe_collection(self.name, timeout=READ_SECONDS)
        except MilvusException:
            # Releases of Milvus differ in the code that they give for a missing collection.
            if not connection.client.has_collection(self.name, timeout=READ_SECONDS):
                return {}
            # Another process may have created it in between.
            described = connection.client.describe_collection(self.name, timeout=READ_SECONDS)
        if _VERSION not in described["properties"]:
            raise BranchworkError(
                f"Milvus has a collection named {self.name} that Branchwork did not make; rename it, or add the name "
                "of another database to BRANCHWORK_MILVUS_URI."
            )
        return described["properties"]

    def _readable(self, connection: Connection) -> bool:
        """Load the collection for reading, or return False if it does not exist. Refuse one of another version."""
        if not (stored := self._stored(connection)):
            return False
        if stored[_VERSION] != self._full_version:
            raise BranchworkError(
                f"The index {self.name} was made with other settings ({stored[_VERSION]}); restore them, or rebuild it."
            )
        self._load(connection, stored[_GENERATION])
        return True

    def _prepare(self, connection: Connection) -> str:
        """Create the collection unless one of this version exists, load it, and return its generation."""
        stored = self._stored(connection)
        if stored.get(_VERSION) != self._full_version:
            with self._lock():
                stored = self._stored(connection)
                if stored.get(_VERSION) != self._full_version:
                    stored = self._create(connection.client, replacing=bool(stored))
        self._load(connection, stored[_GENERATION])
        return stored[_GENERATION]

    def _create(self, client: Any, *, replacing: bool) -> dict[str, str]:
        """Create the collection in Milvus, dropping the old one if `replacing`, and return its properties."""
        from pymilvus import DataType

        schema = client.create_schema(auto_id=False)
        schema.add_field(
            VECTOR, DataType.FLOAT_VECTOR, dim=self.dimension() if callable(self.dimension) else self.dimension
        )
        for name, length in {self.key: _KEY_LENGTH, **self.fields}.items():
            # A Milvus server counts bytes, and a character takes up to four.
            schema.add_field(name, DataType.VARCHAR, max_length=min(4 * length, 65_535), is_primary=name == self.key)
        properties = {_VERSION: self._full_version, _GENERATION: uuid.uuid4().hex}
        if replacing:
            client.drop_collection(self.name, timeout=WRITE_SECONDS)
        client.create_collection(
            self.name, schema=schema, properties=properties, consistency_level="Strong", timeout=WRITE_SECONDS
        )
        return properties

    def _load(self, connection: Connection, generation: str) -> None:
        """Build the collection's index if it has none, and load it for searching, once for each connection."""
        if generation in connection.loaded:
            return
        client = connection.client
        with self._lock():
            if not client.list_indexes(self.name, timeout=READ_SECONDS):
                index = client.prepare_index_params()
                if connection.is_lite:  # It is searched exactly, so lists would only be a second copy to train.
                    index.add_index(VECTOR, index_type="FLAT", metric_type="L2")
                else:
                    index.add_index(VECTOR, index_type="IVF_FLAT", metric_type="L2", params={"nlist": self.nlist})
                client.create_index(self.name, index, timeout=WRITE_SECONDS)
        client.load_collection(self.name, timeout=WRITE_SECONDS)
        connection.loaded.add(generation)
