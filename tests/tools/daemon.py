"""A real Dagster daemon over the test's home, with a server for each code location as in a deployment."""

import os
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import yaml

from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import daemon_is_running
from branchwork_resources.settings import Settings
from tests.tools.programs import ROOT, eventually, free_ports, listening, running, tail

PATIENCE = 1500


@contextmanager
def daemon(*pipelines):
    """Yields the instance, and a function that waits for something and shows the daemon's log if it never comes."""
    with open_instance() as instance, ExitStack() as stack:
        workspace, log = Settings().home / "test-workspace.yaml", Settings().home / "daemon.log"
        wait_for = partial(eventually, what=lambda: tail(log), seconds=PATIENCE, every=1)

        def start(name, *arguments):
            environment = os.environ | {"DAGSTER_GRPC_TIMEOUT_SECONDS": str(PATIENCE)}  # for a busy machine
            command = [Path(sys.executable).with_name(name), *arguments]
            stack.enter_context(running(command, log, cwd=ROOT, env=environment))

        ports = dict(zip(pipelines, free_ports(len(pipelines)), strict=True))
        for name, port in ports.items():
            start("dagster", "api", "grpc", "--host=127.0.0.1", f"--port={port}", "-m", f"{name}_assets.definitions")
        wait_for(lambda: all(map(listening, ports.values())))
        servers = [{"host": "127.0.0.1", "port": port, "location_name": name} for name, port in ports.items()]
        workspace.write_text(yaml.safe_dump({"load_from": [{"grpc_server": server} for server in servers]}))
        start("dagster-daemon", "run", "--workspace", workspace)
        wait_for(lambda: daemon_is_running(instance))
        yield instance, wait_for
