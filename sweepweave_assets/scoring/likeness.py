"""Embeddings of prose. The rubric's ranges are this model's, so it does not follow the embedding setting."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.embeddings import embedder
from branchwork_resources.models.memo import memoized

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@memoized
def embed(texts: Sequence[str]) -> list[NDArray[np.float32]]:
    """Texts go with others of about their length, so that little is spent on padding."""
    vectors: dict[str, NDArray[np.float32]] = {}
    for _, alike in groupby(sorted(texts, key=len), lambda text: len(text).bit_length()):
        group = list(alike)
        vectors.update(zip(group, embedder(EMBEDDER).embed(group), strict=True))
    return [vectors[text] for text in texts]
