"""The interface of a source that estimates questions with a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage

Noted = tuple[Question, list[Passage]]
"""A question, and the passages that were retrieved for it, oldest first."""


@dataclass(frozen=True)
class Estimate:
    """A probability for each option, with the passages that it rests on and any reason that the model gave."""

    odds: Odds
    passages: Sequence[Passage] = ()
    reason: str | None = None


class ModelSource(Protocol):
    """A source that asks a language model. It is slow, so its weight is fitted on only `trial` resolved questions."""

    trial: int

    def default_weight(self, *, has_crowd: bool, has_notes: bool, has_record: bool) -> float:
        """Return the weight to use when too few questions have resolved to fit one."""

    def can_read(self, question: Question, passages: list[Passage]) -> bool:
        """Return whether the source is able to estimate this question."""

    def __call__(self, questions: Sequence[Noted]) -> Sequence[Estimate | None]:
        """Return an estimate for each question, or None where it has nothing to say."""
