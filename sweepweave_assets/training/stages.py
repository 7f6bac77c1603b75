"""Runs SFT and GRPO for one batch. These are GPU steps, so they take and return JSON."""

from functools import partial
from typing import Any

from branchwork_resources.digest import source_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training.launch import in_processes
from sweepweave_assets.batch import Batch
from sweepweave_assets.corpus.splits import record_training
from sweepweave_assets.generation import appraisal
from sweepweave_assets.training import checkpoints, reward
from sweepweave_assets.training.plan import training_scorer
from sweepweave_assets.training.steps import examples, sample_examples, sample_tasks
from sweepweave_assets.training.worlds import split_worlds


def run_stage(tables: Tables, models: Models, stage: str, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Train one stage in as many processes as the batch asks for, and return the checkpoint's `folder`.

    `batch` is the batch's definition, with the `training` section that `plan_training` has filled in.
    """
    plan = Batch.model_validate(batch).training
    if stage == "sft":
        record_training(tables, plan.batches, [world.world_id for world in split_worlds(tables, plan).training])
    step = run_sft if stage == "sft" else run_grpo
    return in_processes(plan.processes, step, tables=tables, models=models, batch_id=batch_id, batch=batch)


def run_sft(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Fine-tune the student on the good steps of the accepted worlds, and return the checkpoint's `folder`."""
    plan = Batch.model_validate(batch).training
    split = split_worlds(tables, plan)
    held_out = sample_examples(tables, split.held_out, plan.held_out_steps, plan.sft.seed, plan.least_mark)

    from branchwork_resources.training.sft import train_sft

    assert plan.model
    checkpoint = train_sft(
        plan.model,
        examples(tables, split.training, plan.least_mark),
        held_out,
        plan.sft,
        store=checkpoints.store(tables, batch_id),
        data={"batch": batch_id, **split.provenance(tables)},
        revision=plan.revision,
        models=models,
    )
    return {"folder": str(checkpoint.folder)}


def run_grpo(tables: Tables, models: Models, batch_id: str, batch: dict[str, Any]) -> dict[str, Any]:
    """Train the SFT checkpoint further, with the scorer as its reward, and return the new checkpoint's `folder`."""
    spec = Batch.model_validate(batch)
    plan, sampling = spec.training, spec.sampling.model_dump(exclude_unset=True)
    split, start = split_worlds(tables, plan), checkpoints.latest(tables, batch_id, "sft").verified()
    data = {"batch": batch_id, **split.provenance(tables)}
    if data != start.data:
        # The SFT checkpoint may have learnt from worlds that are now held out.
        raise BranchworkError(f"The corpus has changed since {batch_id}/sft was made; run `branchwork train` again.")

    from branchwork_resources.training.grpo import train_grpo

    with training_scorer(tables, models, spec) as scorer:
        versions = {"rubric": scorer.version, "reward": source_digest(appraisal, reward)}
        checkpoint = train_grpo(
            start,
            sample_tasks(tables, split.training, plan.grpo.iterations * plan.grpo.prompts, plan.grpo.seed, sampling),
            sample_tasks(tables, split.held_out, plan.held_out_steps, plan.grpo.seed, sampling),
            partial(reward.reward, scorer),
            plan.grpo,
            store=checkpoints.store(tables, batch_id),
            data=data | {"parent": checkpoints.pinned(start), **versions},
            models=models,
        )
    return {"folder": str(checkpoint.folder)}
