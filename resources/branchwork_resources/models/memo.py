"""Remembering what a model made of each input. Training and matching meet the same texts many times."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from cachetools import LRUCache

INPUTS = 20_000
K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


def memoized(judge: Callable[[Sequence[K]], Iterable[T]]) -> Callable[[Iterable[K]], dict[K, T]]:
    """Wrap a function of many inputs so that it sees only new ones, from one thread at a time, and never none."""
    recent: LRUCache[K, T] = LRUCache(INPUTS)
    lock = threading.Lock()

    def recall(inputs: Iterable[K]) -> dict[K, T]:
        wanted = list(dict.fromkeys(inputs))
        with lock:
            found = {key: recent[key] for key in wanted if key in recent}
            if new := [key for key in wanted if key not in found]:
                found.update(zip(new, judge(new), strict=True))
                recent.update(found)
        return found

    return recall
