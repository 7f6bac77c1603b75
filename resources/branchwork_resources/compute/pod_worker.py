"""The worker that runs a step in a pod or in a shard's process, and reports through Dagster Pipes."""

import json
import logging
import math
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from dagster_pipes import PipesContext, open_dagster_pipes

from branchwork_resources import progress
from branchwork_resources.clients import resolve_call
from branchwork_resources.compute.vllm_server import call_step
from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.files import write_text
from branchwork_resources.redaction import Redactor
from branchwork_resources.settings import Settings

REPORT_EVERY_SECONDS = 2


class _ToRun(logging.Handler):
    """Sends log records and progress to the Dagster run. Log lines about progress are left to the run to write."""

    def __init__(self, pipes: PipesContext) -> None:
        super().__init__()
        self._pipes, self._reported = pipes, -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        """Send a log record to the Dagster run with its secrets masked, unless it only reports progress."""
        if record.pathname != progress.__file__:
            self._pipes.log.log(record.levelno, "%s", Redactor().text(self.format(record)))

    def progress(self, label: str, done: float, total: float) -> None:
        """Send a task's progress to the Dagster run, at intervals and when the task finishes."""
        finished = round(done, 6) >= total  # Fractions of a world do not add up exactly.
        if finished or time.monotonic() - self._reported >= REPORT_EVERY_SECONDS:
            self._reported = time.monotonic()
            self._pipes.report_custom_message([label, done, total])


def main() -> int:
    """Make the call that Dagster Pipes describes, write its outcome to a file, and return the exit status."""
    try:
        pipes = open_dagster_pipes()
    except FileNotFoundError:
        print(f"The claim branchwork-home is not the volume that holds the run's {Settings().home}; mount it there.")
        return 1
    with pipes:
        to_run = _ToRun(pipes)
        progress.log.setLevel(logging.INFO)
        progress.log.addHandler(to_run)
        progress.log.propagate = False
        with progress.listening(to_run.progress):
            outcome = _outcome(pipes.extras)
        write_text(Path(pipes.extras["outcome"]), json.dumps(outcome))
    return 0 if "result" in outcome else 1


def _outcome(call: Any) -> dict[str, Any]:
    """Make the call, and return its result or its error as JSON.

    Secrets are masked only in errors. A result is data, such as a path, which masking would spoil if a secret were also
    a common word.
    """
    try:
        function, arguments = resolve_call(call)
        return {"result": json.loads(json.dumps(call_step(call["step"], function, arguments)))}
    except BranchworkError as error:
        return {
            "kind": "transient" if isinstance(error, TransientError) else "mendable",
            "error": Redactor().text(str(error)),
        }
    except Exception as error:
        traceback.print_exc()
        return {"kind": "crash", "error": Redactor().text(f"{type(error).__name__}: {str(error).rstrip('.')}.")}


if __name__ == "__main__":
    sys.exit(main())
