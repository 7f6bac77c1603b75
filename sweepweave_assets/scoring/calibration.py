"""Turns a judge's raw answers into the probability that a passage is sound."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from sweepweave_assets.scoring.questions import SENSE

Answers = Mapping[str, Mapping[str, float]]
"""For each question in `SENSE`, the probability of each of its answers."""


def doubt(probabilities: Mapping[str, float]) -> float:
    """Return the log-odds of the answers that find an error, which are the later half of a question's answers."""
    values = list(probabilities.values())
    return math.log(sum(values[len(values) // 2 :]) / sum(values[: len(values) // 2]))


@dataclass(frozen=True)
class Calibration:
    """A logistic model over the judge's answers, with the limits that go with it.

    A passage that scores under `flawed` has a flaw, and a world whose quality is under `senseless` is rejected.
    """

    weights: Mapping[str, float]
    bias: float
    flawed: float
    senseless: float

    def score(self, answers: Answers) -> float:
        """Return the probability that a passage with these answers is sound."""
        total = self.bias + sum(weight * doubt(answers[name]) for name, weight in self.weights.items())
        return 1 / (1 + math.exp(total))


UNFITTED = Calibration(dict.fromkeys(SENSE, 1 / len(SENSE)), 0.0, flawed=0.5, senseless=0.75)
"""Takes a judge at its word."""
FITTED: dict[str, Calibration] = {}
"""By a pattern for the judge's name. `python -m benchmarks.scorer fit` prints an entry."""


def calibration_for(judge_name: str) -> Calibration:
    return next((found for name, found in FITTED.items() if re.search(name, judge_name, re.IGNORECASE)), UNFITTED)
