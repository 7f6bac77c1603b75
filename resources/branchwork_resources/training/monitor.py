"""Reporting a training run's measures as progress, as history, and to Weights & Biases if a project is set."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers import TrainerCallback

from branchwork_resources.errors import BranchworkError
from branchwork_resources.progress import Progress
from branchwork_resources.settings import EnvironmentSettings
from branchwork_resources.training import processes

OURS = "measure/"
"""The prefix under which a reward's own measures pass through TRL's log."""


class TrackingSettings(EnvironmentSettings):
    wandb_project: str | None = None


class Monitor(TrainerCallback):
    """A trainer callback that reports progress and measures, and stops a run that diverges.

    `names` maps the trainer's names for measures to ours. One step of ours is `updates` of the trainer's.
    """

    def __init__(self, label: str, names: Mapping[str, str], updates: int = 1) -> None:
        self._label, self._names, self._updates = label, names, updates
        self._tracker: Any = None

    @contextmanager
    def reporting(self, run_id: str, folder: Path, settings: dict[str, Any]) -> Iterator[None]:
        """Send measures to Weights & Biases during the block, if BRANCHWORK_WANDB_PROJECT is set."""
        project = TrackingSettings().wandb_project
        if not (project and processes.is_main()):
            yield
            return
        try:
            import wandb
        except ImportError:
            raise BranchworkError("BRANCHWORK_WANDB_PROJECT is set; install `branchwork[wandb]` or unset it.") from None
        run = wandb.init(project=project, id=run_id, name=run_id, resume="allow", dir=folder.parent, config=settings)
        with run as self._tracker:
            yield

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._progress = Progress(self._label, state.max_steps // self._updates)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        """Report a training step's progress and measures, and stop the run if its gradient is not finite."""
        if not math.isfinite(logs.get("grad_norm", 0)):
            raise BranchworkError(f"Training diverged at step {state.global_step}; lower the learning rate.")
        step = state.global_step // self._updates
        self._progress.advance(step - self._progress.done)
        if self._tracker and (measures := self._measures(logs)):
            self._tracker.log(measures, step=step)

    def history(self, log: list[dict[str, Any]]) -> list[dict[str, float]]:
        """Convert the trainer's log into one dict of measures for each step."""
        steps: dict[int, dict[str, float]] = {}
        for entry in log:
            step = entry["step"] // self._updates
            steps.setdefault(step, {"step": step}).update(self._measures(entry))
        return list(steps.values())

    def _measures(self, entry: Mapping[str, Any]) -> dict[str, float]:
        """Return the finite measures that we keep from a trainer's log entry, under our names for them."""
        return {
            self._names.get(name) or name.removeprefix(OURS): float(value)
            for name, value in entry.items()
            if (name in self._names or name.startswith(OURS)) and value is not None and math.isfinite(value)
        }
