"""Fills in a batch's training settings: its student, its scorer, its second judge, its batches and its preset."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager

import polars as pl

from branchwork_resources.compute.cluster import configured_cluster
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.defaults import JUDGE_MODEL
from branchwork_resources.models.judge_choice import sounds_small
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.models.pretrained import best_device
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.finished import finished
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.batch.training import PRESETS, Training
from sweepweave_assets.corpus import CORPUS, accepted_worlds
from sweepweave_assets.generation.modes import draft_sampling
from sweepweave_assets.generation.writers import Writer
from sweepweave_assets.scoring.learned import quick_scorer
from sweepweave_assets.scoring.reading_age import is_english
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.stage import batch_scorer
from sweepweave_assets.scoring.stories import world_in
from sweepweave_assets.training.checkpoints import Weights, ancestry, resolve

JUDGES = ("Qwen/Qwen3-8B", JUDGE_MODEL)
"""If neither the batch nor its preset names a second judge, it is the first of these that the scorer does not use."""


def plan_training(tables: Tables, models: Models, batch_id: str, batch: Batch) -> Training:
    """Return the batch's `training` section with every key filled in: its student, batches, judge and settings.

    With no preset named, the student is the batch's own writer, and a machine with no GPU uses the `laptop` preset.
    """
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
    batches = asked.batches or _with_earlier(tables, batch_id, batch)
    if preset.get("scorer") == "quick" and _needs_own_scorer(tables, batch, batches):
        preset = preset | {"scorer": "batch"}
    plan = asked.over(preset | {"grpo": warmth | preset.get("grpo", {})})
    if plan.evaluate_teacher:
        teacher_of(tables, models, batch_id)
    judge = _second_judge(asked, plan, models.judge_name(batch.model) if plan.scorer == "batch" else None)
    return plan.model_copy(update={"batches": batches, "judge": judge})


def _needs_own_scorer(tables: Tables, batch: Batch, batches: Sequence[str]) -> bool:
    """Return whether a batch asks for something that the quick scorer cannot see, such as `criteria` or French."""
    language, audience = (pl.col("brief").str.json_path_match(f"$.{key}") for key in ("language", "audience"))
    unusual = tables[CONFIGS].scan(batches).filter((language != "en") | (audience == "children")).head(1).collect()
    if batch.criteria or batch.forbid or batch.scorer or batch.audience == "children" or unusual.height:
        return True
    # An imported world has no config to name its language, so its prose is read.
    imported = accepted_worlds(tables, [name for name in batches if not tables[CONFIGS].count(name)], ["world"])
    return not all(is_english(world) for row in imported if (world := world_in(row["world"])))


def training_scorer(tables: Tables, models: Models, batch: Batch) -> AbstractContextManager[Scorer]:
    """Open the scorer that gives GRPO's reward and scores the evaluation's worlds."""
    if batch.training.scorer == "quick":
        return Scorer(None, learned=quick_scorer(models))
    return batch_scorer(tables, models, batch)


def _with_earlier(tables: Tables, batch_id: str, batch: Batch) -> tuple[str, ...]:
    """List the batches to train on: those that this batch's checkpoint learnt from, and then this one.

    SFT starts again from the base model, and would otherwise forget the earlier ones.
    """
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


def _second_judge(asked: Training, plan: Training, scorers_judge: str | None) -> str | None:
    """Choose the model that compares the evaluation's worlds in pairs, or None to compare none.

    The scorer's judge gave the reward, so it would be no check on training. A preset whose `judge` is `none` has no
    room for another large model, and gets one only for `evaluate_teacher`, since a campaign acts on that comparison.
    """
    name = plan.judge or JUDGES[0]
    if name.casefold() == "none" and (asked.judge or not plan.evaluate_teacher):
        return None
    if not asked.judge:
        unusable = "none", (scorers_judge or "").casefold()
        return next(other for other in (name, *JUDGES) if other.casefold() not in unusable)
    check_independent(name, scorers_judge)
    if sounds_small(name):
        log.warning("%s is too small to judge, so it is not used; name a judge of 8B or more.", name)
        return None
    return name


def check_independent(judge: str | None, scorers_judge: str | None) -> None:
    """Raise an error if the evaluation's second judge is the model that gave the reward."""
    if judge and judge.casefold() == (scorers_judge or "").casefold():
        raise BranchworkError(f"{judge} is the scorer's judge, and so in the reward; set another `training.judge`.")


def teacher_of(tables: Tables, models: Models, batch_id: str) -> Weights:
    """Return the weights of the model or checkpoint that wrote most of a batch's worlds."""
    rows = finished(tables, batch_id).drop_nulls("model").select("model", "revision", "checkpoint").rows()
    if not rows:
        raise BranchworkError(f"No model has written worlds for {batch_id}; run it, or turn off `evaluate_teacher`.")
    [(writer, _)] = Counter(Writer(*row) for row in rows).most_common(1)
    if writer.checkpoint:
        return resolve(tables, writer.checkpoint)
    return Weights(
        "", writer.model, writer.revision if writer.is_on_disk and not models.settings.model_url else None, None, ""
    )
