"""Remembering what a model made of each text. Training scores a world many times with one passage changed."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from cachetools import LRUCache

TEXTS = 8192
T = TypeVar("T")


def remembering(judge: Callable[[Sequence[str]], Iterable[T]]) -> Callable[[Iterable[str]], dict[str, T]]:
    """Wrap a function of many texts so that it sees only new ones, from one thread at a time."""
    recent: LRUCache[str, T] = LRUCache(TEXTS)
    lock = threading.Lock()

    def recall(texts: Iterable[str]) -> dict[str, T]:
        wanted = list(dict.fromkeys(texts))
        with lock:
            found = {text: recent[text] for text in wanted if text in recent}
            if new := [text for text in wanted if text not in found]:
                found.update(zip(new, judge(new), strict=True))
                recent.update(found)
        return found

    return recall
