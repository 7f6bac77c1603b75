"""Telling a full disk from other failures, which libraries report in many ways."""

import errno
import os
import shutil

from branchwork_resources.settings import Settings

LEAST_FREE_BYTES = 2**20


def full_disk(failure: str) -> str | None:
    """The sentence for an unexpected failure that comes of a full disk. SQLite may call that only an I/O error."""
    home = Settings().home
    if os.strerror(errno.ENOSPC) in failure or (home.exists() and shutil.disk_usage(home).free < LEAST_FREE_BYTES):
        return f"The disk is full; free some space for {home} and run again, which keeps all finished work."
    return None
