"""Split cases by time into training, validation and test, so that nothing learnt is later than anything tested."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.case import Case, wording

Split = Literal["train", "validation", "test"]
SAME_STORY = 0.7
"""Seeds whose embeddings have at least this cosine are versions of one story."""
BLOCK = 512


@dataclass(frozen=True)
class PlacedCase:
    """A case in its split. `learnable` counts its outcomes, from the first, that are early enough to train on."""

    case: Case
    story: int
    split: Split
    learnable: int


def stories(cases: Sequence[Case], embed: Callable[[list[str]], NDArray[np.float32]] | None = None) -> list[int]:
    """Return a group number for each case, which is equal for cases that are versions of the same story.

    Chains share a story if they share an ID or an event, or if `embed` finds their seeds alike. Questions share one if
    they share an ID or differ only in their figures and dates.
    """
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(range(len(cases)))
    first: dict[tuple[str, str], int] = {}
    for index, case in enumerate(cases):
        events = [case.seed.event, *(outcome.event for outcome in case.outcomes)]
        texts = events if case.kind == "chain" else [re.sub(r"\d", "", case.seed.event)]
        for key in [("id", case.case_id), *((case.kind, wording(text)) for text in texts)]:
            joined.merge(index, first.setdefault(key, index))
    if embed and (chains := [index for index, case in enumerate(cases) if case.kind == "chain"]):
        vectors = embed([cases[index].seed.event for index in chains])
        for start in range(0, len(chains), BLOCK):
            end = start + BLOCK
            for row, column in np.argwhere(vectors[start:end] @ vectors[:end].T >= SAME_STORY):
                joined.merge(chains[start + row], chains[column])
    numbers: dict[int, int] = {}
    return [numbers.setdefault(joined[index], len(numbers)) for index in range(len(cases))]


def split_by_time(
    cases: Sequence[Case], story_of: Sequence[int], *, validation: float, test: float
) -> list[PlacedCase]:
    """Assign each case to training, validation or test by its date, with the latest cases in the test split.

    A chain is placed by the earliest seed of its story, and a question by the day that it was asked.

    Cases of one day stay together. No outcome from the test period is trained on. Nor is a training question's outcome
    from the validation period, so that the adapter can earn its weight on the validation questions.
    """
    begins: dict[int, date] = {}
    for case, story in zip(cases, story_of, strict=True):
        begins[story] = min(case.date, begins.get(story, case.date))
    placed_on = [begins[story] if c.kind == "chain" else c.date for c, story in zip(cases, story_of, strict=True)]
    sizes = Counter(placed_on)
    days = sorted(sizes)
    if len(days) < 3:
        raise BranchworkError(
            f"A split by time needs stories that begin on three different days, and these have {len(days)}; add cases."
        )
    earlier = [0, *accumulate(sizes[day] for day in days)]

    def nearest(share: float, options: range) -> int:
        """Return the cut, among `options`, that leaves closest to this share of the cases before it."""
        return min(options, key=lambda index: abs(earlier[index] - share * len(cases)))

    test_index = nearest(1 - test, range(2, len(days)))
    test_from, validation_from = days[test_index], days[nearest(1 - test - validation, range(1, test_index))]
    placed = []
    for case, story, day in zip(cases, story_of, placed_on, strict=True):
        split: Split = "test" if day >= test_from else "validation" if day >= validation_from else "train"
        until = validation_from if (case.kind, split) == ("question", "train") else test_from
        is_known = [bool(outcome.date and outcome.date < until) for outcome in case.outcomes]
        placed.append(PlacedCase(case, story, split, [*is_known, False].index(False)))
    return placed
