"""Running other programs for a test, and leaving none behind."""

import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / ".tools"


def program(name):
    found = shutil.which(name, path=TOOLS / "bin") or shutil.which(name)
    if not found:
        pytest.fail(f"{name} is not installed; run scripts/install-services.sh")
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def listening(port, address="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def answers(url):
    with suppress(OSError):
        return urllib.request.urlopen(url).status == 200


def eventually(check, what, seconds=300, every=0.25):
    """The first true value of `check()`. `what` may be a function, so that it can describe the latest state."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(every)
    return value


@contextmanager
def running(command, log, **options):
    """A process with its output in `log`. It and all its descendants are killed at the end."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(part) for part in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        # The ID of a process that has ended may by now be another's.
        descendants = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        process.wait()


def tail(log, lines=30):
    return "\n".join(Path(log).read_text(errors="replace").splitlines()[-lines:])
