"""The event loop on which every judge and scorer in a process works, so that a question needs no thread of its own."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_starting = threading.Lock()


@cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    """Start the loop. A forked process has none of its parent's threads, and so gets another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="judge", daemon=True).start()
    return loop


class Tasks:
    """Runs coroutines on the shared loop. A callback on one of its futures runs there too, and must not block."""

    def __init__(self) -> None:
        with _starting:
            self._loop = _loop_of(os.getpid())
        self._running: set[asyncio.Task] = set()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start a coroutine from another thread. Cancelling the future cancels it."""
        return asyncio.run_coroutine_threadsafe(self._watched(work), self._loop)

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a coroutine from the loop's own thread."""
        self._watch(task := self._loop.create_task(work))
        return task

    def cancel(self) -> None:
        """Cancel the coroutines that this object started, and wait until they have ended."""
        asyncio.run_coroutine_threadsafe(self._cancel(), self._loop).result()

    def _watch(self, task: Any) -> None:
        """Keep track of a task until it ends, so that it can be cancelled."""
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _watched(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine, keeping track of its task so that it can be cancelled."""
        self._watch(asyncio.current_task())
        return await work

    async def _cancel(self) -> None:
        """Cancel every running task, and wait for them to end."""
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
