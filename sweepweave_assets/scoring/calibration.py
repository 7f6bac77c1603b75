"""Turns a judge's raw answers into the probability that a passage is sound."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass


def doubt(answers: Mapping[str, float]) -> float:
    """Return the log-odds that the judge finds a mistake."""
    return math.log(answers["Yes"] / answers["No"])


@dataclass(frozen=True)
class Calibration:
    """Platt scaling of a judge's doubt, with the limits that go with it.

    A passage that scores under `flawed` has a flaw, and a world whose quality is under `senseless` is rejected.
    """

    slope: float
    bias: float
    flawed: float
    senseless: float

    def score(self, answers: Mapping[str, float]) -> float:
        """Return the probability that a passage is sound, from the probability of each answer."""
        return 1 / (1 + math.exp(self.slope * doubt(answers) + self.bias))


UNFITTED = Calibration(slope=1.0, bias=0.0, flawed=0.5, senseless=0.75)
"""Takes a judge at its word."""
FITTED: dict[str, Calibration] = {}
"""By a pattern for the judge's name. `python -m benchmarks.scorer fit` prints an entry."""


def calibration_for(judge_name: str) -> Calibration:
    return next((found for name, found in FITTED.items() if re.search(name, judge_name, re.IGNORECASE)), UNFITTED)
