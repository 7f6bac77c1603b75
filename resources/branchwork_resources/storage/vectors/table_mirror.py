"""The mirror of a Delta table, kept a partition at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from filelock import FileLock
from numpy.typing import NDArray

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.pretrained import locate
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import PARTITION, Row, StoredTable, Table
from branchwork_resources.storage.vectors.client import Vectors
from branchwork_resources.storage.vectors.collection import Collection
from branchwork_resources.storage.vectors.mirror import Document, Mirror, Update

_CHUNK = 2048


def addressed(content: Any, fields: dict[str, str]) -> Document:
    """A document whose ID changes with anything in it."""
    return Document(digest(content, fields, length=24), content, fields)


@dataclass(frozen=True)
class Synced:
    vectors: int
    fingerprint: str
    added: int = 0
    removed: int = 0


@dataclass(frozen=True)
class TableMirror(Mirror):
    """`documents` streams a partition of `source`, less some files. Each one's fields have it as `batch_id`."""

    source: StoredTable
    documents: Callable[[str, Sequence[str]], Iterator[Document]]
    label: str

    @property
    def record(self) -> StoredTable:
        """What each partition last put in the collection. The fingerprint is null until that is complete."""
        columns = {"generation": pl.String, "fingerprint": pl.String, "vectors": pl.Int64, "files": pl.List(pl.String)}
        name = f"{self.source.name.partition('/')[0]}/indexed/{self.collection.name}"
        return self.source.tables[Table(name, columns)]

    def sync(self, partition: str, *, verify: bool = False) -> Synced:
        """Add the partition's missing vectors and remove its stale ones. Unless `verify` is set, trust the record."""
        with FileLock(self.source.tables.folder("locks") / f"{self.collection.name}.{partition}.lock"):
            verify |= bool(self.record.discard_damaged(partition))
            fingerprint, changes = self._fingerprint(partition), (0, 0)
            if verify or not self.is_current(partition):
                changes = self.catch_up(partial(self._backlog, partition, fingerprint, verify))
            return Synced(self._recorded(partition).get("vectors", 0), fingerprint, *changes)

    def holds(self, partition: str) -> bool:
        """Whether the partition's last sync was finished, and its vectors are still there."""
        recorded = self._recorded(partition)
        return bool(recorded.get("fingerprint")) and recorded["generation"] == self.collection.generation()

    def is_current(self, partition: str) -> bool:
        if not (recorded := self._recorded(partition)):
            return not self.source.count(partition)
        return recorded["fingerprint"] == self._fingerprint(partition) and self.holds(partition)

    def partitions(self) -> list[str]:
        return sorted({*self.source.batches(), *self.record.batches()})

    def require_held(self, partitions: Sequence[str] | None = None) -> None:
        """Refuse partitions whose vectors are in a store that has gone, or were made with another encoding or model."""
        generations = set(self.record.scan(partitions).collect()["generation"])
        if generations and generations != {self.collection.generation()}:
            raise BranchworkError(
                f"The index {self.collection.name} is missing, or was made with another encoding or embedding model; "
                "run `branchwork reindex`."
            )

    def finds_its_first_document(self, partition: str) -> bool:
        """A probe of the stored index: whether a search for a document's own vector finds one just like it."""
        document = next(self.documents(partition, ()), None)
        if document is None:
            return True
        hits = self.collection.search(self.embed([document.content])[0], 1, {PARTITION: partition})
        return bool(hits) and hits[0].distance < 1e-4

    def _recorded(self, partition: str) -> Row:
        return next(self.record.rows(partition), {})

    def _fingerprint(self, partition: str) -> str:
        return digest(self.source.fingerprints(partition), self.collection.version)

    def _backlog(self, partition: str, fingerprint: str, verify: bool, generation: str) -> Iterator[Update]:
        """Where the table has only gained files, only those are read."""
        recorded, files = self._recorded(partition), self.source.paths(partition)
        known = recorded["files"] if not verify and recorded.get("generation") == generation else None
        known = known if known and set(known) <= set(files) else []
        # Listing IDs walks the whole collection, which a new partition has no need of.
        stale = self.collection.ids({PARTITION: partition}) if (verify or recorded) and not known else set()
        self.record.replace(partition, [{"generation": generation}])
        count = sum(1 for _ in self.documents(partition, known))
        documents, progress = self.documents(partition, known), Progress(self.label, count)
        while chunk := list(islice(documents, _CHUNK)):
            yield Update(added=[document for document in chunk if document.id not in stale])
            stale.difference_update(document.id for document in chunk)
            progress.advance(len(chunk))
        yield Update(removed=list(stale))
        self.collection.settle()
        count += recorded["vectors"] if known else 0
        done = {"generation": generation, "fingerprint": fingerprint, "vectors": count, "files": files}
        self.record.replace(partition, [done] if self.source.count(partition) else [])


def text_collection(vectors: Vectors, name: str, fields: dict[str, int], nprobe: int) -> Collection:
    """A collection of sentence embeddings, whose version is the model's. The model is loaded only to create it."""
    model = locate(vectors.settings.embedding_model)
    return Collection(
        vectors, name, lambda: vectors.embedder().dimension, fields, f"{model.name} {model.revision}", nprobe=nprobe
    )


def embed_texts(vectors: Vectors, texts: Sequence[str]) -> NDArray[np.float32]:
    return vectors.embedder().embed(texts)
