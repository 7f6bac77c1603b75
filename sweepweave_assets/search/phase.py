"""Encodes a property's value, and a change in it, as a vector of Fourier phase features.

A state s is a vector of unit phasors, psi(s) = exp(i(theta + phi s)). An effect is the diagonal unitary
U(delta) = exp(i phi delta), so U(delta) psi(s) = psi(s + delta). This is ordinary arithmetic on complex numbers, with
no quantum hardware and no quantum speed-up. The phases theta and frequencies phi come from the property's name alone,
so all worlds share one space, in which different properties are nearly orthogonal.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

VERSION = "phase 1"
PHASORS = 32
DIMENSION = 4 * PHASORS  # a state and an operator, each with real and imaginary parts
BOUND = 1.0
# The widest gap, between changes of -2 and +2, turns no phasor by more than half a turn, so no two changes look alike.
MAX_FREQUENCY = np.pi / (4 * BOUND)
OPERATOR_SHARE = 2 / 3
OTHER_MOTIONS = 0.6
"""Any two transitions with the same motion are more similar than this. Those with different ones are far less."""

Phasors = NDArray[np.complex128]


def motion(name: str, delta: float) -> str:
    """Name a property together with the direction in which it moves, as in `trust up`."""
    return f"{name.casefold()} {'up' if delta > 0 else 'down' if delta < 0 else 'still'}"


def encode(name: str, before: float | None, delta: float) -> NDArray[np.float32]:
    """Encode one change to a property, and the state that it starts from, as a vector. See `encode_all`."""
    return encode_all([(name, before, delta)])[0]


def encode_all(transitions: Sequence[tuple[str, float | None, float]]) -> NDArray[np.float32]:
    """Encode each (property, state, change) as a unit vector, so that similar changes are near each other.

    The first half is the state. The second is the operator applied to a carrier that depends on the direction, which
    keeps a small rise apart from a small fall. A query may give no state, and then matches every state equally.
    """
    names, befores, deltas = zip(*transitions, strict=True)
    before, delta = (np.array(values, dtype=float)[:, None] for values in (befores, deltas))
    frequencies = np.array([_frequencies(name.casefold()) for name in names])
    held = np.array([_carrier(name.casefold()) for name in names])
    held *= np.exp(1j * frequencies * np.nan_to_num(before).clip(-BOUND, BOUND)) * ~np.isnan(before)
    moved = np.array([_carrier(motion(name, change)) for name, change in zip(names, deltas, strict=True)])
    moved *= np.exp(1j * frequencies * delta.clip(-2 * BOUND, 2 * BOUND))
    both = np.hstack([held * (1 - OPERATOR_SHARE) ** 0.5, moved * OPERATOR_SHARE**0.5])
    return both.astype(np.complex64).view(np.float32)


def closeness(name: str, one: tuple[float | None, float], other: tuple[float, float]) -> float:
    """Return how similar two (state, change) pairs of one property are, where 1 means the same."""
    before = None if one[0] is None else other[0]
    return 1 - float(np.linalg.norm(np.subtract(*encode_all([(name, *one), (name, before, other[1])]))))


def _uniform(seed: str) -> NDArray[np.float64]:
    """Derive numbers between 0 and 1 from a hash of `seed`. Unlike NumPy's generators, this never changes."""
    return np.frombuffer(hashlib.shake_256(seed.encode()).digest(4 * PHASORS), dtype="<u4") / 2**32


@lru_cache(maxsize=4096)
def _frequencies(name: str) -> NDArray[np.float64]:
    """Derive a property's frequencies from its name, one from each of equal bands so that all are comparable."""
    return MAX_FREQUENCY * (np.arange(PHASORS) + _uniform(f"frequency {name}")) / PHASORS


@lru_cache(maxsize=4096)
def _carrier(name: str) -> Phasors:
    """Derive a unit vector of complex phases from a name."""
    return np.exp(2j * np.pi * _uniform(f"phase {name}")) / PHASORS**0.5
