"""Running a shard of a step in a process of its own, on this machine."""

import os
import subprocess
import sys
import threading
import uuid
from collections.abc import Callable
from typing import Any

import dagster as dg

from branchwork_resources.clients import client_variables
from branchwork_resources.compute.cluster import Step
from branchwork_resources.compute.exchange import exchange, with_last_lines
from branchwork_resources.errors import TransientError

WORKER = (sys.executable, "-u", "-m", "branchwork_resources.compute.pod_worker")


def run_in_process(
    context: dg.AssetExecutionContext,
    step: Step,
    function: Callable[..., Any],
    arguments: dict[str, Any],
    stopped: threading.Event,
) -> dict[str, Any]:
    """Call a step's function in a child process, and return its result. Setting `stopped` ends the child.

    If this process is killed, the child ends at its next report of progress, which it can no longer write.
    """
    with exchange(context, uuid.uuid4().hex, step, function, arguments) as call:
        variables = os.environ | client_variables(arguments) | dict(call.variables)
        output: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
        with subprocess.Popen(WORKER, env=variables, stdin=subprocess.DEVNULL, **output) as worker:
            threading.Thread(target=_end_when_set, args=(stopped, worker), daemon=True).start()
            for line in worker.stdout or ():
                call.log.take(line.rstrip("\n"))
        if (result := call.result("process")) is not None:
            return result
        cause = f"A shard's process ended with status {worker.returncode}."
        raise TransientError(with_last_lines(cause, list(call.log.last_lines)))


def _end_when_set(stopped: threading.Event, worker: subprocess.Popen[str]) -> None:
    """Terminate the worker process once `stopped` is set."""
    stopped.wait()
    worker.terminate()
