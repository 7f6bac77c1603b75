"""Aggregate scored outcomes into metrics with intervals. Each outcome counts once."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from psychohistory_assets.scoring.scored import Scored

RESAMPLES = 2000
BINS = 10
_FLAGS = {
    "no_matches": (0.2, "unmatched: the forecasts miss, or the matcher is too strict"),
    "exact_matches": (0.5, "matched word for word: the model may have memorised them"),
}


def open_metrics(scores: Sequence[Scored], stories: Sequence[int]) -> dict[str, Any]:
    """Return the perplexity, Brier score and match rate of trees. `stories` groups the scores for intervals."""
    kinds = Counter(score.match or "no" for score in scores)
    counts = {f"{kind}_matches": kinds[kind] for kind in ("exact", "semantic", "llm", "no")}
    by_depth: defaultdict[int, list[Scored]] = defaultdict(list)
    for score in scores:
        by_depth[score.depth].append(score)
    metrics = _shared_metrics(scores, stories)
    metrics["intervals"]["match_rate"] = interval([score.match is not None for score in scores], stories)
    return metrics | {
        "match_coverage": counts | {"match_rate": match_rate(scores)},
        "depth_metrics": {
            depth: _losses(group) | {"match_rate": match_rate(group), "outcomes": len(group)}
            for depth, group in sorted(by_depth.items())
        },
        "red_flags": [
            f"{name}: {counts[name] / len(scores):.0%} of the outcomes are {meaning}"
            for name, (limit, meaning) in _FLAGS.items()
            if counts[name] / len(scores) > limit
        ],
    }


def closed_metrics(scores: Sequence[Scored], stories: Sequence[int]) -> dict[str, Any]:
    """Return the perplexity, Brier score and accuracy of choices among given candidates, with intervals."""
    right = [score.top_choice for score in scores]
    metrics = _shared_metrics(scores, stories)
    metrics["intervals"]["accuracy"] = interval(right, stories)
    return metrics | {"accuracy": fmean(right)}


def match_rate(scores: Sequence[Scored]) -> float:
    """Return the share of outcomes that some prediction matched."""
    return fmean(score.match is not None for score in scores)


def interval(values: Sequence[float], stories: Sequence[int]) -> list[float] | None:
    """Return a 95% bootstrap interval of the mean. Whole stories are drawn, as their outcomes are correlated."""
    _, story = np.unique(stories, return_inverse=True)
    sums, sizes = np.bincount(story, np.array(values, dtype=float)), np.bincount(story)
    if len(sizes) < 2:
        return None
    order = np.lexsort((sizes, sums))
    random = np.random.default_rng(0)
    draws = (order[random.integers(len(sizes), size=len(sizes))] for _ in range(RESAMPLES))
    return np.percentile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [2.5, 97.5]).tolist()


def reliability(scores: Sequence[Scored]) -> list[dict[str, float]]:
    """Sort probabilities into ten bins, and return each bin's mean, the share that came true, and its size."""
    bins: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
    for score in scores:
        for stated, happened in [(mass, True) for mass in score.right] + [(mass, False) for mass in score.others]:
            if stated:
                bins[min(int(stated * BINS + 1e-9), BINS - 1)].append((stated, happened))
    return [
        {"stated": fmean(p for p, _ in events), "observed": fmean(hit for _, hit in events), "events": len(events)}
        for _, events in sorted(bins.items())
    ]


def calibration_error(bins: Sequence[dict[str, float]], *, by_mass: bool = True) -> float | None:
    """Return the mean gap between stated and observed frequency.

    Where every candidate is counted, bins are weighted `by_mass`, so that many long shots cannot dilute the error.
    Where each forecast gives one probability, they are weighted by their number of forecasts.
    """
    if not bins:
        return None
    gaps = [abs(part["stated"] - part["observed"]) for part in bins]
    return fmean(gaps, [part["events"] * (part["stated"] if by_mass else 1) for part in bins])


def _losses(scores: Sequence[Scored]) -> dict[str, float]:
    """Return the mean loss and its perplexity."""
    loss = fmean(score.loss for score in scores)
    return {"loss": loss, "perplexity": math.exp(loss)}


def _shared_metrics(scores: Sequence[Scored], stories: Sequence[int]) -> dict[str, Any]:
    """Return the loss, Brier score and calibration of some outcomes, with confidence intervals."""
    bins, losses = reliability(scores), interval([score.loss for score in scores], stories)
    briers = [score.brier for score in scores]
    return _losses(scores) | {
        "brier_score": fmean(briers),
        "calibration_error": calibration_error(bins),
        "outcomes": len(scores),
        "stories": len(set(stories)),
        "intervals": {
            "loss": losses,
            "perplexity": losses and [math.exp(end) for end in losses],
            "brier_score": interval(briers, stories),
        },
        "reliability": bins,
    }
