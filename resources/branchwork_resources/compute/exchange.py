"""Handing a step's call to another process through Dagster Pipes, and reading its outcome."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from branchwork_resources.clients import describe_call
from branchwork_resources.compute.cluster import Step
from branchwork_resources.compute.pod_log import PodLog
from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.redaction import Redactor
from branchwork_resources.settings import Settings


@dataclass(frozen=True)
class Exchange:
    """One call that a worker process is to make.

    A worker that starts with the environment `variables` finds the call, and writes the file `outcome`. Pass each line
    of its output to `log`.
    """

    variables: Mapping[str, str]
    log: PodLog
    outcome: Path

    def result(self, where: str) -> dict[str, Any] | None:
        """Return the call's result or raise its error. Return None if the worker ended without either."""
        if not self.outcome.exists():
            return None
        outcome = json.loads(self.outcome.read_text(encoding="utf-8"))
        if "result" in outcome:
            return outcome["result"]
        if outcome["kind"] == "crash":
            cause = f"The step failed in its {where} with {outcome['error']}"
            raise BranchworkError(with_last_lines(cause, list(self.log.last_lines)))
        raise (TransientError if outcome["kind"] == "transient" else BranchworkError)(outcome["error"])


@contextmanager
def exchange(
    context: dg.AssetExecutionContext, name: str, step: Step, function: Callable[..., Any], arguments: dict[str, Any]
) -> Iterator[Exchange]:
    """Open a Dagster Pipes session in which a worker process can make this call.

    The call and its outcome are files in a folder under the home. Logs and progress travel in the worker's output.
    """
    folder, log = Settings().folder("steps", name), PodLog()
    folder.chmod(0o775)  # A pod's user may share only a group with this one.
    extras = {"step": step, "outcome": str(folder / "outcome.json")} | describe_call(function, arguments)
    injector = dg.PipesFileContextInjector(str(folder / "call.json"))
    try:
        with dg.open_pipes_session(context.op_execution_context, injector, log, extras=extras) as session:
            yield Exchange(session.get_bootstrap_env_vars(), log, folder / "outcome.json")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def with_last_lines(cause: str, lines: list[str]) -> str:
    """Append a worker's last lines of output to an error message, and mask any secrets."""
    return Redactor().text("\n    ".join([f"{cause} Its last lines:", *lines]) if lines else cause)
