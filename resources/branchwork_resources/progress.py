"""Progress of long steps: a line in the run's log now and then, and every change for a listener such as a bar."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

LOG_EVERY_SECONDS = 15
log = logging.getLogger("branchwork")

Listener = Callable[[str, float, float], None]
_listeners: list[Listener] = []
T = TypeVar("T")

written_tokens: Counter[str] = Counter()
"""The `prompt` and `decoded` tokens of the writer's replies in this process, counted as each reply arrives."""


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener(label, done, total)` for all progress made in this process."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


class Progress:
    """Counts the work done on one task. It tells the listeners of every change, and logs a line now and then."""

    def __init__(self, label: str, total: float) -> None:
        self.label, self.total, self.done = label, total, 0.0
        self._logged = time.monotonic()
        self.advance(0)

    def advance(self, amount: float = 1) -> None:
        """Count more work as done, tell the listeners, and log the progress if it is time to."""
        self.done += amount
        for listener in _listeners:
            listener(self.label, self.done, self.total)
        if time.monotonic() - self._logged >= LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            log.info("%s: %d of %d", self.label, self.done, self.total)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the items, reporting progress after each one."""
    progress = Progress(label, total)
    for item in items:
        yield item
        progress.advance()
