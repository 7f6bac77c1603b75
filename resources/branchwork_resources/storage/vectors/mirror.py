"""Keeping a Milvus collection equal to the store that holds the truth, so that a killed run loses no work."""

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
    added: Sequence[Document] = ()
    removed: Sequence[str] = ()


Backlog = Callable[[str], Iterator[Update]]
"""Yields the updates that a collection of some generation lacks. It is resumed only once an update is durable."""


@dataclass(frozen=True)
class Mirror:
    collection: Collection
    embed: Callable[[Sequence[Any]], NDArray[np.float32]]

    def catch_up(self, backlog: Backlog) -> tuple[int, int]:
        """Apply the updates, and return how many vectors were added and how many removed."""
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
