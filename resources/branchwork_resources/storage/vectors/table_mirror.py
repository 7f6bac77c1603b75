"""Keeping the vectors of a Delta table up to date, one batch at a time, and searching them.

Vectors of different versions, such as those of two embedding models, cannot be compared. Each version therefore has
its own collection, and a batch's vectors are in the collection of the version that indexed it last.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from filelock import FileLock
from numpy.typing import NDArray

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.progress import Progress, log
from branchwork_resources.storage.tables import PARTITION, Row, StoredTable, Table
from branchwork_resources.storage.vectors.collection import VECTOR, Collection, Hit
from branchwork_resources.storage.vectors.filters import Where
from branchwork_resources.storage.vectors.mirror import Document

Embed = Callable[[Sequence[Any]], NDArray[np.float32]]
_CHUNK = 2048
_WRITES_AT_ONCE = 2  # One is being packed while the store takes the other.


def addressed(content: Any, fields: dict[str, str]) -> Document:
    """Return a document whose ID is a hash of its content and fields."""
    return Document(digest(content, fields, length=24), content, fields)


@dataclass(frozen=True)
class Synced:
    """The result of a sync: how many vectors the batch has, and how many were added and removed."""

    vectors: int
    fingerprint: str
    added: int = 0
    removed: int = 0


@dataclass(frozen=True)
class TableMirror:
    """Keeps a Milvus index of a Delta table up to date, and searches it.

    `collection` has the version that the settings ask for. `embedding` returns the function that makes the vectors of a
    version, or None if they can no longer be made. `documents` turns a batch's rows, with these `columns`, into
    documents that have a `batch_id` field.
    """

    collection: Collection
    embedding: Callable[[str], Embed | None]
    source: StoredTable
    columns: Sequence[str]
    documents: Callable[[Iterable[Row]], Iterator[Document]]
    label: str

    @property
    def record(self) -> StoredTable:
        """The table of what each batch last put in the index. The fingerprint is null until that is complete."""
        columns = {"generation": pl.String, "fingerprint": pl.String, "vectors": pl.Int64, "files": pl.List(pl.String)}
        name = f"{self.source.name.partition('/')[0]}/indexed/{self.collection.name}"
        return self.source.tables[Table(name, columns)]

    def embed(self, contents: Sequence[Any]) -> NDArray[np.float32]:
        """Make vectors of the version that the settings ask for."""
        embed = self.embedding(self.collection.version)
        assert embed
        return embed(contents)

    def sync(self, batch_id: str, *, verify: bool = False) -> Synced:
        """Add the batch's missing vectors and remove its stale ones. Unless `verify` is set, trust the record."""
        with self._lock(f".{batch_id}"):
            verify |= bool(self.record.discard_damaged(batch_id))
            fingerprint, changes = self._fingerprint(batch_id), (0, 0)
            if verify or not self.is_current(batch_id):
                changes = self._update(batch_id, fingerprint, verify)
            return Synced(self._recorded(batch_id).get("vectors", 0), fingerprint, *changes)

    def holds(self, batch_id: str) -> bool:
        """Return whether the index has a batch's vectors from a sync that finished, even if they are out of date."""
        recorded = self._recorded(batch_id)
        return bool(recorded.get("fingerprint")) and recorded["generation"] in self.collection.stored_versions()

    def is_current(self, batch_id: str) -> bool:
        """Return whether a batch's vectors are up to date with its rows."""
        if not (recorded := self._recorded(batch_id)):
            return not self.source.count(batch_id)
        return recorded["fingerprint"] == self._fingerprint(batch_id) and self.holds(batch_id)

    def batches(self) -> list[str]:
        """Return the batches that have rows or vectors."""
        return sorted({*self.source.batches(), *self.record.batches()})

    def searcher(self, content: Any, batches: Sequence[str]) -> Callable[[int, Where], list[Hit]]:
        """Return a function that finds the documents nearest to `content`, given a limit and conditions.

        It searches every collection that holds one of the batches, so the conditions must select among batches. A batch
        whose vectors are lost, or whose version can no longer be made, is left out with a warning. It is an error if
        that leaves nothing to search.
        """
        recorded = dict(self.record.scan(batches).select(PARTITION, "generation").collect().iter_rows())
        queries = {
            generation: (collection, embed([content])[0])
            for generation, collection in (self.collection.stored_versions() if recorded else {}).items()
            if generation in recorded.values() and (embed := self.embedding(collection.version))
        }
        if lost := [batch_id for batch_id, generation in recorded.items() if generation not in queries]:
            cause = "missing, or was made with an encoding or embedding model that is gone; run `branchwork reindex`."
            if not queries:
                raise BranchworkError(f"The index {self.collection.name} is {cause}")
            log.warning("The search leaves out %s, whose index is %s", ", ".join(lost), cause)

        def search(limit: int, where: Where) -> list[Hit]:
            """Search every version of the collection, and return the nearest hits among them all."""
            hits = [hit for collection, vector in queries.values() for hit in collection.search(vector, limit, where)]
            return sorted(hits, key=lambda hit: (hit.distance, hit.id))[:limit]

        return search

    def finds_its_first_document(self, batch_id: str) -> bool:
        """Check the stored index: a search for a document's own vector should find one just like it."""
        document = next(self.documents(self.source.rows(batch_id, self.columns)), None)
        if document is None:
            return True
        hits = self.searcher(document.content, [batch_id])(1, {PARTITION: batch_id})
        return bool(hits) and hits[0].distance < 1e-4

    def drop_unused(self) -> None:
        """Drop the collections of other versions that hold no batch any more."""
        with self._lock():
            used = set(self.record.scan().collect()["generation"])
            for generation, collection in (self.collection.stored_versions() if used else {}).items():
                if generation not in used and collection.version != self.collection.version:
                    collection.drop()

    def _lock(self, suffix: str = "") -> FileLock:
        """Return a file lock named after the collection and the suffix."""
        return FileLock(self.source.tables.folder("locks") / f"{self.collection.name}{suffix}.lock")

    def _recorded(self, batch_id: str) -> Row:
        """Return what was recorded when a batch was last indexed, or an empty row if it never was."""
        return next(self.record.rows(batch_id), {})

    def _fingerprint(self, batch_id: str) -> str:
        """Return a hash that changes when a batch's rows or the collection's version change."""
        return digest(self.source.fingerprints(batch_id), self.collection.version)

    def _update(self, batch_id: str, fingerprint: str, verify: bool) -> tuple[int, int]:
        """Bring a batch's vectors up to date, and return how many were added and how many removed.

        If the batch has only gained files, only those are read.
        """
        recorded, files = self._recorded(batch_id), self.source.paths(batch_id)
        removed, holder = 0, self.collection.stored_versions().get(recorded.get("generation", ""))
        if holder and (holder.version != self.collection.version or not files):
            self.record.replace(batch_id, [{"generation": recorded["generation"]}])
            removed = len(holder.ids({PARTITION: batch_id}))
            holder.delete_where({PARTITION: batch_id})
        if not files:
            self.record.replace(batch_id, [])
            return 0, removed
        with self._lock():
            collection = self._own_collection()
            generation = collection.prepare()
            self.record.replace(batch_id, [{"generation": generation}])
        known = recorded["files"] if not verify and recorded.get("generation") == generation else None
        known = known if known and set(known) <= set(files) else []
        # Listing IDs walks the whole collection, which a new batch does not need.
        stale = collection.ids({PARTITION: batch_id}) if (verify or recorded) and not known else set()
        count, added = self._write_missing(collection, batch_id, known, stale)
        collection.delete(stale)
        collection.settle()
        count += recorded["vectors"] if known else 0
        done = {"generation": generation, "fingerprint": fingerprint, "vectors": count, "files": files}
        self.record.replace(batch_id, [done])
        return added, removed + len(stale)

    def _own_collection(self) -> Collection:
        """Return the collection for this version. The first version has the plain name, and later ones a suffix."""
        wanted, stored = self.collection, self.collection.stored_versions().values()
        name = next((each.name for each in stored if each.version == wanted.version), None)
        if name is None and any(each.name == wanted.name for each in stored):
            name = f"{wanted.name}_{digest(wanted.version, length=8)}"
        return replace(wanted, name=name or wanted.name)

    def _write_missing(
        self, collection: Collection, batch_id: str, skip: Sequence[str], stale: set[str]
    ) -> tuple[int, int]:
        """Write the documents whose IDs are not in `stale`, and take the IDs of the others out of `stale`.

        Return the number of documents, and the number that were written.
        """
        progress, count, added = Progress(self.label, self.source.count(batch_id)), 0, 0

        def rows() -> Iterator[Row]:
            """Yield the batch's rows that are still to be indexed, reporting progress."""
            remaining = self.source.rows(batch_id, self.columns, skip=skip)
            while chunk := list(islice(remaining, _CHUNK)):
                yield from chunk
                progress.advance(len(chunk))

        documents = self.documents(rows())
        writes: deque[Future[int]] = deque()
        with ThreadPoolExecutor(_WRITES_AT_ONCE) as writers:
            while chunk := list(islice(documents, _CHUNK)):
                count += len(chunk)
                if new := [document for document in chunk if document.id not in stale]:
                    embedded = zip(new, self.embed([document.content for document in new]), strict=True)
                    entries = [{collection.key: each.id, **each.fields, VECTOR: vector} for each, vector in embedded]
                    writes.append(writers.submit(collection.upsert, entries))
                stale.difference_update(document.id for document in chunk)
                if len(writes) > _WRITES_AT_ONCE:
                    added += writes.popleft().result()
        progress.advance(progress.total - progress.done)
        return count, added + sum(write.result() for write in writes)
