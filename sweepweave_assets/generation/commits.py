"""Stores a shard's worlds in groups as they are finished, without holding up the driver."""

import queue
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.finished import finished
from sweepweave_assets.batch.tables import GENERATIONS

COMMIT_SECONDS = 10
COMMIT_SHARE = 0.02
"""A long run waits this share of its time so far between commits, which keeps the table's files few."""
MOST_WAITING = 1024


class Commits:
    """Stores generations from a background thread. Leaving the block stores the rest, even after an error.

    A failed world never replaces a finished one. If a run finishes no world and its failures are new, they are not
    stored, so the next run fails in the same way and the cause is not hidden. A world that only fails as it did before
    does not fail the run, or it would hold up its batch for good.
    """

    def __init__(self, tables: Tables, batch_id: str, edition: int) -> None:
        self._table, self._batch_id = tables[GENERATIONS], batch_id
        worlds = finished(tables, batch_id)
        self._good, self._same_edition = set(worlds["config_id"]), edition in worlds["edition"]
        self._tried = {row["config_id"] for row in self._table.rows(batch_id, ["config_id"])}
        self._waiting: queue.SimpleQueue[Row] = queue.SimpleQueue()
        self._failures: list[Row] = []
        self._wake, self._closed = threading.Event(), False
        self.finished, self.spared, self._is_new_fault = 0, 0, False
        self.errors: Counter[str] = Counter()

    @property
    def should_fail(self) -> bool:
        """Whether the run should fail because it finished no world."""
        return not self.finished and (not self._good or not self._same_edition or self._is_new_fault)

    def add(self, row: Row) -> None:
        """Queue a finished or failed generation to be stored."""
        if self._thread.done():
            self._thread.result()
        if row["status"] == "ok":
            self.finished += 1
            self._waiting.put(row)
        else:
            self.errors[re.sub(r" \(step [^)]*\)$", "", row["error"])] += 1
            self._is_new_fault |= row["config_id"] not in self._tried and row["status"] == "error"
            self.spared += row["config_id"] in self._good
            self._failures += [row] * (row["config_id"] not in self._good)
        if self.finished or not self._good:
            self._release_failures()
        if self._waiting.qsize() >= MOST_WAITING:
            self._wake.set()

    def __enter__(self) -> Self:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="commits")
        self._thread = self._pool.submit(self._commit_now_and_then)
        return self

    def __exit__(self, *_: object) -> None:
        if not self.should_fail:
            self._release_failures()
        self._closed = True
        self._wake.set()
        self._pool.shutdown()
        self._thread.result()

    def _release_failures(self) -> None:
        """Queue the failed generations that were being held back."""
        while self._failures:
            self._waiting.put(self._failures.pop())

    def _commit_now_and_then(self) -> None:
        """Store the queued rows at intervals, until the block ends and none are left."""
        began = time.monotonic()
        while not self._closed or not self._waiting.empty():
            if not self._closed:
                self._wake.wait(max(COMMIT_SECONDS, COMMIT_SHARE * (time.monotonic() - began)))
                self._wake.clear()
            if rows := [self._waiting.get() for _ in range(self._waiting.qsize())]:
                self._table.upsert(self._batch_id, rows, key="config_id")
