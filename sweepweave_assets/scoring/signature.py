"""MinHash signatures of prose, by which near duplicates are found without comparing every pair of worlds.

Signatures are stored, and those of different releases are compared: nothing here may change within a table format.
"""

import hashlib
import zlib
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from sweepweave_assets.scoring.passages import words

HASHES, BANDS, SHINGLE = 128, 32, 3
NEAR = 0.5
"""The share of three-word runs in common, out of those in either, from which two worlds are duplicates."""

_MULTIPLIERS, _OFFSETS, _MIXERS = (
    np.frombuffer(hashlib.shake_128(b"branchwork minhash").digest(3 * HASHES * 8), "<u8").reshape(3, HASHES) | 1
)


def signature(texts: Iterable[str], names: Collection[str]) -> list[int]:
    """Return a signature of the texts that stays the same if they are reordered or the cast is renamed."""
    shingles = set()
    for text in texts:
        found = ["" if word in names else word for word in words(text)]
        shingles |= {" ".join(found[start : start + SHINGLE]) for start in range(max(1, len(found) - SHINGLE + 1))}
    hashes = np.array([zlib.crc32(shingle.encode()) for shingle in shingles or {""}], np.uint64)
    return [
        int(least) >> 33
        for least in np.min([_least(part) for part in np.array_split(hashes, len(hashes) // 4096 + 1)], axis=0)
    ]


def _least(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return the smallest value that each of the MinHash functions gives for these hashes."""
    return (hashes[:, None] * _MULTIPLIERS + _OFFSETS).min(axis=0)


def bands(signatures: NDArray[np.int32]) -> NDArray[np.int64]:
    """Return lookup keys for each signature, such that similar worlds probably have a key in common.

    The chance is 87% for worlds that are 50% alike, and 99% for worlds that are 60% alike.
    """
    mixed = signatures.astype(np.uint64) * _MIXERS
    return mixed.reshape(len(signatures), BANDS, HASHES // BANDS).sum(axis=2).view(np.int64)


def similarity(ones: NDArray[np.int32], others: NDArray[np.int32]) -> NDArray[np.float64]:
    """Estimate, for each pair of signatures, the share of three-word runs that the two worlds have in common."""
    return (ones == others).mean(axis=-1)
