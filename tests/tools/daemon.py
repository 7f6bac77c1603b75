"""A real Dagster daemon over the test's home."""

import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from resources.instance import open_instance
from resources.runs import daemon_is_running
from resources.settings import Settings
from resources.workspace import WORKSPACE
from tests.tools.programs import ROOT, eventually, running, tail

BRISK = {"BRANCHWORK_SENSOR_SECONDS": "1", "BRANCHWORK_SETTLE_SECONDS": "0"}


@contextmanager
def daemon(*pipelines):
    """Yields the instance. Only the named pipelines are loaded, since each costs a process."""
    with open_instance() as instance:
        workspace, log = Settings().home / "test-workspace.yaml", Settings().home / "daemon.log"
        chosen = [entry for entry in WORKSPACE["load_from"] if entry["python_module"]["location_name"] in pipelines]
        workspace.write_text(yaml.safe_dump({"load_from": chosen}))
        with running([Path(sys.executable).with_name("dagster-daemon"), "run", "-w", workspace], log, cwd=ROOT):
            eventually(lambda: daemon_is_running(instance), lambda: tail(log), every=1)
            yield instance
