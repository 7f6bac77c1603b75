"""Work that follows a request, on a thread of its own. What is due is stored, so a restart loses only the reminder."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from branchwork_resources.errors import BranchworkError
from lore_assets.errors import NotFound

CLOSING_SECONDS = 10

log = logging.getLogger(__name__)


class Backlog:
    """Calls `step(story ID, line IDs)` for each story in turn, and again for as long as that returns true.

    Each step waits until `held_up()` has been false for `quiet_seconds`.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[str, set[int]], bool],
        quiet_seconds: float = 0,
        held_up: Callable[[], bool] = lambda: False,
    ) -> None:
        self.name = name
        self.problems: dict[str, str] = {}
        """Why each story's last step failed."""
        self._step, self._quiet_seconds, self._held_up = step, quiet_seconds, held_up
        self._due: dict[str, set[int]] = {}
        self._current: str | None = None
        self._changed, self._closing = threading.Condition(), False

    def add(self, story_id: str, line_ids: Iterable[int] = ()) -> None:
        with self._changed:
            self.problems.pop(story_id, None)
            self._due.setdefault(story_id, set()).update(line_ids)
            self._changed.notify()

    def has(self, story_id: str) -> bool:
        with self._changed:
            return story_id in self._due or story_id == self._current

    @contextmanager
    def running(self) -> Iterator[None]:
        worker = threading.Thread(target=self._work, name=self.name, daemon=True)
        worker.start()
        try:
            yield
        finally:
            with self._changed:
                self._closing = True
                self._changed.notify()
            worker.join(CLOSING_SECONDS)

    def _work(self) -> None:
        while taken := self._take():
            story_id, line_ids = taken
            try:
                if self._step(story_id, line_ids):
                    self.add(story_id)
            except NotFound:
                pass  # The story was deleted.
            except Exception as error:  # The work stays due, and the thread has to live on.
                self.problems[story_id] = str(error).partition("\n")[0]
                log.warning("Stopped at %s: %s", self.name, error, exc_info=not isinstance(error, BranchworkError))

    def _take(self) -> tuple[str, set[int]] | None:
        with self._changed:
            self._current = None
            self._changed.wait_for(lambda: self._due or self._closing)
            while not self._closing and (self._changed.wait(self._quiet_seconds) or self._held_up()):
                pass
            if self._closing:
                return None
            self._current = next(iter(self._due))
            return self._current, self._due.pop(self._current)
