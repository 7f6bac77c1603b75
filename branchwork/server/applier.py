"""Applies reviews behind the review page, which therefore never waits for a Dagster run."""

import signal
import subprocess
import sys
import tempfile
import threading
from typing import Any, Self

from branchwork.reviews import behind, score_edited
from branchwork_resources.storage.tables import Tables

QUIET_SECONDS = 2


class Applier:
    """Edits are scored here, where the models stay loaded. The run is a process, started when the reviewer pauses."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self._woken, self._closed = threading.Event(), threading.Event()
        self._due, self._error = False, ""
        self._run: subprocess.Popen[bytes] | None = None

    def wake(self) -> None:
        self._due, self._error = True, ""
        self._woken.set()

    def state(self) -> dict[str, Any]:
        return {"applying": self._due or self._run is not None, "error": self._error or None}

    def _work(self) -> None:
        with tempfile.TemporaryFile() as log:
            while not self._closed.is_set():
                try:
                    self._step(log)
                except Exception as error:  # The page shows it, and the next review tries again.
                    self._due, self._error = False, str(error)

    def _step(self, log: Any) -> None:
        if self._woken.wait(QUIET_SECONDS):
            self._woken.clear()
            for batch_id in behind(self.tables):
                score_edited(self.tables, batch_id)
        elif self._run is None and self._due and not self._closed.is_set():
            if behind(self.tables):
                log.seek(log.truncate(0))
                command = [sys.executable, "-m", "branchwork", "review", "--apply"]
                self._run = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            self._due = self._woken.is_set()
        elif self._run and (status := self._run.poll()) is not None:
            log.seek(0)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2].removeprefix("Error: ")
            self._error, self._run = (said or "The run that applies reviews was killed.") if status else "", None

    def __enter__(self) -> Self:
        self.wake()
        threading.Thread(target=self._work, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        if run := self._run:
            run.send_signal(signal.SIGINT)
            try:
                run.wait(10)
            except subprocess.TimeoutExpired:
                run.kill()
