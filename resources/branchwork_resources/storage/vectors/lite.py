"""Finding or starting a home's Milvus Lite server.

Lite lets one process hold a store, so that process is a server which belongs to none of its clients. It holds
`server.lock` for as long as it lives, and `address.json` exists for as long as it takes requests.
"""

import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import Field

from branchwork_resources.errors import TransientError
from branchwork_resources.settings import EnvironmentSettings, Settings

ADDRESS, SERVER_LOCK, STOP, LOG = "address.json", "server.lock", "stop", "server.log"
START_SECONDS = 120
# Without these the allocators keep the buffers of merged segments, which is more than the vectors themselves take.
_FRUGAL = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_MMAP_THRESHOLD_": str(2**20)}


class LiteSettings(EnvironmentSettings):
    milvus_idle_seconds: float = Field(default=120, gt=0)


@dataclass(frozen=True)
class Address:
    uri: str
    token: str
    pid: int


def lite_folder(settings: Settings) -> Path:
    """Return the folder in which Milvus Lite keeps its files."""
    return settings.home / "vectors"


def read_address(folder: Path) -> Address | None:
    """Return the address that the folder's Milvus Lite server wrote, or None if there is no such file."""
    try:
        return Address(**json.loads((folder / ADDRESS).read_text()))
    except FileNotFoundError:
        return None


def server_address(folder: Path) -> Address:
    """Return the address of the folder's server, and start one if none is running."""
    folder.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + START_SECONDS
    started = None
    with FileLock(folder / "start.lock"):
        while time.monotonic() < deadline:
            if _is_running(folder):
                if address := read_address(folder):
                    return address
            elif started is None or started.poll() == 0:
                started = _start(folder)
            elif started.returncode:
                break
            time.sleep(0.05)
    raise TransientError(f"Milvus Lite did not start; {folder / LOG} says why.")


def stop_server(folder: Path) -> None:
    """Make a server save its work and exit, and wait for that. Its clients start another when they need one."""
    if folder.is_dir():
        with FileLock(folder / "start.lock"):
            (folder / STOP).touch()
            with FileLock(folder / SERVER_LOCK, timeout=START_SECONDS):
                return


def _is_running(folder: Path) -> bool:
    """Return whether a server holds the folder's lock. If none does, delete any address that was left behind."""
    try:
        with FileLock(folder / SERVER_LOCK, blocking=False):
            (folder / ADDRESS).unlink(missing_ok=True)  # A killed server's, or in a copied home the original's.
            return False
    except Timeout:
        return True


def _start(folder: Path) -> subprocess.Popen[bytes]:
    """Start a Milvus Lite server for this folder, as a process that can outlive this one."""
    idle = LiteSettings().milvus_idle_seconds
    (folder / STOP).unlink(missing_ok=True)
    with (folder / LOG).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "branchwork_resources.storage.vectors.server", str(folder), str(idle)],
            cwd=Path(__file__).parents[3],
            env=os.environ | _FRUGAL,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C in one client's terminal must not reach it.
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process
