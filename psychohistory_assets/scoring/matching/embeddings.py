"""Embed texts and compare them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.client import Models
from branchwork_resources.models.embeddings import embed_cached


def embed(models: Models, texts: Sequence[str]) -> NDArray[np.float32]:
    """Return a unit vector for each text, reusing those that were computed recently."""
    return embed_cached(models.embedder(), texts)


def cosines(models: Models, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """Return the cosine similarity between the embeddings of each pair of texts."""
    if not pairs:
        return []
    vectors = embed(models, [text for pair in pairs for text in pair])
    return (vectors[::2] * vectors[1::2]).sum(axis=1).tolist()
