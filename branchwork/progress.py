"""Showing a command's progress on standard error: bars in a terminal, and a line every half minute in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from branchwork_resources.progress import listening

LINE_SECONDS = 30


@dataclass
class _Task:
    began: float
    done: float = 0
    total: float = 0

    def __str__(self) -> str:
        counts, seconds = f"{round(self.done, 1):,.12g} of {self.total:,.12g}", time.monotonic() - self.began
        if not self.done:
            return counts
        left = timedelta(seconds=round(seconds * (self.total - self.done) / self.done))
        return f"{counts}, {60 * self.done / seconds:,.1f} a minute, {left} left"


@contextmanager
def progress_bars(spent: Callable[[], str] | None = None) -> Iterator[None]:
    """Show this process's progress on standard error during the block.

    A terminal gets bars, and a log gets a line every half minute, to which `spent` adds the cost so far.
    """
    with _bars() if Console(stderr=True).is_terminal else _lines(spent):
        yield


@contextmanager
def _bars() -> Iterator[None]:
    """Show a progress bar for each task while the block runs."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=2) as bars:

        def update(label: str, done: float, total: float) -> None:
            if label not in tasks:
                tasks[label] = bars.add_task(label)
            bars.update(tasks[label], completed=round(done, 6), total=total)

        with listening(update):
            yield


@contextmanager
def _lines(spent: Callable[[], str] | None) -> Iterator[None]:
    """Print a line of progress at intervals while the block runs, with what `spent` says of the cost."""
    tasks: dict[str, _Task] = {}
    ended = threading.Event()

    def update(label: str, done: float, total: float) -> None:
        task = tasks.setdefault(label, _Task(time.monotonic()))
        task.done, task.total = round(done, 6), total

    def report() -> None:
        """Print the unfinished tasks at intervals, until the block ends."""
        while not ended.wait(LINE_SECONDS):
            going = [f"{label}: {task}." for label, task in list(tasks.items()) if task.done < task.total]
            print(
                time.strftime("%X"), *going or ["Working."], *([spent()] if spent else []), file=sys.stderr, flush=True
            )

    threading.Thread(target=report, daemon=True).start()
    try:
        with listening(update):
            yield
    finally:
        ended.set()
