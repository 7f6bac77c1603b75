"""The jobs that run a batch's assets."""

import dagster as dg

_APART = dg.AssetSelection.groups("training", "learning")
_FROM_SCORES = (
    dg.AssetSelection.assets("acceptance_rules", "reviews") | dg.AssetSelection.assets("scores").downstream()
) - _APART

JOBS = [
    dg.define_asset_job(
        "build_corpus",
        selection=dg.AssetSelection.all() - _APART,
        description="Write, score, filter and index a batch of storyworlds.",
    ),
    dg.define_asset_job(
        "rescore",
        selection=_FROM_SCORES,
        description="Score a batch's stored worlds again, and update the corpus and the index. Generates nothing.",
    ),
    dg.define_asset_job(
        "update_corpus",
        selection=_FROM_SCORES,
        description="Score the worlds that were edited, and update the corpus, the index and the report.",
    ),
    dg.define_asset_job(
        "train",
        selection=dg.AssetSelection.groups("training"),
        description="Train SFT and GRPO checkpoints on a batch's corpus, and compare them with the base model.",
    ),
    dg.define_asset_job(
        "train_sft",
        selection=dg.AssetSelection.groups("training") - dg.AssetSelection.assets("grpo_checkpoint"),
        description="Train an SFT checkpoint on a batch's corpus, and compare it with the base model.",
    ),
    dg.define_asset_job(
        "learn",
        selection=dg.AssetSelection.groups("learning"),
        description="Learn a scorer from a batch's reviews, or suggest a `least_quality` if there are too few.",
    ),
]
