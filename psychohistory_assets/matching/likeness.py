"""Embeddings of events. Matching meets each text many times, so the recent ones are remembered."""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from resources.embeddings import embedder

_recent: LRUCache[str, NDArray[np.float32]] = LRUCache(20_000)
_lock = threading.Lock()
_model = cache(embedder)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    with _lock:
        found = {text: _recent[text] for text in texts if text in _recent}
        new = sorted(set(texts).difference(found))
        found.update(zip(new, _model().embed(new), strict=True))
        _recent.update({text: found[text] for text in new})
    return np.array([found[text] for text in texts])


def cosines(pairs: Sequence[tuple[str, str]]) -> list[float]:
    if not pairs:
        return []
    vectors = embed([text for pair in pairs for text in pair])
    return (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
