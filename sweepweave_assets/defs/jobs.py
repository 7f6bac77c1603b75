"""The jobs that build a batch's corpus. Neither trains."""

import dagster as dg

_TRAINING = dg.AssetSelection.groups("training", "learning")

build_corpus = dg.define_asset_job(
    "build_corpus",
    selection=dg.AssetSelection.all() - _TRAINING,
    description="Write, score, filter and index a batch of storyworlds.",
)

rescore = dg.define_asset_job(
    "rescore",
    selection=dg.AssetSelection.assets("scores").downstream() - _TRAINING,
    description="Score a batch's stored worlds again, and bring the corpus and the index in line. Generates nothing.",
)
