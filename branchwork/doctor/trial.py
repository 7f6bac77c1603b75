"""A small batch, written, scored and trained on by the ordinary commands, in a home that is thrown away."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from branchwork.doctor.checks import CheckResult
from branchwork_resources.settings import Settings

BATCH = {
    "characters": 2,
    "encounters": 5,
    "threshold": 0,
    "training": {
        "held_out_steps": 2,
        "least_mark": 0,
        "evaluation_worlds": 2,
        "evaluation_encounters": 5,
        "sft": {"max_steps": 8},
        "grpo": {"iterations": 2},
    },
}
_ELSEWHERE = ("TABLES_URI", "MILVUS_URI", "POSTGRES_URL", "CLUSTER", "WANDB_PROJECT")


def trial(size: int) -> Iterator[CheckResult]:
    """Write, score and train on a small batch in a temporary home, and yield the rate of each stage.

    A rate is measured over a whole Dagster step, so it includes loading the models.
    """
    with tempfile.TemporaryDirectory(dir=Settings().folder("scratch"), ignore_cleanup_errors=True) as scratch:
        home = Path(scratch)
        (home / "trial.yaml").write_text(yaml.safe_dump(BATCH | {"size": size}), encoding="utf-8")
        if not (run := _command(home, "run", str(home / "trial.yaml"))):
            yield _failed("generation")
            return
        yield _rate(home, "generation", "generations", run["decoded_tokens"], "tokens")
        yield _rate(home, "scoring", "scores", run["worlds"], "worlds")
        if not (trained := _command(home, "train", "trial")):
            yield _failed("training")
            return
        for stage, unit in (("sft", "steps"), ("grpo", "iterations")):
            rate = _rate(home, stage, f"{stage}_checkpoint", trained[stage]["steps"], unit)
            faults = trained[stage].get("failed_checks")
            yield replace(rate, ok=False, remedy=faults[0]) if faults else rate


def _command(home: Path, *arguments: str) -> dict[str, Any] | None:
    """Run a `branchwork` command in the trial's home, and return the JSON that it printed, or None.

    The exit status is ignored, since a judge's verdict on two worlds says nothing about the machine.
    """
    own = {"BRANCHWORK_HOME": str(home), "DAGSTER_HOME": str(home / "dagster"), "BRANCHWORK_MILVUS_IDLE_SECONDS": "10"}
    variables = os.environ | {f"BRANCHWORK_{name}": "" for name in _ELSEWHERE} | own
    command = [sys.executable, "-m", "branchwork", *arguments, "--json"]
    done = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout) if done.stdout else None


def _failed(check: str) -> CheckResult:
    """Return the result to show for a check when the trial batch has failed."""
    return CheckResult(check, False, "The trial batch failed", "fix the cause that it printed on standard error.")


def _rate(home: Path, check: str, asset: str, amount: int, unit: str) -> CheckResult:
    """Report how much work an asset's step did in a minute."""
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        steps = [step for run in instance.get_runs() for step in instance.get_run_step_stats(run.run_id, [asset])]
    seconds = sum(step.end_time - step.start_time for step in steps if step.end_time and step.start_time)
    return CheckResult(check, True, f"{amount:,} {unit} in {seconds:,.1f} s, {60 * amount / seconds:,.1f} a minute")
