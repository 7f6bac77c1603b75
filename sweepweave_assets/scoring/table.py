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
        "quality": pl.Float64,  # the reader's mark, from 0 to 1; null in rows that release 0.1.1 scored
        "flaws": pl.List(pl.Struct(dict.fromkeys(["passage", "kind", "reason"], pl.String))),
        "remarks": pl.List(pl.Struct({"passage": pl.String, "mark": pl.Int8, "reason": pl.String})),  # a judge's
        "digest": pl.String,  # of the world's text; null when there is none
        "signature": pl.List(pl.Int32),  # MinHash of its prose
        "rubric": pl.String,  # the rubric's version and its models' revisions
        "run_id": pl.String,
    },
)
