"""What a running app holds: the database, the index with the thread that keeps it current, and the model."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, TypeVar

import anyio
import sqlalchemy as sa

from lore_assets.asking import ModelSource
from lore_assets.errors import ModelUnavailable
from lore_assets.index import StoryIndex
from lore_assets.store.database import Database
from resources import progress
from resources.errors import BranchworkError
from resources.language_model import LanguageModel
from resources.language_model.server import ServerModel
from resources.settings import Settings

T = TypeVar("T")
Lane = Literal["saving", "searching", "generating"]
Record = Callable[[str, str, dict[str, Any]], None]
"""Told of each asset that the app makes: its name, the story's ID and some figures."""

LANE_THREADS: dict[Lane, int] = {"saving": 16, "searching": 16, "generating": 32}
GATHER_SECONDS, RETRY_SECONDS, IDLE_SECONDS = 0.5, 3, 30
FAILURE_SECONDS = 60
"""How long a failed call counts against the model's health, unless another succeeds first."""

log = logging.getLogger(__name__)


class Studio:
    def __init__(self, source: ModelSource, record: Record | None) -> None:
        self.database = Database()
        self.index = StoryIndex(self.database)
        self.record: Record = record or (lambda *_: None)
        self.work: dict[str, tuple[float, float]] = {}
        """How far each labelled piece of work has come."""
        self._source = source
        self._failed_at: float | None = None
        self._lanes = {lane: anyio.CapacityLimiter(threads) for lane, threads in LANE_THREADS.items()}
        self._changed, self._closing = threading.Event(), threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        indexer = threading.Thread(target=self._keep_indexed, name="indexer", daemon=True)
        indexer.start()
        try:
            with progress.listening(lambda label, done, total: self.work.update({label: (done, total)})):
                yield
        finally:
            self._closing.set()
            self._changed.set()
            indexer.join(timeout=30)
            self.database.close()

    async def run(self, lane: Lane, function: Callable[..., T], *arguments: Any) -> T:
        """Each lane has threads of its own, so that no number of generations or searches can hold up a save."""
        return await anyio.to_thread.run_sync(function, *arguments, limiter=self._lanes[lane], abandon_on_cancel=True)

    async def save(self, change: Callable[..., T], *arguments: Any, **named: Any) -> T:
        """Commit `change(db, ...)`, and have the index follow."""

        def commit() -> T:
            with self.database.write() as db:
                return change(db, *arguments, **named)

        try:
            return await self.run("saving", commit)
        finally:
            self._changed.set()

    async def generate(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work(database, model source, ...)`, and have the index follow."""
        try:
            with self.watching_model():
                return await self.run("generating", partial(work, self.database, self.model, *arguments))
        finally:
            self._changed.set()

    def model(self) -> LanguageModel:
        try:
            return self._source()
        except BranchworkError as error:
            raise ModelUnavailable(str(error)) from None

    @contextmanager
    def watching_model(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable:
            self._failed_at = time.monotonic()
            raise
        self._failed_at = None

    def model_ok(self) -> bool:
        """A server is asked for its list of models, which costs nothing. Any model is judged by its last call too."""
        if self._failed_at is not None and time.monotonic() - self._failed_at < FAILURE_SECONDS:
            return False
        settings = Settings(model_attempts=1, model_timeout=3)
        try:
            if settings.model_url:
                ServerModel(settings, settings.model).close()
        except BranchworkError:
            return False
        return True

    def database_ok(self) -> bool:
        try:
            with self.database.read() as db:
                return self.database.path.exists() and bool(db.scalar(sa.text("SELECT count(*) FROM stories")))
        except sa.exc.DatabaseError:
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
