"""A small scorer of passages, which is a logistic regression on their embeddings and wording.

One can be learned from a user's reviews and a judge's scores. Another, the quick scorer, comes with the package.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from branchwork_resources import text
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Table, Tables
from sweepweave_assets.scoring.excerpts import Excerpt
from sweepweave_assets.scoring.passages import words

QUICK_SCORER = Path(__file__).with_name("quick_scorer.json")
"""The quick scorer's weights, which `python -m benchmarks.scorer fit-quick` fits to the model-labelled worlds."""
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
    """Return each passage's embedding, its similarity to its premise, choice and last passage, and its wording."""
    groups = [(e.text, e.premise, e.choice, e.before[-1].text if e.before else "") for e in excerpts]
    places = {prose: place for place, prose in enumerate(dict.fromkeys(prose for group in groups for prose in group))}
    vectors = embedder.embed(list(places)) * np.array([bool(prose) for prose in places])[:, None]
    found = vectors[np.array([[places[prose] for prose in group] for group in groups])]
    wording = np.array(list(map(_wording, excerpts)), np.float32)
    return np.hstack([found[:, 0], np.einsum("ed,eod->eo", found[:, 0], found[:, 1:]), wording])


def _wording(excerpt: Excerpt) -> list[float]:
    """Measure a passage's length, its sentences' length, and its shares of new and of repeated words.

    An embedding shows none of these. Each is scaled to be near 1, since one penalty applies to all the weights.
    """
    used = words(excerpt.text)
    long, runs = [word for word in used if len(word) > 3], list(zip(used, used[1:], used[2:], strict=False))
    read = set(words(" ".join([excerpt.premise, excerpt.choice, *(f"{s.choice} {s.text}" for s in excerpt.before)])))
    return [
        math.log1p(len(used)) / 2,
        len(used) / max(1, len(text.sentences(excerpt.text))) / 20,
        sum(word not in read for word in long) / max(1, len(long)),
        *((len(some) - len(set(some))) / max(1, len(some)) for some in (long, runs)),
    ]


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


def quick_scorer(models: Models) -> LearnedScorer:
    """Return the learned scorer that comes with the package."""
    stored = json.loads(QUICK_SCORER.read_bytes())
    embedder, weights = models.embedder(stored["embedder"]), np.array(stored["weights"])
    return LearnedScorer(digest(stored, length=12), embedder, weights, stored["least_quality"])


def adopted_scorer(tables: Tables, models: Models, batch_id: str) -> LearnedScorer | None:
    """Return the latest scorer that was learned from a batch, unless it was no better than the judge.

    Raise an error if its embedding model or the number of features has changed since it was learned.
    """
    row = max(tables[LEARNED_SCORERS].rows(batch_id), key=lambda row: row["trained_at"], default=None)
    if not row:
        log.warning("%s has no learned scorer, so the judge scores; run `branchwork learn %s`.", batch_id, batch_id)
    if not row or not row["better"]:
        return None
    embedder = models.embedder(row["embedder"])
    if embedder.revision != row["embedder_revision"]:
        raise BranchworkError(f"{embedder.name} has changed; run `branchwork learn {batch_id}` again.")
    if len(row["weights"]) != features(embedder, [Excerpt("", "scene", "Any passage.")]).size + 1:
        raise BranchworkError(
            f"The scorer of {batch_id} was learned with other features than this release uses; "
            f"run `branchwork learn {batch_id}` again."
        )
    return LearnedScorer(row["digest"], embedder, np.array(row["weights"]), row["least_quality"])
