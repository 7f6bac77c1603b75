"""How common each token of a byte-pair vocabulary is in ordinary text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def log_frequencies(pieces: Sequence[str]) -> NDArray[np.float64]:
    """Merges are numbered by frequency, so Zipf's law gives each token's share."""
    ranks = np.array([30 if len(piece) == 1 else max(index - 250, 1) for index, piece in enumerate(pieces)])
    return -np.log(ranks + 10.0) - np.log((1 / (ranks + 10.0)).sum())
