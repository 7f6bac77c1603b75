"""Settles what a batch's training will be: its student, its judge, its batches and its settings."""

from collections import Counter

from branchwork_resources.compute.cluster import configured_cluster
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.models.pretrained import best_device
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.finished import finished
from sweepweave_assets.batch.training import PRESETS, Training
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.generation.modes import draft_sampling
from sweepweave_assets.generation.writers import Writer
from sweepweave_assets.training.checkpoints import Weights, ancestry, resolve

JUDGES = ("HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct")
"""With none named, the judge is the first of these that the scorer does not use."""


def plan_training(tables: Tables, models: Models, batch_id: str, batch: Batch) -> Training:
    """With no preset named, the student is the batch's own writer, and a machine with no GPU trains as a laptop."""
    asked = batch.training
    if asked.preset != "auto":
        preset = PRESETS[asked.preset]
    else:
        has_gpu = configured_cluster() or best_device().startswith("cuda")
        preset = {"model": WRITER_MODEL} if has_gpu else PRESETS["laptop"]
        # A writer that needs a server is likely to be far too large for this machine's CPU.
        if not asked.model and (has_gpu or not models.settings.model_url):
            preset = preset | _writer(tables, models, batch)
    # Rollouts are drawn as the checkpoint will write, unless that is with no chance at all.
    sampling = draft_sampling(batch.sampling) if batch.mode == "draft" else batch.sampling
    warmth = {name: value for name in ("temperature", "top_p") if (value := getattr(sampling, name))}
    plan = asked.over(preset | {"grpo": warmth | preset.get("grpo", {})})
    if plan.evaluate_teacher:
        teacher_of(tables, models, batch_id)
    judge = _judge(asked.judge, plan.judge, models.judge_name(batch.model))
    return plan.model_copy(update={"batches": asked.batches or _with_earlier(tables, batch_id, batch), "judge": judge})


def _with_earlier(tables: Tables, batch_id: str, batch: Batch) -> tuple[str, ...]:
    """Return the batch, after those that its writer was trained on. SFT starts afresh, and would forget them."""
    earlier = (
        [source["batch"] for source in ancestry(tables, batch.checkpoint)["trained_on"]] if batch.checkpoint else []
    )
    return tuple(dict.fromkeys([*(name for name in earlier if tables[CORPUS].count(name)), batch_id]))


def _writer(tables: Tables, models: Models, batch: Batch) -> dict[str, str | None]:
    """Return the model that was chosen to write the batch, if one was."""
    if batch.checkpoint:
        weights = resolve(tables, batch.checkpoint)
        return {"model": weights.model, "revision": weights.revision}
    chosen = batch.model or models.settings.model
    return {"model": chosen, "revision": batch.revision} if chosen else {}


def _judge(asked: str | None, of_the_preset: str | None, of_the_scorer: str | None) -> str:
    """Choose the evaluation's judge. The scorer's judge is part of the reward, so it would be no check on it."""
    in_the_reward = (of_the_scorer or "").casefold()
    if asked and asked.casefold() == in_the_reward:
        raise BranchworkError(f"{asked} is the scorer's judge, and so in the reward; set another `training.judge`.")
    return next(name for name in (of_the_preset, *JUDGES) if name and name.casefold() != in_the_reward)


def teacher_of(tables: Tables, models: Models, batch_id: str) -> Weights:
    """Return whoever wrote most of the batch's own worlds."""
    rows = finished(tables, batch_id).drop_nulls("model").select("model", "revision", "checkpoint").rows()
    if not rows:
        raise BranchworkError(f"No model has written worlds for {batch_id}; run it, or turn off `evaluate_teacher`.")
    [(writer, _)] = Counter(Writer(*row) for row in rows).most_common(1)
    if writer.checkpoint:
        return resolve(tables, writer.checkpoint)
    return Weights(
        "", writer.model, writer.revision if writer.is_on_disk and not models.settings.model_url else None, None, ""
    )
