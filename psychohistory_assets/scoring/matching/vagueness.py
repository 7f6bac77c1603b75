"""Measure how definite an event some words name, with a linear classifier on their embedding.

No list of vague words is ever complete. The classifier learns the difference in about a second, from the model-written
phrases in phrases.json.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from branchwork_resources.models.client import Models
from branchwork_resources.models.embeddings import Embedder
from psychohistory_assets.scoring.matching.embeddings import embed


def definiteness(models: Models, texts: Sequence[str]) -> list[float]:
    """Score how specific each text is, as log-odds: `goes bankrupt` is well above 0, `faces a situation` well below."""
    if not texts:
        return []
    return _classifier(models.embedder()).decision_function(embed(models, texts)).tolist()


@cache
def _classifier(embedder: Embedder) -> Any:
    """Fit the classifier that tells definite phrases from vague ones, on the bundled examples."""
    from sklearn.linear_model import LogisticRegression

    phrases = json.loads(Path(__file__).with_name("phrases.json").read_bytes())
    labels = [False] * len(phrases["vague"]) + [True] * len(phrases["definite"])
    return LogisticRegression(C=10).fit(embedder.embed(phrases["vague"] + phrases["definite"]), labels)
