"""Embed texts, remembering recent ones, since matching and retrieval meet each text many times."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.client import Models
from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.models.memo import memoized


def embed(models: Models, texts: Sequence[str]) -> NDArray[np.float32]:
    found = _remembering(models.embedder())(sorted(texts))
    return np.array([found[text] for text in texts])


def cosines(models: Models, pairs: Sequence[tuple[str, str]]) -> list[float]:
    if not pairs:
        return []
    vectors = embed(models, [text for pair in pairs for text in pair])
    return (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()


@cache
def _remembering(embedder: Embedder) -> Callable[[Iterable[str]], dict[str, NDArray[np.float32]]]:
    return memoized(embedder.embed)
