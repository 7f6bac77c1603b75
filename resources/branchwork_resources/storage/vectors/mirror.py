"""Applying a database's pending changes to the Milvus collection that indexes it, so that a killed run can resume."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.storage.vectors.collection import Collection


@dataclass(frozen=True)
class Document:
    """What one vector is made from, and the fields stored with it."""

    id: str
    content: Any
    fields: dict[str, str]


@dataclass(frozen=True)
class Update:
    """Documents to add to a collection, and the IDs to remove from it."""

    added: Sequence[Document] = ()
    removed: Sequence[str] = ()


Backlog = Callable[[str], Iterator[Update]]
"""Given a collection's generation, yields the updates that it lacks. Each is stored before the next is asked for."""


@dataclass(frozen=True)
class Mirror:
    """A collection, and the function that makes its vectors."""

    collection: Collection
    embed: Callable[[Sequence[Any]], NDArray[np.float32]]

    def catch_up(self, backlog: Backlog) -> tuple[int, int]:
        """Apply the backlog's updates to the collection, and return how many vectors were added and removed."""
        added = removed = 0
        for update in backlog(self.collection.prepare()):
            self.collection.delete(update.removed)
            if update.added:
                vectors = self.embed([document.content for document in update.added])
                self.collection.upsert(
                    {self.collection.key: document.id, **document.fields, "embedding": vector}
                    for document, vector in zip(update.added, vectors, strict=True)
                )
            added, removed = added + len(update.added), removed + len(update.removed)
        return added, removed
