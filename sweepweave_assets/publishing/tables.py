"""The table that remembers which split each exported world went to."""

import polars as pl

from branchwork_resources.storage.tables import Table

# A row stays when its world leaves the corpus, because a model may already have been trained on that world.
SPLITS = Table(
    "sweepweave/splits",
    {
        "shares": pl.String,  # such as 90/5/5; each has its own assignments
        "world_id": pl.String,
        "digest": pl.String,  # of the world's text, so an edited world has a row for each text that was exported
        "premise": pl.String,  # a digest, which the worlds of one premise share
        "signature": pl.List(pl.Int32),
        "split": pl.String,  # train, validation or test
    },
)
