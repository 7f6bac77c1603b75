"""What the outcomes of like questions say of a new one.

An estimate is the mean of a Gaussian process over the nearest questions that had resolved when the new one was asked.
Unlike a vote of neighbours, that discounts precedents that repeat one another, and falls back on the base rate.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from branchwork_resources.text import words
from psychohistory_assets.cases.case import wording
from psychohistory_assets.cases.question import Question
from psychohistory_assets.scoring.matching.likeness import embed

Odds = NDArray[np.float64]
NEAREST, SHOWN = 200, 5
GIST = 240
"""How many of a question's characters are embedded. The rules that follow them are much alike in all."""
WORDS, MEANING, COLUMNS = 0.15, 0.04, 0.1
"""The variance of an outcome that goes with its question's wording, its embedding and its other columns."""
SHARED, SAME_DAY, NOISE = 0.05, 0.04, 0.25
"""That which all the nearest share, which like questions of one day share by luck, and which is a question's own."""


@dataclass(frozen=True)
class Precedent:
    question: Question
    similarity: float


@dataclass(frozen=True)
class Retrieved:
    """`estimates` has the `base_rate`, and those from `similar` questions and like `context`, where there are any."""

    estimates: dict[str, Odds]
    nearest: list[Precedent]


@dataclass(frozen=True)
class _Features:
    """Rows of unit length. Each depends on its own question alone, so later questions change nothing."""

    words: Any
    meaning: NDArray[np.float32]
    columns: Any


class Precedents:
    """A record of resolved questions, in the order in which their outcomes became known."""

    def __init__(self, record: Iterable[Question]) -> None:
        different = {(q.known_from, q.asked, q.text, q.id): q for q in record if q.outcome}
        self.record = [different[key] for key in sorted(different)]
        self._known_from = [question.known_from for question in self.record]
        self._asked = np.array([question.asked.toordinal() for question in self.record])
        self._features = _features(self.record) if self.record else None
        offered, won = defaultdict(list), defaultdict(list)
        for index, question in enumerate(self.record):
            won[wording(str(question.outcome))].append(index)
            for option in question.options:
                offered[wording(option)].append(index)
        self._offered, self._won = ({name: np.array(rows) for name, rows in by.items()} for by in (offered, won))
        self._even = np.array([1 / len(question.options) for question in self.record])

    def retrieve(self, questions: Sequence[Question]) -> Iterable[Retrieved]:
        features = _features(questions) if self.record and questions else None
        for row, question in enumerate(questions):
            surprises = self._surprises(question)
            if features and self._features and surprises.any():
                yield self._retrieve(surprises, self._features, features, row)
            else:
                yield Retrieved({}, [])

    def _surprises(self, question: Question) -> Odds:
        """For each known question and each of this one's options: whether it won there, less an even chance."""
        known = bisect_right(self._known_from, question.asked)
        surprises, none = np.zeros((known, len(question.options))), np.array([], int)
        for column, name in enumerate(map(wording, question.options)):
            offered, won = (rows[rows < known] for rows in (self._offered.get(name, none), self._won.get(name, none)))
            surprises[offered, column] -= self._even[offered]
            surprises[won, column] += 1
        return surprises

    def _retrieve(self, surprises: Odds, past: _Features, new: _Features, row: int) -> Retrieved:
        comparable, even = np.flatnonzero(surprises.any(axis=1)), 1 / surprises.shape[1]
        lean = surprises.sum(axis=0) / (np.count_nonzero(surprises, axis=0) + 2)
        estimates = {"base_rate": _odds(even + lean)}

        def nearest(likeness: Odds) -> NDArray[np.intp]:
            """The later of two that are as like, whatever the last digits of their embeddings."""
            return comparable[np.argsort(likeness[comparable].round(4), kind="stable")[::-1][:NEAREST]]

        def estimate(near: NDArray[np.intp], among: Odds, likeness: Odds) -> Odds:
            same_day = self._asked[near, None] == self._asked[near]
            luck = SAME_DAY * (among / among.max(initial=1e-9)) ** 2 * same_day
            residuals = surprises[near] - lean * (surprises[near] != 0)
            weights = solve(SHARED + among + luck + NOISE * np.eye(len(near)), SHARED + likeness[near], assume_a="pos")
            return _odds(even + lean + weights @ residuals)

        likeness = WORDS * _products(past.words, new.words[row]) + MEANING * (past.meaning @ new.meaning[row]) ** 2
        near = nearest(likeness)
        among = WORDS * _products(past.words[near]) + MEANING * (past.meaning[near] @ past.meaning[near].T) ** 2
        estimates["similar"] = estimate(near, among, likeness)
        shown = [Precedent(self.record[index], likeness[index] / (WORDS + MEANING)) for index in near[:SHOWN]]
        if (likeness := COLUMNS * _products(past.columns, new.columns[row]))[comparable].any():
            near = nearest(likeness)
            estimates["context"] = estimate(near, COLUMNS * _products(past.columns[near]), likeness)
        return Retrieved(estimates, shown)


def _features(questions: Sequence[Question]) -> _Features:
    def phrases(text: str) -> set[str]:
        """Words and pairs of words. Figures are left out, since most are dates, which every round changes."""
        plain = [word for word in words(text) if not word[0].isdigit()]
        return {*plain, *map(" ".join, pairwise(plain))}

    hasher = FeatureHasher(2**18, input_type="string", alternate_sign=False)
    cells = ([f"{name}={wording(value)}" for name, value in question.details.items()] for question in questions)
    return _Features(
        normalize(hasher.transform(phrases(question.text) for question in questions)),
        embed([question.text[:GIST] for question in questions]),
        normalize(hasher.transform(cells)),
    )


def _products(rows: Any, other: Any = None) -> Odds:
    """Of sparse rows with one other row, or else with each other."""
    if other is not None:
        return rows @ other.toarray()[0]
    dense = rows[:, np.unique(rows.indices)].astype(np.float32).toarray()
    return dense @ dense.T


def _odds(raw: Odds) -> Odds:
    kept = raw.clip(0.02 / len(raw), None)
    return kept / kept.sum()
