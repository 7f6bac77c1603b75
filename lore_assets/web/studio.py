"""What a running app holds: the database, the model, and the threads that work behind the writer."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, TypeVar

import anyio

from branchwork_resources import progress
from branchwork_resources.storage import vectors
from lore_assets import continuity, extraction
from lore_assets.asking import ModelSource
from lore_assets.search.index import StoryIndex
from lore_assets.store.database import Database
from lore_assets.web.backlog import Backlog
from lore_assets.web.model_watch import ModelWatch

T = TypeVar("T")
Lane = Literal["saving", "searching", "generating"]
Task = Literal["lore", "summaries", "version", "continuity"]
Record = Callable[[str, str, dict[str, Any]], None]
"""Told of each asset that the app makes: its name, the story's ID and some figures."""

LANE_THREADS: dict[Lane, int] = {"saving": 16, "searching": 16, "generating": 32}
GATHER_SECONDS, RETRY_SECONDS, IDLE_SECONDS = 0.5, 3, 30
QUIET_SECONDS = 1.5
"""Descriptions wait until no names have been listed for this long, since both want the whole processor."""
DESCRIBED_AT_ONCE = 8

log = logging.getLogger(__name__)


class Studio:
    def __init__(self, source: ModelSource, record: Record | None) -> None:
        self.database = Database()
        self.index = StoryIndex(self.database)
        self.record: Record = record or (lambda *_: None)
        self.work: dict[str, tuple[float, float]] = {}
        """How far each labelled piece of work has come."""
        self.tasks: Counter[tuple[str, Task]] = Counter()
        """What requests are having done to each story, so that a page opened meanwhile can show it."""
        self.descriptions = Backlog("descriptions", self._describe, QUIET_SECONDS, self._is_listing)
        self.checks = Backlog("continuity", self._check)
        self.model = ModelWatch(source)
        self.lanes = {lane: anyio.CapacityLimiter(threads) for lane, threads in LANE_THREADS.items()}
        self._changed, self._closing = threading.Event(), threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        indexer = threading.Thread(target=self._keep_indexed, name="indexer", daemon=True)
        indexer.start()
        try:
            with (
                progress.listening(lambda label, done, total: self.work.update({label: (done, total)})),
                self.descriptions.running(),
                self.checks.running(),
            ):
                yield
        finally:
            self._closing.set()
            self._changed.set()
            indexer.join(timeout=30)
            self.database.close()

    async def run(self, lane: Lane, function: Callable[..., T], *arguments: Any) -> T:
        """Each lane has threads of its own, so that no number of generations or searches can hold up a save."""
        return await anyio.to_thread.run_sync(function, *arguments, limiter=self.lanes[lane], abandon_on_cancel=True)

    async def save(self, change: Callable[..., T], *arguments: Any, **named: Any) -> T:
        """Commit `change(db, ...)`, and have the index follow."""

        def commit() -> T:
            with self.database.write() as db:
                return change(db, *arguments, **named)

        try:
            return await self.run("saving", commit)
        finally:
            self._changed.set()

    async def perform(self, task: Task, story_id: str, work: Callable[..., T], *arguments: Any) -> T:
        """Run a long piece of work on a story, `work(database, ...)`, and have the index follow."""
        self.tasks[story_id, task] += 1
        try:
            return await self.run("generating", partial(work, self.database, *arguments))
        finally:
            self.tasks -= Counter([(story_id, task)])
            self._changed.set()

    async def generate(self, task: Task, work: Callable[..., T], story_id: str, *arguments: Any) -> T:
        """The same for `work(database, model source, story ID, ...)`."""
        with self.model.watching():
            return await self.perform(task, story_id, work, self.model.open, story_id, *arguments)

    def milvus_ok(self) -> bool:
        """Searches stop waiting for a Milvus that is away, and the index catches up as soon as it is back."""
        if not vectors.Vectors().healthy():
            self.index.reachable = False
            self._changed.set()
            return False
        return True

    def _is_listing(self) -> bool:
        return any(task == "lore" for _, task in list(self.tasks))

    def _describe(self, story_id: str, _: set[int]) -> bool:
        try:
            with self.model.watching():
                return bool(extraction.enrich(self.database, self.model.open, story_id, DESCRIBED_AT_ONCE))
        finally:
            self._changed.set()

    def _check(self, story_id: str, line_ids: set[int]) -> bool:
        """A line at a time, so that a long paste holds up no other story."""
        first, *rest = sorted(line_ids)
        continuity.check_lines(self.database, story_id, [first])
        if rest:
            self.checks.add(story_id, rest)
        return False

    def _keep_indexed(self) -> None:
        complaint = None
        while not self._closing.is_set():
            self._changed.clear()
            try:
                while self.index.step() and not self._closing.is_set():
                    self._closing.wait(GATHER_SECONDS / 10)
                complaint = None
            except Exception as error:  # Whatever went wrong, the passages are safe and the thread has to live on.
                if complaint != (complaint := str(error)):
                    log.warning("The search index is behind, and will catch up: %s", complaint)
                self._closing.wait(RETRY_SECONDS)
            else:
                self._changed.wait(IDLE_SECONDS)
                self._closing.wait(GATHER_SECONDS)
