"""Dagster's daemon, which runs the schedules and the queue. However many commands want it, a home has only one."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points

import click
from filelock import FileLock

from branchwork.processes import GRACE_SECONDS, supervised
from branchwork_resources.settings import Settings


@contextmanager
def daemon() -> Iterator[None]:
    """Run the daemon during the block. If another command has it running, this one takes over when that one ends."""
    path = Settings().folder("logs") / "daemon.log"
    leaving = threading.Event()
    command = [sys.executable, "-m", __name__, str(os.getpid())]
    with path.open("ab") as log, supervised(command, stdout=log, stderr=log) as process:

        def report_death() -> None:
            """Wait for the daemon to end, and warn the user unless this command is ending too."""
            process.wait()
            if not leaving.is_set():
                click.echo(f"Dagster's daemon has stopped, and with it the schedules; {path} says why.", err=True)

        threading.Thread(target=report_death, daemon=True).start()
        try:
            yield
        finally:
            leaving.set()


def _run(parent: int) -> None:
    """Wait for the home's daemon lock, and then run Dagster's daemon in this process."""
    threading.Thread(target=_stop_when_orphaned, args=[parent], daemon=True).start()
    with suppress(KeyboardInterrupt), FileLock(Settings().folder("locks") / "daemon.lock").acquire(poll_interval=1):
        from branchwork_resources.orchestration.instance import open_instance
        from branchwork_resources.orchestration.workspace import workspace_file

        open_instance().dispose()
        sys.argv[1:] = ["run", "--workspace", str(workspace_file()), "--log-level", "warning"]
        entry_points(group="console_scripts")["dagster-daemon"].load()()


def _stop_when_orphaned(parent: int) -> None:
    """Stop this process when its parent has gone, since a command that is killed outright cannot stop it.

    A daemon that is starting up may miss the interrupt, so it is killed if it has not ended soon after.
    """
    while os.getppid() == parent:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    # A shell starts background commands with interrupts ignored, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _run(int(sys.argv[1]))
