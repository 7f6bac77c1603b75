"""Child processes that end with the command that started them."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

GRACE_SECONDS = 15


@contextmanager
def supervised(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command in a process group of its own, and end the whole group on leaving, also after SIGTERM or SIGHUP.

    A signal that is being ignored, as SIGHUP is under `nohup`, stays ignored.
    """
    endings = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, _leave) for number in endings}
    process = subprocess.Popen(command, start_new_session=True, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        try:
            # Dagster's programs shut down in good order on an interrupt, and not always on SIGTERM.
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            for number, handler in previous.items():
                signal.signal(number, handler)


def _leave(number: int, _frame: object) -> None:
    """Exit on a signal with the shell's usual status for it, so that clean-up code runs."""
    sys.exit(128 + number)
