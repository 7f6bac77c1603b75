"""Keep Milvus in step with the passages in SQLite."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.storage.vectors import Collection, Vectors
from branchwork_resources.storage.vectors.mirror import Document, Mirror, Update
from lore_assets.store.database import Database
from lore_assets.store.schema import index_state, passages, removed_passages

FIELDS = {"story_id": 100, "content_type": 50, "text": 5000}
WRITE_BATCH = 256
EMBED_BATCH = 16
"""Small, because a writer's query waits for the batch that the embedding model is working on."""


class StoryIndex:
    """The Milvus collection of passages. SQLite keeps the vectors too, so refilling it embeds nothing again."""

    def __init__(self, database: Database, vectors: Vectors) -> None:
        self.database, self.vectors = database, vectors
        self.model_name = vectors.settings.embedding_model
        self.reachable = True
        """False from a failed call until the next catch-up, so that searches do not each wait out an outage."""
        self._embedding = threading.Lock()

    @property
    def embedder(self) -> Embedder:
        return self.vectors.embedder()

    @property
    def collection(self) -> Collection:
        """The Milvus collection of story passages for the current embedding model."""
        version = f"1 {self.model_name}"
        return Collection(
            self.vectors, "story_embeddings", self.embedder.dimension, FIELDS, version=version, key="embedding_id"
        )

    @property
    def lacks_vector(self) -> sa.ColumnElement[bool]:
        """The SQL condition that a passage has not been embedded by the present model."""
        return passages.c.embedded_by.is_distinct_from(self.model_name)

    def catch_up(self) -> int:
        """Send Milvus every passage that was added or removed since the last call, and return how many were added."""
        total = 0
        while written := self.step():
            total += written
        return total

    def step(self) -> int:
        """Send Milvus the removals and one batch of new passages, the newest first. Return how many were added."""
        with self.database.lock("index"):
            try:
                written, _ = Mirror(self.collection, self._vectors).catch_up(self._pending_updates)
            except Exception:
                self.reachable = False
                raise
        self.reachable = True
        return written

    def embed(self, passage_ids: Sequence[int]) -> None:
        """Embed those of the passages that have no vector yet."""
        for start in range(0, len(passage_ids), EMBED_BATCH):
            wanted = passages.c.id.in_(passage_ids[start : start + EMBED_BATCH])
            with self._embedding:
                if rows := self._read(sa.select(passages.c.id, passages.c.text).where(wanted, self.lacks_vector)):
                    self._store_vectors(rows, self.embedder.embed([row.text for row in rows]))

    def _store_vectors(self, rows: Sequence[Any], vectors: NDArray[np.float32]) -> None:
        update = passages.update().where(passages.c.id == sa.bindparam("passage")).values(embedded_by=self.model_name)
        values = [
            {"passage": row.id, "vector": v.astype("<f4").tobytes()} for row, v in zip(rows, vectors, strict=True)
        ]
        with self.database.write() as db:
            db.execute(update, values)

    def _vectors(self, passage_ids: Sequence[int]) -> NDArray[np.float32]:
        """Return the passages' vectors, embedding those that lack one. A deleted passage gets zeros."""
        self.embed(passage_ids)
        rows = self._read(sa.select(passages.c.id, passages.c.vector).where(passages.c.id.in_(passage_ids)))
        stored = {row.id: vector_of(row.vector) for row in rows if row.vector}
        # A passage that has just been deleted is among the next step's removals.
        gone = np.zeros(self.embedder.dimension, np.float32)
        return np.stack([stored.get(passage_id, gone) for passage_id in passage_ids])

    def _pending_updates(self, generation: str) -> Iterator[Update]:
        """Yield the removals and the next batch of passages that Milvus lacks, and record each as done afterwards."""
        if self._read(index_state.select())[0].generation != generation:
            with self.database.write() as db:
                db.execute(passages.update().where(passages.c.indexed).values(indexed=False))
                db.execute(index_state.update().values(generation=generation))
        while gone := [row.embedding_id for row in self._read(removed_passages.select().limit(4096))]:
            yield Update(removed=gone)
            with self.database.write() as db:
                db.execute(removed_passages.delete().where(removed_passages.c.embedding_id.in_(gone)))
        waiting = passages.select().where(~passages.c.indexed).order_by(passages.c.id.desc()).limit(WRITE_BATCH)
        # Texts of a like length waste least on padding.
        if rows := sorted(self._read(waiting), key=lambda row: len(row.text)):
            yield Update([Document(row.embedding_id, row.id, {f: getattr(row, f) for f in FIELDS}) for row in rows])
            sent = passages.c.embedding_id.in_([row.embedding_id for row in rows])
            with self.database.write() as db:
                db.execute(passages.update().where(sent).values(indexed=True))

    def _read(self, query: sa.Select[Any]) -> Sequence[sa.Row[Any]]:
        """Run a query on SQLite, and return all its rows."""
        with self.database.read() as db:
            return db.execute(query).all()


def vector_of(stored: bytes) -> NDArray[np.float32]:
    """Decode a vector as SQLite stores it."""
    return np.frombuffer(stored, "<f4")
