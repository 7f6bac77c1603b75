"""The forecasting tables. `case` and `tree` columns hold JSON."""

import polars as pl

from branchwork_resources.storage.tables import Table

CASES = Table(
    "psychohistory/cases",
    {
        "position": pl.Int64,
        "case_id": pl.String,
        "kind": pl.String,
        "seed_event": pl.String,
        "seed_date": pl.Date,
        "verified": pl.Boolean,
        "case": pl.String,
    },
)
PROBLEMS = Table(
    "psychohistory/problems", {"line": pl.Int64, "case_id": pl.String, "reason": pl.String, "usable": pl.Boolean}
)
SPLITS = Table(
    "psychohistory/splits",
    {
        "position": pl.Int64,
        "case_id": pl.String,
        "story": pl.Int64,
        "split": pl.String,
        "learnable": pl.Int64,
        "case": pl.String,
    },
)
FORECASTS = Table(
    "psychohistory/forecasts",
    {
        "forecaster": pl.String,
        "position": pl.Int64,
        "case_id": pl.String,
        "tree": pl.String,
        "spreads": pl.String,
        "model": pl.String,
        "revision": pl.String,
        "checkpoint": pl.String,
        "splits": pl.String,
    },
)
SCORES = Table(
    "psychohistory/scores",
    {
        "form": pl.String,
        "forecaster": pl.String,
        "position": pl.Int64,
        "case_id": pl.String,
        "story": pl.Int64,
        "after_cutoff": pl.Boolean,
        "depth": pl.Int64,
        "probability": pl.Float64,
        "right": pl.List(pl.Float64),
        "others": pl.List(pl.Float64),
        "match": pl.String,
        "actual": pl.String,
        "matched": pl.List(pl.String),
        "loss": pl.Float64,
        "brier": pl.Float64,
    },
)
