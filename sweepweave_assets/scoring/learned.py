"""A small scorer of passages, learned from a user's reviews and a judge's scores: logistic regression on embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.storage.tables import Table, Tables
from sweepweave_assets.scoring.excerpts import Excerpt

LEARNED_SCORERS = Table(
    "sweepweave/learned_scorers",
    {
        "digest": pl.String,  # of the weights, and the name of this checkpoint in `scores.rubric`
        "embedder": pl.String,
        "embedder_revision": pl.String,
        "weights": pl.List(pl.Float64),  # the bias is last
        "least_quality": pl.Float64,  # the quality that best separated the held-out decisions
        "better": pl.Boolean,  # whether it ranked the held-out decisions better than the judge
        "held_out_auc": pl.Float64,
        "judge_auc": pl.Float64,
        "judge": pl.String,  # the version of the scorer that it was compared with
        "reviews": pl.List(pl.String),  # the IDs of the reviews that it learned from
        "worlds": pl.List(pl.String),  # and of the worlds
        "trained_at": pl.Float64,  # Unix seconds
        "run_id": pl.String,
    },
)


def features(embedder: Embedder, excerpts: Sequence[Excerpt]) -> NDArray[np.float32]:
    """Return each passage's embedding, and its similarity to its premise, its choice and the passage before it."""
    groups = [(e.text, e.premise, e.choice, e.before[-1].text if e.before else "") for e in excerpts]
    places = {text: place for place, text in enumerate(dict.fromkeys(text for group in groups for text in group))}
    vectors = embedder.embed(list(places)) * np.array([bool(text) for text in places])[:, None]
    found = vectors[np.array([[places[text] for text in group] for group in groups])]
    return np.hstack([found[:, 0], np.einsum("ed,eod->eo", found[:, 0], found[:, 1:])])


@dataclass(frozen=True)
class LearnedScorer:
    """Scores how much sense passages make, in place of the judge, which still checks content and the user's rules."""

    digest: str
    embedder: Embedder
    weights: NDArray[np.float64]
    least_quality: float

    def scores(self, excerpts: Sequence[Excerpt]) -> list[float]:
        """Return the probability that the user would accept each passage."""
        if not excerpts:
            return []
        return (1 / (1 + np.exp(-features(self.embedder, excerpts) @ self.weights[:-1] - self.weights[-1]))).tolist()


def adopted_scorer(tables: Tables, models: Models, batch_id: str) -> LearnedScorer | None:
    """Return the latest scorer that was learned from a batch, unless it was no better than the judge."""
    row = max(tables[LEARNED_SCORERS].rows(batch_id), key=lambda row: row["trained_at"], default=None)
    if not row or not row["better"]:
        return None
    embedder = models.embedder(row["embedder"])
    if embedder.revision != row["embedder_revision"]:
        raise BranchworkError(f"{embedder.name} has changed; run `branchwork learn {batch_id}` again.")
    return LearnedScorer(row["digest"], embedder, np.array(row["weights"]), row["least_quality"])
