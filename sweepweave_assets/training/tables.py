"""The tables that training fills."""

import polars as pl

from branchwork_resources.storage.tables import Table
from branchwork_resources.training.registry import Registry
from sweepweave_assets.scoring.verdict import WEIGHTS

REGISTRY = Registry("sweepweave")
METRICS = REGISTRY.metrics

EVALUATIONS = Table(
    "sweepweave/evaluations",
    {
        "writer": pl.String,  # base, sft, grpo or teacher
        "model": pl.String,
        "checkpoint": pl.String,  # null for a model as it came
        "config_id": pl.String,
        "status": pl.String,
        "score": pl.Float64,
        "quality": pl.Float64,
        "components": pl.Struct(dict.fromkeys(WEIGHTS, pl.Float64)),
        "faults": pl.List(pl.String),
        "rubric": pl.String,
        "prompt_tokens": pl.Int64,
        "decoded_tokens": pl.Int64,
        "scoring_tokens": pl.Int64,  # that the scorer's judge read and wrote for it
        "judge": pl.String,  # the second judge; this and the next four are null unless the writer is base or teacher
        "judge_tokens": pl.Int64,
        "beaten": pl.Float64,  # 1 if the judge prefers the checkpoint's world, 0 if this one, 0.5 if neither
        "beaten_by": pl.String,  # the stage that the judge compared it with; null stands for grpo
        "swayed": pl.Boolean,  # whether its answer followed the order of the two
        "world": pl.String,  # null when there is none
        "run_id": pl.String,
    },
)
