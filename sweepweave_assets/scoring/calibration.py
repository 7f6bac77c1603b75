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
    """One judge's weights for combining its answers into a passage's score, and its thresholds for rejecting text.

    A passage that scores under `flawed` has a flaw, and a world whose quality is under `senseless` is rejected.
    A passage whose chance of a content warning is `warned` or more gets the narrower questions about content, and is
    refused if the chance of Yes to one of those is `refused` or more, or `harmful` for self-harm. A sentence is a plea
    from a chance of `pleading`, and a scene is from another story from a chance of `foreign`.
    """

    weights: Mapping[str, float]
    bias: float
    flawed: float = 0.5
    senseless: float = 0.75
    warned: float = 0.1
    refused: float = 0.25
    harmful: float = 0.25
    pleading: float = 0.8
    foreign: float = 0.8

    def score(self, answers: Mapping[str, Probabilities]) -> float:
        """Return the probability that a passage is sound, from the judge's answers to each question."""
        total = sum(weight * doubt(answers[name]) for name, weight in self.weights.items())
        return 1 / (1 + math.exp(total + self.bias))


UNFITTED = Calibration({"mistake": 1 / 3, "muddle": 1 / 3, "misfit": 1 / 3}, bias=0.0)
"""The calibration for a judge that has not been measured. It uses the judge's probabilities as they are."""
FITTED = {
    r"granite.?3\.3.*8b": Calibration(
        {"mistake": 0.221, "muddle": 0.339, "misfit": 0.142},
        bias=2.901,
        senseless=0.7,
        warned=0.01,
        refused=0.02,
        harmful=0.5,
        pleading=0.998,
        foreign=0.88,
    )
}
"""Calibrations by a pattern for the judge's name. `python -m benchmarks.scorer fit` fits one."""


def calibration_for(judge_name: str) -> Calibration:
    """Return the calibration for a judge, under any of the names that servers give it."""
    return next((found for name, found in FITTED.items() if re.search(name, judge_name, re.IGNORECASE)), UNFITTED)
