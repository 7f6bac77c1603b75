"""Turns a judge's raw answers into the probability that a passage is sound."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

Probabilities = Mapping[str, float]


def doubt(answers: Probabilities) -> float:
    """Return the log-odds that the judge finds something wrong: of Yes against No, or of 3 to 5 against 1 and 2."""
    values = list(answers.values())
    return math.log(sum(values[len(values) // 2 :]) / sum(values[: len(values) // 2]))


@dataclass(frozen=True)
class Calibration:
    """A logistic model of a judge's doubt on each question about sense, with the limits that go with it.

    A passage that scores under `flawed` has a flaw, and a world whose quality is under `senseless` is rejected.
    """

    weights: Mapping[str, float]
    bias: float
    flawed: float
    senseless: float

    def score(self, answers: Mapping[str, Probabilities]) -> float:
        """Return the probability that a passage is sound, from the judge's answers to each question."""
        total = sum(weight * doubt(answers[name]) for name, weight in self.weights.items())
        return 1 / (1 + math.exp(total + self.bias))


UNFITTED = Calibration({"mistake": 0.5, "muddle": 0.5}, bias=0.0, flawed=0.5, senseless=0.75)
"""Takes a judge at its word."""
FITTED = {
    r"granite.?3\.3.*8b": Calibration({"mistake": 0.151, "muddle": 0.437}, bias=3.004, flawed=0.5, senseless=0.72)
}
"""By a pattern for the judge's name. `python -m benchmarks.scorer fit` prints an entry."""


def calibration_for(judge_name: str) -> Calibration:
    """Return the calibration for a judge, under any of the names that servers give it."""
    return next((found for name, found in FITTED.items() if re.search(name, judge_name, re.IGNORECASE)), UNFITTED)
