"""The table of scores: one row for each generation, failed ones included."""

import polars as pl

from branchwork_resources.storage.tables import Table
from sweepweave_assets.scoring.verdict import WEIGHTS

SCORES = Table(
    "sweepweave/scores",
    {
        "world_id": pl.String,
        "config_id": pl.String,  # null for an imported world
        "status": pl.String,  # the generation's
        "title": pl.String,
        "score": pl.Float64,
        "components": pl.Struct(dict.fromkeys(WEIGHTS, pl.Float64)),  # points earned, each at most its weight
        "faults": pl.List(pl.String),  # short names of what holds the score under 5.0
        "problems": pl.List(pl.String),  # a sentence for every loss, worst first
        "quality": pl.Float64,  # the mean of its passages' scores; null in rows that release 0.1.1 scored
        "flaws": pl.List(pl.Struct(dict.fromkeys(["passage", "kind", "reason"], pl.String))),
        "passages": pl.List(pl.Struct({"passage": pl.String, "score": pl.Float64})),  # null before release 0.3.0
        # A larger judge's scores from 1 to 5, only in rows that release 0.2.0 scored.
        "remarks": pl.List(pl.Struct({"passage": pl.String, "mark": pl.Int8, "reason": pl.String})),
        "judge_prompt_tokens": pl.Int64,  # with those that a prefix cache served
        "judge_decoded_tokens": pl.Int64,
        "seconds": pl.Float64,  # this world's share of the time spent scoring
        "digest": pl.String,  # of the world's text; null when there is none
        "signature": pl.List(pl.Int32),  # MinHash of its prose
        "rubric": pl.String,  # the version of the scorer, with its judge
        "judge": pl.String,  # the name of the model that judged
        "rules": pl.String,  # a digest of the batch's `audience`, `forbid`, `criteria` and `scorer`
        "run_id": pl.String,
    },
)
