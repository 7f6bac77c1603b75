"""Collections of sentence embeddings. The version of one is the name and revision of its embedding model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.pretrained import locate
from branchwork_resources.storage.vectors.client import Vectors
from branchwork_resources.storage.vectors.collection import Collection
from branchwork_resources.storage.vectors.table_mirror import Embed


def text_collection(vectors: Vectors, name: str, fields: dict[str, int], nprobe: int) -> Collection:
    """Describe a collection for the embedding model in the settings. The model is loaded only to create it."""
    version = _version(vectors.settings.embedding_model)
    return Collection(vectors, name, lambda: vectors.embedder().dimension, fields, version, nprobe=nprobe)


def text_embedding(vectors: Vectors, version: str) -> Embed | None:
    """Return the function that embeds texts for a version, or None if its model has changed or cannot be found."""
    model = version.rpartition(" ")[0]
    try:
        if _version(model) != version:
            return None
    except BranchworkError:
        return None

    def embed(texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a vector for each text, embedding a repeated text only once."""
        positions = {text: position for position, text in enumerate(dict.fromkeys(texts))}
        return vectors.embedder(model).embed(list(positions))[[positions[text] for text in texts]]

    return embed


def _version(model: str) -> str:
    """Return an embedding model's name and revision as one string."""
    found = locate(model)
    return f"{found.name} {found.revision}"
