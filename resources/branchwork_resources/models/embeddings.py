"""Sentence embeddings."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.memo import memoized
from branchwork_resources.models.pretrained import best_device, loading, locate


class Embedder:
    """A loaded sentence-transformers model, safe to share between threads."""

    def __init__(self, name: str, device: str | None = None) -> None:
        from sentence_transformers import SentenceTransformer

        found = locate(name)
        self.name, self.revision = found.name, found.revision
        with loading():
            self.model = SentenceTransformer(str(found.folder), device=device or best_device())
        self.dimension: int = self.model.get_embedding_dimension()
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one unit vector for each text. The model reads only the first `model.max_seq_length` tokens."""
        if not texts:
            return np.zeros((0, self.dimension), dtype=np.float32)
        with self._lock:
            return self.model.encode(list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False)


_load = cache(Embedder)
_loading = threading.Lock()


def embedder(name: str, device: str | None = None) -> Embedder:
    """Return the named embedding model, which loads once in each process."""
    with _loading:
        return _load(name, device)


def embed_cached(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embed texts as `Embedder.embed` does, reusing the vectors of texts that this process has embedded recently."""
    vectors = _cache_of(embedder)(sorted(texts))
    return np.array([vectors[text] for text in texts], dtype=np.float32)


@cache
def _cache_of(embedder: Embedder) -> Callable[[Iterable[str]], dict[str, NDArray[np.float32]]]:
    """Return a function that embeds texts with this model and remembers recent results."""
    return memoized(embedder.embed)
