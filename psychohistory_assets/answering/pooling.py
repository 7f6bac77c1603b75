"""Combine estimates by a weighted sum of their logarithms, and fit the weights on past outcomes."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from psychohistory_assets.cases.case import YES_NO

Odds = NDArray[np.float64]
Weights = dict[str, float]
LEAN = "lean_to_yes"
"""The name of a weight that belongs to no source. It is added to the log-odds of Yes."""
SUREST = 0.999


@dataclass(frozen=True)
class Estimates:
    """The probability that each source gives to each of a question's options."""

    options: tuple[str, ...]
    sources: Mapping[str, Odds]

    def logs(self, name: str) -> Odds:
        """Return a source's log-probability for each option, or zeros if it gave no estimate."""
        if name == LEAN:
            return np.array([self.options == YES_NO and option == "Yes" for option in self.options], float)
        if name not in self.sources:
            return np.zeros(len(self.options))
        return np.log(self.sources[name].clip(1 - SUREST, SUREST))

    def pooled(self, weights: Weights) -> Odds:
        """Combine the sources' estimates with these weights, into one probability for each option."""
        return softmax(sum((weight * self.logs(name) for name, weight in weights.items()), np.zeros(len(self.options))))


def fit(past: Sequence[tuple[Estimates, str]], anchor: str, others: Collection[str], caution: float = 1) -> Weights:
    """Return the weights under which these estimates best predicted their outcomes.

    The `anchor` starts with a weight of 1 or 0, and the others with 0. A weight is fitted only if that improves the
    log-likelihood by more than the Bayesian information criterion's penalty, times `caution`. This keeps a source from
    earning weight by luck.
    """
    names = [anchor, *others]
    logs = np.zeros((len(past), max(len(estimates.options) for estimates, _ in past), len(names)))
    absent = np.full(logs.shape[:2], -1e9)
    for row, (estimates, _) in enumerate(past):
        logs[row, : len(estimates.options)] = np.column_stack([estimates.logs(name) for name in names])
        absent[row, : len(estimates.options)] = 0
    right = np.arange(len(past)), np.array([estimates.options.index(outcome) for estimates, outcome in past])
    useful = [place for place in range(len(names)) if logs[..., place].any()]
    price = caution * max(math.log(len(past)) / 2, 3)

    def fitted(start: Odds, free: tuple[int, ...]) -> tuple[float, Odds]:
        """Fit the weights listed in `free`. Return the loss, with a penalty for each of them, and all the weights."""

        def loss(weights: Odds) -> tuple[float, Odds]:
            """Return the log loss and its gradient. A normal prior keeps a source that was never wrong finite."""
            stated = log_softmax(logs @ weights + absent, axis=1)
            slope = np.einsum("qo,qos->s", np.exp(stated), logs) - logs[right].sum(axis=0)
            return -stated[right].sum() + ((weights - start) ** 2).sum() / 2, slope + weights - start

        if not free:
            return loss(start)[0], start
        bounds = [
            (None if name == LEAN else 0, None) if place in free else (start[place], start[place])
            for place, name in enumerate(names)
        ]
        found = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B")
        return found.fun + price * len(free), found.x

    tries = [
        fitted(np.eye(len(names))[0] * anchored, free)
        for size in range(len(useful) + 1)
        for free in combinations(useful, size)
        for anchored in ((1,) if 0 in free else (1, 0))
    ]
    _, best = min(tries, key=lambda tried: tried[0])
    return {name: round(float(weight), 3) for name, weight in zip(names, best, strict=True)}
