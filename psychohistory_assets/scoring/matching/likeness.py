"""Embeddings of events. Matching meets each text many times, so the recent ones are remembered."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.embeddings import embedder
from branchwork_resources.models.memo import memoized

_model = cache(embedder)


@memoized
def _embed(texts: Sequence[str]) -> NDArray[np.float32]:
    return _model().embed(texts)


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    found = _embed(sorted(texts))
    return np.array([found[text] for text in texts])


def cosines(pairs: Sequence[tuple[str, str]]) -> list[float]:
    if not pairs:
        return []
    vectors = embed([text for pair in pairs for text in pair])
    return (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
