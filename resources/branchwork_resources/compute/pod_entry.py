"""The first process of a step's pod. It runs the worker, and masks secrets in all that it and its children print."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from typing import Any

from dagster_pipes import PIPES_PROTOCOL_VERSION_FIELD

from branchwork_resources.redaction import Redactor

DRAIN_SECONDS = 5


def main() -> int:
    """Run the worker, print its output with secrets masked, and return its exit status."""
    command = [sys.executable, "-u", "-m", "branchwork_resources.compute.pod_worker"]
    # Text mode turns the carriage returns of progress bars into lines, which keeps each line short.
    worker = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    signal.signal(signal.SIGTERM, lambda *_: worker.terminate())
    copying = threading.Thread(target=_copy, args=(worker.stdout,), daemon=True)
    copying.start()
    status = worker.wait()
    copying.join(DRAIN_SECONDS)
    return status if status >= 0 else 128 - status


def pipes_message(line: str) -> Any:
    """Parse a line of output as a Dagster Pipes message, or return None if it is ordinary text."""
    try:
        return json.loads(line) if line.startswith(f'{{"{PIPES_PROTOCOL_VERSION_FIELD}"') else None
    except ValueError:
        return None


def masked(line: str, redactor: Redactor) -> str:
    """Return a line of output with its secrets masked.

    In a Pipes message only the parameters are masked. A secret such as `dagster` would otherwise break its keys.
    """
    message = pipes_message(line)
    return json.dumps(message | {"params": redactor.json(message["params"])}) if message else redactor.text(line)


def _copy(lines: Iterable[str]) -> None:
    """Print each line with its secrets masked."""
    redactor = Redactor()
    for line in lines:
        print(masked(line.rstrip("\n"), redactor), flush=True)


if __name__ == "__main__":
    sys.exit(main())
