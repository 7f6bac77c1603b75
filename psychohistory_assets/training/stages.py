"""Run SFT or GRPO for a batch. Each runs as a GPU step."""

import random
from collections.abc import Iterable
from functools import partial
from typing import Any, TypeVar

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training.launch import in_processes
from psychohistory_assets.batch import Batch
from psychohistory_assets.cases.splits import PlacedCase
from psychohistory_assets.cases.stored import learnable, splits_version, stored_splits
from psychohistory_assets.scoring.matching.matcher import Matcher
from psychohistory_assets.training import reward
from psychohistory_assets.training.checkpoints import current, store
from psychohistory_assets.training.examples import examples, tasks

T = TypeVar("T")


def run_stage(tables: Tables, models: Models, stage: str, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Run SFT or GRPO for a batch in as many processes as it asks for, and return the checkpoint's `folder`."""
    return in_processes(
        batch.get("processes", 1),
        run_sft if stage == "sft" else run_grpo,
        tables=tables,
        models=models,
        batch_id=batch_id,
        batch=batch,
    )


def run_sft(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Fine-tune an adapter on a batch's training cases, and return the checkpoint's `folder`."""
    from branchwork_resources.training.sft import train_sft

    placed = stored_splits(tables, batch_id)
    spec = _settings(batch, placed)
    if not learnable(placed, "train"):
        raise BranchworkError("No training outcome was known before the later cases began; add earlier, dated cases.")
    checkpoint = train_sft(
        spec.student(models),
        examples(learnable(placed, "train"), spec.branches, spec.seed),
        _some(examples(learnable(placed, "validation"), spec.branches, spec.seed), spec),
        spec.sft,
        store=store(tables, batch_id),
        data={"batch": batch_id, "splits": splits_version(placed)},
        revision=spec.revision,
        models=models,
    )
    return {"folder": str(checkpoint.folder)}


def run_grpo(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Train a batch's SFT adapter further by reinforcement learning, and return the checkpoint's `folder`."""
    from branchwork_resources.training.grpo import train_grpo

    placed = stored_splits(tables, batch_id)
    spec = _settings(batch, placed)
    version = splits_version(placed)
    with Matcher(models, spec.judge) as matcher:
        checkpoint = train_grpo(
            current(tables, batch_id, "sft", version),
            list(tasks(learnable(placed, "train"), spec.branches, spec.seed)),
            _some(tasks(learnable(placed, "validation"), spec.branches, spec.seed), spec),
            partial(reward.reward, matcher),
            spec.grpo,
            store=store(tables, batch_id),
            data={"batch": batch_id, "splits": version, "reward": reward.VERSION},
            models=models,
        )
    return {"folder": str(checkpoint.folder)}


def _settings(batch: dict[str, Any], placed: list[PlacedCase]) -> Batch:
    """Return a batch's settings, with the defaults for questions if all its cases are questions."""
    spec = Batch.model_validate(batch)
    return spec.for_questions() if all(item.case.kind == "question" for item in placed) else spec


def _some(validation: Iterable[T], spec: Batch) -> list[T]:
    """Sample the validation items on which a stage is measured before and after training."""
    every = list(validation)
    return random.Random(spec.seed).sample(every, min(len(every), spec.held_out))
