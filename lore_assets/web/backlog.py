"""A queue of background work. The database records what is still to do, so a restart loses only the order."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from branchwork_resources.errors import BranchworkError
from lore_assets.errors import NotFound

CLOSING_SECONDS = 3

log = logging.getLogger(__name__)


class Backlog:
    """A thread that takes the waiting stories in turn, and calls `step(story ID, line ID or None)` once for each.

    A story keeps its turns while it has lines waiting or `step` returns true. The lines that were added last go first,
    so a writer's new line does not wait for a whole book. Each step waits until `held_up()` has been false for
    `quiet_seconds`. A step that fails takes its story out of the queue.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[str, int | None], bool],
        quiet_seconds: float = 0,
        held_up: Callable[[], bool] = lambda: False,
    ) -> None:
        self.name = name
        self.problems: dict[str, str] = {}
        """Why each story's last step failed."""
        self._step, self._quiet_seconds, self._held_up = step, quiet_seconds, held_up
        self._due: dict[str, list[int]] = {}
        self._current: str | None = None
        self._changed, self._closing = threading.Condition(), False

    def add(self, story_id: str, line_ids: Iterable[int] = ()) -> None:
        """Queue a story, and any of its lines."""
        with self._changed:
            self.problems.pop(story_id, None)
            self._due[story_id] = list(dict.fromkeys([*line_ids, *self._due.get(story_id, ())]))
            self._changed.notify()

    def remove(self, story_id: str) -> None:
        """Take a story out of the queue. A step that has begun is finished."""
        with self._changed:
            self._due.pop(story_id, None)

    def has(self, story_id: str) -> bool:
        """Return whether work on the story is waiting or under way."""
        with self._changed:
            return story_id in self._due or story_id == self._current

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the thread for the length of the block."""
        worker = threading.Thread(target=self._work, name=self.name, daemon=True)
        worker.start()
        try:
            yield
        finally:
            self.close()
            worker.join(CLOSING_SECONDS)

    def close(self) -> None:
        """Start no more steps. If the present one now fails, as it will when its model is closed, nothing is logged."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def _work(self) -> None:
        """Run the queued steps one at a time until the queue is closed, and record why any of them fails."""
        while taken := self._wait_for_next():
            story_id, line_id = taken
            try:
                if self._step(story_id, line_id):
                    self.add(story_id)
            except NotFound:  # The story was deleted.
                self.remove(story_id)
            except Exception as error:  # The work stays due in the database, and the thread has to live on.
                if self._closing:
                    return
                self.remove(story_id)
                self.problems[story_id] = str(error).partition("\n")[0]
                log.warning("Stopped at %s: %s", self.name, error, exc_info=not isinstance(error, BranchworkError))

    def _wait_for_next(self) -> tuple[str, int | None] | None:
        """Wait for work and a quiet moment, then return the next story and line, or None once the queue is closed."""
        with self._changed:
            self._current = None
            while True:
                self._changed.wait_for(lambda: self._due or self._closing)
                if self._closing:
                    return None
                disturbed = self._changed.wait(self._quiet_seconds)
                if self._due and not (disturbed or self._held_up()):
                    break
            self._current = next(iter(self._due))
            line_ids = self._due.pop(self._current)
            if line_ids[1:]:
                self._due[self._current] = line_ids[1:]
            return self._current, next(iter(line_ids), None)
