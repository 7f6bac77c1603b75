"""The first process of a step's pod. It runs the worker, and masks secrets in all that it and its children print."""

import signal
import subprocess
import sys
import threading
from collections.abc import Iterable

from resources.redaction import Redactor

DRAIN_SECONDS = 5


def main() -> int:
    command = [sys.executable, "-u", "-m", "resources.compute.pod_worker"]
    # Text mode turns the carriage returns of progress bars into lines, which keeps each line short.
    worker = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    signal.signal(signal.SIGTERM, lambda *_: worker.terminate())
    copying = threading.Thread(target=_copy, args=(worker.stdout,), daemon=True)
    copying.start()
    status = worker.wait()
    copying.join(DRAIN_SECONDS)
    return status if status >= 0 else 128 - status


def _copy(lines: Iterable[str]) -> None:
    redactor = Redactor()
    for line in lines:
        print(redactor.text(line.rstrip("\n")), flush=True)


if __name__ == "__main__":
    sys.exit(main())
