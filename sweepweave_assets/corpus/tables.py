"""The tables of the corpus, of duplicates between batches, and of the split that each world went to."""

import polars as pl

from branchwork_resources.storage.tables import Table

CORPUS = Table(
    "sweepweave/corpus",
    {
        "world_id": pl.String,
        "config_id": pl.String,  # null for an imported world
        "title": pl.String,
        "score": pl.Float64,
        "quality": pl.Float64,
        "threshold": pl.Float64,
        "accepted": pl.Boolean,
        "reviewed": pl.Boolean,  # whether a person decided
        "rejection": pl.String,  # a few words to count by, such as "below threshold"; null if accepted
        "reasons": pl.List(pl.String),  # the rejection in sentences; empty if accepted
        "duplicate_of": pl.String,  # the world of this batch that was kept in its place
        "digest": pl.String,
        "signature": pl.List(pl.Int32),  # this and `bands` are null unless accepted, or rejected in review
        "bands": pl.List(pl.Int64),
        "world": pl.String,  # the storyworld file's text; null unless accepted
        "run_id": pl.String,
    },
)

# A pair is filed under the batch that found it. It counts only while both worlds have these digests,
# so no batch ever has to correct another's rows.
DUPLICATES = Table(
    "sweepweave/duplicates",
    {
        "world_id": pl.String,
        "digest": pl.String,
        "other_batch_id": pl.String,
        "other_world_id": pl.String,
        "other_digest": pl.String,
        "similarity": pl.Float64,
        "run_id": pl.String,
    },
)

# A row stays when its world leaves the corpus, because a model may already have been trained on that world.
SPLITS = Table(
    "sweepweave/splits",
    {
        "shares": pl.String,  # such as 90/5/5, each with its own assignments; or "training" for a world trained on
        "world_id": pl.String,
        "digest": pl.String,  # of the world's text, so an edited world has a row for each text that was exported
        "premise": pl.String,  # a digest, which the worlds of one premise share
        "signature": pl.List(pl.Int32),
        "split": pl.String,  # train, validation or test
    },
)
