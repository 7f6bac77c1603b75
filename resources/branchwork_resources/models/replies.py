"""Asking a model many things at once, and keeping each reply so that it is never asked the same thing twice."""

import json
import queue
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Self, TypeVar

from filelock import FileLock

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.progress import log

FORMAT_VERSION = 1
_ADD = """INSERT INTO replies VALUES (?1, ?2, ?3, ?4) ON CONFLICT (key)
DO UPDATE SET reply = ?2, run_id = ?3, seconds = ?4 WHERE json_extract(reply, '$.status') != 'ok'"""
T = TypeVar("T")
Submit = Callable[[], Future[Reply]]


def reply_key(model: LanguageModel, request: Request, weights: str | None = None) -> str:
    """Return the cache key for a request to a model. `weights` is the digest of an adapter's files."""
    who = model.name, model.revision, weights
    return digest(request.messages, request.grammar, who, request.sampling.model_dump(), request.seed, length=32)


def _stored(reply: Reply) -> str:
    """Return a reply as JSON, without its tokens' log-probabilities and without the fields that are empty."""
    return json.dumps({name: value for name, value in vars(reply).items() if value != () and name != "logprobs"})


@dataclass(frozen=True)
class Answer:
    """A reply, with the run that asked for it and its share of that run's time. It is `fresh` unless it was cached."""

    reply: Reply
    run_id: str = ""
    seconds: float = 0
    fresh: bool = False


class ReplyCache:
    """Keeps replies in an SQLite file, for any number of threads. One that failed or was cut off is not kept."""

    def __init__(self, path: Path, *, exclusive: bool = False) -> None:
        self._path, self._exclusive, self._lock = path, exclusive, threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._using():
            try:
                self._database = self._connect()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                log.warning("%s was damaged and is begun again; the tables keep all finished work.", path)
                path.replace(path.with_suffix(".damaged"))
                path.with_name(f"{path.name}-wal").unlink(missing_ok=True)
                self._database = self._connect()

    def get(self, key: str) -> Answer | None:
        """Return the reply that is stored under a key, if there is one."""
        with self._using():
            found = self._database.execute("SELECT reply, run_id, seconds FROM replies WHERE key = ?", [key]).fetchone()
        answer = Answer(Reply(**json.loads(found[0])), found[1], found[2]) if found else None
        return answer if answer and answer.reply.ok else None

    def add(self, answers: Iterable[tuple[str, Answer]]) -> None:
        """Store replies under their keys, in one commit. A key that has a reply already keeps it."""
        rows = (
            (key, _stored(answer.reply), answer.run_id, answer.seconds) for key, answer in answers if answer.reply.ok
        )
        with self._using(), self._database:
            self._database.executemany(_ADD, rows)

    def close(self) -> None:
        self._database.close()

    def _connect(self) -> sqlite3.Connection:
        """Open the cache's database, creating its table if needed and refusing a format that is too new."""
        database = sqlite3.connect(self._path, timeout=60, check_same_thread=False)
        try:
            if self._exclusive:  # Its write-ahead log then needs no shared memory, so it is safe on a network volume.
                database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
            stored = database.execute("PRAGMA user_version").fetchone()[0]
            if stored > FORMAT_VERSION:
                raise BranchworkError(f"{self._path} has format {stored}, which is too new; upgrade Branchwork.")
            database.executescript(
                "PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT, run_id TEXT, seconds REAL);"
                + ("" if stored else f"PRAGMA user_version = {FORMAT_VERSION}")
            )
        except BaseException:
            database.close()
            raise
        return database

    @contextmanager
    def _using(self) -> Iterator[None]:
        """Lock the database, and turn its errors into advice."""
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            damaged = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT
            remedy = "delete it, which loses no finished work," if damaged else "free some space on its disk"
            raise BranchworkError(f"Cannot use {self._path} ({error}); {remedy} and run again.") from None


@contextmanager
def open_cache(path: Path, *, exclusive: bool = False) -> Iterator[ReplyCache]:
    """Open a cache of replies. An `exclusive` one is faster, and opening it waits while another process has it."""
    with (
        FileLock(path.with_suffix(".lock")) if exclusive else nullcontext(),
        closing(ReplyCache(path, exclusive=exclusive)) as cache,
    ):
        yield cache


class Window(Generic[T]):
    """Keeps up to `size` requests under way, and returns their replies as they arrive.

    Each request has a subject, which is any value by which the caller recognises its reply. Leaving the `with` block
    cancels the requests that have not ended.
    """

    def __init__(self, size: float, cache: ReplyCache | None = None, run_id: str = "") -> None:
        self._size, self._cache, self._run_id = size, cache, run_id
        self._asked: dict[Future[Reply], tuple[T, str | None, Answer | None]] = {}
        self._ended: queue.SimpleQueue[Future[Reply]] = queue.SimpleQueue()
        self._clock, self._stopped = time.monotonic(), False

    def __len__(self) -> int:
        return len(self._asked)

    @property
    def has_room(self) -> bool:
        """Whether to send another request. It is false while a reply waits, so that the reply is stored first."""
        return len(self) < self._size and self._ended.empty()

    def ask(self, subject: T, submit: Submit, key: str | None = None) -> None:
        """Send a request by calling `submit`, unless the cache has a reply under `key`."""
        stored = self._cache.get(key) if self._cache and key else None
        future: Future[Reply] = Future() if stored else submit()
        if stored:
            future.set_result(stored.reply)
        self._asked[future] = subject, key, stored
        future.add_done_callback(self._ended.put)
        if self._stopped:
            future.cancel()

    def receive(self) -> tuple[T, Answer]:
        """Wait for any request to end, cache its reply, and return its subject and its answer."""
        future = self._ended.get()
        subject, key, answer = self._asked.pop(future)
        if answer is None:
            began, self._clock = self._clock, time.monotonic()
            answer = Answer(future.result(), self._run_id, self._clock - began, fresh=True)
            if self._cache and key:
                self._cache.add([(key, answer)])
        return subject, answer

    def answers(self, questions: Iterable[tuple[T, Submit, str | None]]) -> Iterator[tuple[T, Answer]]:
        """Send all the requests, and yield each subject with its answer as it arrives. The caller may `ask` more."""
        remaining = iter(questions)
        with self:
            while True:
                if self.has_room and (question := next(remaining, None)):
                    self.ask(*question)
                elif self:
                    yield self.receive()
                else:
                    return

    def stop(self) -> None:
        """Cancel all present and future requests, from any thread, so that `receive` raises CancelledError."""
        self._stopped = True
        self.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in list(self._asked):
            future.cancel()
