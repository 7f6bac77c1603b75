"""Detecting that a failure was caused by a full disk, which libraries report in many ways."""

import errno
import os
import shutil

from branchwork_resources.settings import Settings

LEAST_FREE_BYTES = 2**20


def full_disk_message(failure: str) -> str | None:
    """Return a message that says the disk is full, if that is what caused this failure, and otherwise None.

    The free space is checked too, because SQLite may report a full disk as only an I/O error.
    """
    home = Settings().home
    if os.strerror(errno.ENOSPC) in failure or (home.exists() and shutil.disk_usage(home).free < LEAST_FREE_BYTES):
        return f"The disk is full; free some space for {home} and run again, which keeps all finished work."
    return None
