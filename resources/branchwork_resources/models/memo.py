"""Caching a model's output for each input, since training and matching meet the same texts many times."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from cachetools import LRUCache

INPUTS = 20_000
K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def memoized(compute: Callable[[Sequence[K]], Iterable[T]]) -> Callable[[Iterable[K]], dict[K, T]]:
    """Add a cache to a function that maps a list of inputs to a list of results.

    The wrapper returns a dict from each input to its result. The function is called only with inputs that are not
    cached, from one thread at a time, and never with an empty list.
    """
    recent: LRUCache[K, T] = LRUCache(INPUTS)
    lock = threading.Lock()

    def recall(inputs: Iterable[K]) -> dict[K, T]:
        """Return the output for each input, computing only those that are not in the cache."""
        wanted = list(dict.fromkeys(inputs))
        with lock:
            found = {key: recent[key] for key in wanted if key in recent}
            if new := [key for key in wanted if key not in found]:
                found.update(zip(new, compute(new), strict=True))
                recent.update(found)
        return found

    return recall
