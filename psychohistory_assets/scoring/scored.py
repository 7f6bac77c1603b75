"""The score of one outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

FLOOR = 0.001
Match = Literal["exact", "semantic", "llm"]
"""How a prediction matched: in its wording or in its meaning. Only scores stored before release 0.3 have `llm`."""


@dataclass(frozen=True)
class Scored:
    """The probabilities that one forecast gave: `right` to distinct events that came true, and `others` to the rest.

    `matched` holds the texts of the predictions that came true.
    """

    depth: int
    right: Sequence[float]
    others: Sequence[float]
    match: Match | None = None
    matched: Sequence[str] = ()

    @property
    def probability(self) -> float:
        """The total probability that was given to what happened."""
        return min(math.fsum(self.right), 1.0)

    @property
    def best(self) -> float:
        """The highest probability of one distinct event that came true.

        The Brier score uses this and not their sum. Otherwise a forecast could gain by splitting an event into variants
        that are pooled when they are right but count apart when they are wrong.
        """
        return min(max(self.right, default=0.0), 1.0)

    @property
    def loss(self) -> float:
        """The log loss, -ln p, where p is never taken to be below `FLOOR`."""
        return -math.log(max(self.probability, FLOOR)) or 0.0

    @property
    def brier(self) -> float:
        """The Brier score, from 0 to 2. "Something else" stands for countless events, so it adds no term of its own."""
        return (1 - self.best) ** 2 + sum(other**2 for other in self.others)

    @property
    def top_choice(self) -> float:
        """1 if the outcome had the highest probability, a share of 1 in a tie, and otherwise 0."""
        if not self.probability or self.probability < max(self.others, default=0) - 1e-12:
            return 0.0
        return 1 / (1 + sum(math.isclose(other, self.probability) for other in self.others))
