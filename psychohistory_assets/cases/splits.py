"""Training, validation and test cases, split by time so that nothing learnt postdates anything tested."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, takewhile
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.case import Case, wording

Split = Literal["train", "validation", "test"]
SAME_STORY = {"chain": 0.7, "question": 0.8}
"""Seeds whose embeddings are at least this alike are versions of one story. Questions share more of their wording."""
BLOCK = 512


@dataclass(frozen=True)
class Placed:
    """`learnable` counts the outcomes, from the first, that were known before the earliest test case began."""

    case: Case
    story: int
    split: Split
    learnable: int


def stories(cases: Sequence[Case], vectors: NDArray[np.float32] | None = None) -> list[int]:
    """A number for each case's story. Cases share one through an ID, an event or, given `vectors`, a like seed."""
    joined = DisjointSet(range(len(cases)))
    first: dict[tuple[str, str], int] = {}
    for index, case in enumerate(cases):
        events = [case.seed.event, *(outcome.event for outcome in case.outcomes if case.kind == "chain")]
        for key in [("id", case.case_id), *(("event", wording(event)) for event in events)]:
            joined.merge(index, first.setdefault(key, index))
    if vectors is not None:
        least = np.array([SAME_STORY[case.kind] for case in cases])
        for start in range(0, len(cases), BLOCK):
            end = start + BLOCK
            for row, column in np.argwhere(vectors[start:end] @ vectors[:end].T >= least[:end]):
                joined.merge(start + int(row), int(column))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(joined[index], len(numbers)) for index in range(len(cases))]


def split_by_time(cases: Sequence[Case], story_of: Sequence[int], *, validation: float, test: float) -> list[Placed]:
    """A story goes where its earliest seed falls, and stories that begin on one day stay together."""
    begins: dict[int, date] = {}
    for case, story in zip(cases, story_of, strict=True):
        begins[story] = min(case.date, begins.get(story, case.date))
    sizes = Counter(begins[story] for story in story_of)
    days = sorted(sizes)
    if len(days) < 3:
        raise BranchworkError(
            f"A split by time needs stories that begin on three different days, and these have {len(days)}; add cases."
        )
    earlier = [0, *accumulate(sizes[day] for day in days)]

    def nearest(share: float, options: range) -> int:
        return min(options, key=lambda index: abs(earlier[index] - share * len(cases)))

    test_index = nearest(1 - test, range(2, len(days)))
    test_from, validation_from = days[test_index], days[nearest(1 - test - validation, range(1, test_index))]
    placed = []
    for case, story in zip(cases, story_of, strict=True):
        day = begins[story]
        split: Split = "test" if day >= test_from else "validation" if day >= validation_from else "train"
        known = takewhile(lambda outcome: outcome.date and outcome.date < test_from, case.outcomes)
        placed.append(Placed(case, story, split, len(list(known))))
    return placed
