"""What a running app holds: the database, the models, and the threads that work in the background."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Literal, TypeVar

import anyio

from branchwork_resources import progress
from branchwork_resources.storage.vectors import Vectors
from lore_assets import extraction
from lore_assets.asking import JudgeSource, ModelSource
from lore_assets.continuity import Checker
from lore_assets.errors import QuestionRefused
from lore_assets.search.index import StoryIndex
from lore_assets.settings import LoreSettings
from lore_assets.store.database import Database
from lore_assets.web.backlog import Backlog
from lore_assets.web.model_watch import LazyJudge, ModelWatch

T = TypeVar("T")
Lane = Literal["saving", "searching", "generating", "judging"]
Task = Literal["lore", "summaries", "version", "continuity", "names"]
Record = Callable[[str, str, dict[str, Any]], None]
"""Called for each asset that the app makes, with the asset's name, the story's ID and some figures."""

LANE_THREADS: dict[Lane, int] = {"saving": 16, "searching": 16, "generating": 32, "judging": 8}
GATHER_SECONDS, RETRY_SECONDS, IDLE_SECONDS = 0.5, 3, 30
QUIET_SECONDS = 1.5
"""Descriptions wait until no names have been listed for this long, since both want the whole processor."""
ASKED_AT_ONCE = 8
MOST_CHECKED_UNASKED = 200
"""A change to more lines than this is checked only when the writer asks, since that can take an hour."""

log = logging.getLogger(__name__)


class Studio:
    """The state that all of the app's routes share."""

    def __init__(self, vectors: Vectors, model: ModelSource, judge: JudgeSource, record: Record | None) -> None:
        self.settings = LoreSettings()
        self.database = Database(vectors.settings)
        self.index = StoryIndex(self.database, vectors)
        self.model, self.judge = ModelWatch(vectors.settings, model), LazyJudge(judge)
        self.checker = Checker(self.index, self.settings.name_model, self.judge)
        self.record: Record = record or (lambda *_: None)
        self.work: dict[str, tuple[float, float]] = {}
        """How far each labelled piece of work has come."""
        self.tasks: Counter[tuple[str, Task]] = Counter()
        """The work that requests are waiting for, so that a page opened meanwhile can show it."""
        self.descriptions = Backlog("descriptions", self._describe_entries, QUIET_SECONDS, self._is_listing_names)
        self.doubts = Backlog("names", self._settle_doubts, QUIET_SECONDS, self._is_listing_names)
        self.checks = Backlog("continuity", self._check_line)
        self.backlogs = self.descriptions, self.doubts, self.checks
        self.lanes = {lane: anyio.CapacityLimiter(threads) for lane, threads in LANE_THREADS.items()}
        self._changed, self._closing = threading.Event(), threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the background threads for the length of the block."""
        indexer = threading.Thread(target=self._keep_indexed, name="indexer", daemon=True)
        indexer.start()
        try:
            with ExitStack() as held:
                held.enter_context(
                    progress.listening(lambda label, done, total: self.work.update({label: (done, total)}))
                )
                for backlog in self.backlogs:
                    held.enter_context(backlog.running())
                # Callbacks run in reverse: the queues close, and then closing the judge cuts their last steps short.
                held.callback(self.judge.close)
                for backlog in self.backlogs:
                    held.callback(backlog.close)
                yield
        finally:
            self._closing.set()
            self._changed.set()
            indexer.join(timeout=30)
            self.database.close()

    async def run(self, lane: Lane, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function on one of a lane's threads. Each lane has its own, so slow models never hold up a save."""
        return await anyio.to_thread.run_sync(function, *arguments, limiter=self.lanes[lane], abandon_on_cancel=True)

    async def save(self, change: Callable[..., T], *arguments: Any, **named: Any) -> T:
        """Commit `change(db, ...)`, and wake the indexer."""

        def commit() -> T:
            """Make the change in one database transaction."""
            with self.database.write() as db:
                return change(db, *arguments, **named)

        try:
            return await self.run("saving", commit)
        finally:
            self._changed.set()

    async def perform(self, task: Task, story_id: str, work: Callable[..., T], *arguments: Any) -> T:
        """Run a long piece of work on a story, show it in the story's status meanwhile, and wake the indexer."""
        self.tasks[story_id, task] += 1
        try:
            return await self.run("judging" if task in ("continuity", "names") else "generating", work, *arguments)
        finally:
            self.tasks -= Counter([(story_id, task)])
            self._changed.set()

    async def generate(self, task: Task, work: Callable[..., T], story_id: str, *arguments: Any) -> T:
        """Perform `work(database, model source, story ID, ...)`, and note whether the language model answered."""
        with self.model.watching():
            return await self.perform(
                task, story_id, partial(work, self.database, self.model.open), story_id, *arguments
            )

    def check_soon(self, story_id: str, line_ids: Collection[int]) -> None:
        """Queue the lines of a change for the continuity check."""
        if 0 < len(line_ids) <= MOST_CHECKED_UNASKED:
            self.checks.add(story_id, line_ids)

    def milvus_ok(self) -> bool:
        """Ping Milvus. If it is down, searches stop waiting for it until the index has caught up."""
        if not self.index.vectors.healthy():
            self.index.reachable = False
            self._changed.set()
            return False
        return True

    def _is_listing_names(self) -> bool:
        """Return whether a request is now finding the names in any story."""
        return any(task == "lore" for _, task in list(self.tasks))

    def _describe_entries(self, story_id: str, _: int | None) -> bool:
        """Have the model describe a few of a story's entries, and return whether there may be more to do."""
        try:
            with self.model.watching():
                return bool(extraction.enrich(self.database, self.settings, self.model.open, story_id, ASKED_AT_ONCE))
        finally:
            self._changed.set()

    def _settle_doubts(self, story_id: str, _: int | None) -> bool:
        """Have the judge answer a few questions about a story's names, and return whether there may be more."""
        if asked := extraction.settle_doubts(self.database, self.settings, self.judge, story_id, ASKED_AT_ONCE):
            self.descriptions.add(story_id)  # A merged entry has new quotes.
        return bool(asked)

    def _check_line(self, story_id: str, line_id: int | None) -> bool:
        """Check one line for contradictions. Return False, since this leaves no further step to queue."""
        try:
            self.checker.check_lines(story_id, [line_id] if line_id else [])
        except QuestionRefused as error:  # Only this line is affected, so the others stay in the queue.
            self.checks.problems[story_id] = str(error)
        return False

    def _keep_indexed(self) -> None:
        """Keep updating the search index until the app closes, retrying after a failure."""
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
