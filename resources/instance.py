"""The Dagster instance that the command line, the UI and the daemon share."""

import os
from pathlib import Path

import dagster as dg
import yaml
from filelock import FileLock

from resources.files import write_text
from resources.settings import Settings

CONFIG = {
    "telemetry": {"enabled": False},
    "python_logs": {"managed_python_loggers": ["branchwork"], "python_log_level": "INFO"},
}


def dagster_home() -> Path:
    """Set DAGSTER_HOME for this process and its children, and give a new instance its configuration."""
    home = Path(os.environ.get("DAGSTER_HOME") or Settings().folder("dagster")).expanduser().resolve()
    if not (home / "dagster.yaml").exists():
        write_text(home / "dagster.yaml", yaml.safe_dump(CONFIG))
    os.environ["DAGSTER_HOME"] = str(home)
    return home


def open_instance() -> dg.DagsterInstance:
    home = dagster_home()
    # The first process to open an instance creates its SQLite schemas, which is not safe to race.
    with FileLock(home / "open.lock"):
        return dg.DagsterInstance.from_config(str(home))
