"""Bringing a pod's output back to the run: its log lines, its Pipes messages and its progress."""

import math
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
from dagster_pipes import PipesDefaultMessageWriter
from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError

from branchwork_resources.compute.pod_entry import masked, pipes_message
from branchwork_resources.compute.pod_spec import CONTAINER
from branchwork_resources.progress import Progress
from branchwork_resources.redaction import Redactor

LAST_LINES = 20
OVERLAP_SECONDS = 10
REQUEST_SECONDS = 20


class PodLog(dg.PipesMessageReader):
    """Reads a worker's output and passes it to the Dagster run.

    A pod's log is polled and not streamed, so a broken connection loses nothing and never fails the step.
    """

    def __init__(self) -> None:
        self.last_lines: deque[str] = deque(maxlen=LAST_LINES)
        self._redactor = Redactor()
        self._progress: dict[tuple[str, float], Progress] = {}
        self._fetched = time.monotonic()
        self._newest = ""

    @contextmanager
    def read_messages(self, handler: dg.PipesMessageHandler) -> Iterator[dict[str, str]]:
        """Keep Dagster's message handler, and tell the pod to write its Pipes messages to standard output."""
        self._handler = handler
        yield {PipesDefaultMessageWriter.STDIO_KEY: PipesDefaultMessageWriter.STDOUT}

    def no_messages_debug_text(self) -> str:
        """Return what Dagster says when no Pipes message came from the pod."""
        return "The pod's log held none."

    def fetch(self, api: Any, namespace: str, pod: str) -> None:
        """Read the lines that a pod has logged since the last call, and pass them on."""
        began = time.monotonic()
        try:
            log = api.read_namespaced_pod_log(
                pod,
                namespace,
                container=CONTAINER,
                timestamps=True,
                since_seconds=math.ceil(began - self._fetched) + OVERLAP_SECONDS,
                _preload_content=False,
                _request_timeout=REQUEST_SECONDS,
            ).data
        except (ApiException, HTTPError):
            return
        self._fetched, seen = began, self._newest
        for line in log.decode(errors="replace").split("\n")[:-1]:
            stamp, _, text = line.partition(" ")
            if stamp > seen:  # The kubelet's timestamps are of fixed width.
                self._newest = max(self._newest, stamp)
                self.take(text)

    def take(self, line: str) -> None:
        """Pass on one line of a worker's output, with any secrets masked."""
        line = masked(line, self._redactor)
        message = pipes_message(line)
        if message is None:
            self.last_lines.append(line[:500])
            print(line, file=sys.stderr)
        elif message["method"] == "report_custom_message":
            label, done, total = message["params"]["payload"]
            if (label, total) not in self._progress:
                self._progress[label, total] = Progress(label, total)
            progress = self._progress[label, total]
            progress.advance(done - progress.done)
        else:
            if message["method"] == "log":
                self.last_lines.append(message["params"]["message"][:500])
            self._handler.handle_message(message)
