"""Starts the deployed webserver or daemon: `python -m branchwork.deployment.entry COMMAND...`."""

import os
import sys
from pathlib import Path

import dagster as dg
from filelock import FileLock

from branchwork_resources.compute.pod_spec import MODELS
from branchwork_resources.orchestration.runs import declare_pool
from branchwork_resources.settings import Settings


def unwritable(folder: Path) -> str | None:
    """Return an error message if this user cannot write to a folder, and otherwise None."""
    if os.access(folder, os.W_OK | os.X_OK):
        return None
    owner = folder.stat()
    return (
        f"User {os.getuid()} cannot write to the volume at {folder}, which belongs to {owner.st_uid}:{owner.st_gid}; "
        "give it to that user, or set `user` and `group` in the cluster file to its owner."
    )


def main(command: list[str]) -> None:
    """Check the volumes and prepare Dagster's instance, and then replace this process with the command."""
    if problem := unwritable(Settings().folder()) or unwritable(Path(MODELS)):
        sys.exit(problem)
    # The first process to open the instance creates its schemas, which is not safe to race.
    with FileLock(Settings().folder("dagster") / "open.lock"), dg.DagsterInstance.get() as instance:
        declare_pool(instance)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
