"""Estimate a question from the outcomes of similar ones.

An estimate is the mean of a Gaussian process over the nearest related questions that had resolved when the new one was
asked. Unlike a vote among neighbours, this discounts precedents that repeat one another, and falls back on the base
rate where there are few.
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

from branchwork_resources.models.client import Models
from branchwork_resources.text import words
from psychohistory_assets.answering.direction import supported_answers
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.case import YES_NO, wording
from psychohistory_assets.cases.periods import last_day_named
from psychohistory_assets.cases.question import Question
from psychohistory_assets.scoring.matching.embeddings import embed

NEAREST, SHOWN = 200, 5
RELATED = 0.65
"""The least cosine between the embeddings of a question and a precedent."""
SMALL_RECORD = 30
"""A record of up to this many questions says nothing of unrelated ones. Beyond that, trust in its base rate grows."""
GIST = 240
"""How many of a question's characters are embedded. The rules that follow them are much alike in all."""
WORDS, MEANING, COLUMNS = 0.15, 0.04, 0.1
"""The variance of an outcome that goes with its question's wording, its embedding and its other columns."""
SHARED, SAME_DAY, NOISE = 0.05, 0.04, 0.25
"""The variance that all the nearest share, that similar questions of one day share by luck, and that is left over."""
HORIZON = 0.2
"""The share of two questions' likeness that is lost if their deadlines lie very different times ahead."""


@dataclass(frozen=True)
class Precedent:
    """A resolved question. `supports` is the new question's option that its outcome speaks for, if there is one."""

    question: Question
    similarity: float
    supports: str | None


@dataclass(frozen=True)
class Retrieved:
    """What the record says of a question: the nearest precedents, and estimates that are based on the record.

    The estimates are `base_rate`, `similar` and `context`. One is left out if the record gives no basis for it.
    """

    estimates: dict[str, Odds]
    nearest: list[Precedent]


@dataclass(frozen=True)
class _Features:
    """Vectors of unit length, and log days to the deadline, with a row for each question. No row depends on another."""

    words: Any
    meaning: NDArray[np.float32]
    columns: Any
    horizons: Odds


class Precedents:
    """A record of resolved questions, in the order in which their outcomes became known."""

    def __init__(self, models: Models, record: Iterable[Question]) -> None:
        self._models = models
        # Of two rows for one question, the later outcome stands.
        in_order = sorted((q for q in record if q.outcome), key=lambda q: (q.known_from, q.asked, q.text, q.id))
        latest = {(q.asked, q.text, q.id): q for q in in_order}
        self.record = [q for q in in_order if latest[q.asked, q.text, q.id] is q]
        self._known_from = [question.known_from for question in self.record]
        self._asked = np.array([question.asked.toordinal() for question in self.record])
        self._features = _features(models, self.record) if self.record else None
        offered, won = defaultdict(list), defaultdict(list)
        for index, question in enumerate(self.record):
            won[wording(str(question.outcome))].append(index)
            for option in question.options:
                offered[wording(option)].append(index)
        self._offered, self._won = ({name: np.array(rows) for name, rows in by.items()} for by in (offered, won))
        self._even = np.array([1 / len(question.options) for question in self.record])

    def retrieve(self, questions: Sequence[Question], *, quick: bool = False) -> Iterable[Retrieved]:
        """Yield each question's most similar resolved questions, and the estimates that follow from their outcomes.

        `quick` tells a precedent's direction without the entailment model, which can take half a second a question.
        """
        features = _features(self._models, questions) if self.record and questions else None
        for row, question in enumerate(questions):
            surprises = self._surprises(question)
            if features and self._features and surprises.any():
                yield self._retrieve(question, surprises, self._features, features, row, quick)
            else:
                yield Retrieved({}, [])

    def _surprises(self, question: Question) -> Odds:
        """Return a matrix with a row for each outcome known in time, and a column for each of the question's options.

        A cell is 1 if that option won and 0 if it lost, minus the even chance. It is 0 if the option was not offered.
        """
        known = bisect_right(self._known_from, question.asked)
        surprises, none = np.zeros((known, len(question.options))), np.array([], int)
        for column, name in enumerate(map(wording, question.options)):
            offered, won = (rows[rows < known] for rows in (self._offered.get(name, none), self._won.get(name, none)))
            surprises[offered, column] -= self._even[offered]
            surprises[won, column] += 1
        return surprises

    def _retrieve(
        self, question: Question, surprises: Odds, past: _Features, new: _Features, row: int, quick: bool
    ) -> Retrieved:
        """Estimate a question from the base rate, from its other columns and from similar questions, and list those."""
        comparable, even = np.flatnonzero(surprises.any(axis=1)), 1 / surprises.shape[1]
        lean = surprises.sum(axis=0) / (np.count_nonzero(surprises, axis=0) + 2)
        estimates = {"base_rate": _odds(even + lean)}
        lean *= max(1 - SMALL_RECORD / len(comparable), 0)

        def nearest(likeness: Odds, among: NDArray[np.intp]) -> NDArray[np.intp]:
            """Rounding lets the later of two equally similar questions win, whatever their embeddings' last digits."""
            return among[np.argsort(likeness[among].round(4), kind="stable")[::-1][:NEAREST]]

        def estimate(near: NDArray[np.intp], among: Odds, likeness: Odds) -> Odds:
            """Return the base rate, adjusted by Gaussian process regression on the `near` questions' outcomes."""
            same_day = self._asked[near, None] == self._asked[near]
            luck = SAME_DAY * (among / among.max(initial=1e-9)) ** 2 * same_day
            residuals = surprises[near] - lean * (surprises[near] != 0)
            weights = solve(SHARED + among + luck + NOISE * np.eye(len(near)), SHARED + likeness[near], assume_a="pos")
            return _odds(even + lean + weights @ residuals)

        if (likeness := COLUMNS * _products(past.columns, new.columns[row]))[comparable].any():
            near = nearest(likeness, comparable)
            estimates["context"] = estimate(near, COLUMNS * _products(past.columns[near]), likeness)
        cosines = past.meaning @ new.meaning[row]
        likeness = WORDS * _products(past.words, new.words[row]) + MEANING * cosines**2
        related = nearest(likeness, comparable[cosines[comparable] >= RELATED])
        supported = self._supported(question, related, surprises, quick)
        if supported:
            near = np.array(list(supported))
            among = WORDS * _products(past.words[near]) + MEANING * (past.meaning[near] @ past.meaning[near].T) ** 2
            among *= _horizon_factor(past.horizons[near, None], past.horizons[near])
            in_time = likeness * _horizon_factor(past.horizons, new.horizons[row])
            estimates["similar"] = estimate(near, among, in_time)
        elif len(comparable) > SMALL_RECORD:
            estimates["similar"] = _odds(even + lean)
        shown = [
            Precedent(self.record[i], likeness[i] / (WORDS + MEANING), supported[i]) for i in list(supported)[:SHOWN]
        ]
        return Retrieved(estimates, shown)

    def _supported(
        self, question: Question, near: NDArray[np.intp], surprises: Odds, quick: bool
    ) -> dict[int, str | None]:
        """Return the option that each usable precedent supports, and reverse the `surprises` of opposite ones."""
        outcomes = {index: str(self.record[index].outcome) for index in near.tolist()}
        if question.options != YES_NO:
            own = {wording(option): option for option in question.options}
            return {index: own.get(wording(outcome)) for index, outcome in outcomes.items()}
        binary = [index for index in outcomes if self.record[index].options == YES_NO]
        resolved = [(self.record[index].text, outcomes[index]) for index in binary]
        answers = supported_answers(question.text, resolved, quick=quick)
        supported: dict[int, str | None] = {index: said for index, said in zip(binary, answers, strict=True) if said}
        surprises[[index for index, said in supported.items() if said != outcomes[index]]] *= -1
        return supported


def _features(models: Models, questions: Sequence[Question]) -> _Features:
    """Return what questions are compared by: their words, embeddings, other columns and days until their deadline."""

    def phrases(text: str) -> set[str]:
        """Return its words and pairs of words. Figures are left out, since most of them are dates."""
        plain = [word for word in words(text) if not word[0].isdigit()]
        return {*plain, *map(" ".join, pairwise(plain))}

    hasher = FeatureHasher(2**18, input_type="string", alternate_sign=False)
    # A column that was filled in after the outcome would seem to explain the record, and take every source's weight.
    cells = ([f"{name}={wording(value)}" for name, value in q.unresolved().details.items()] for q in questions)
    return _Features(
        normalize(hasher.transform(phrases(question.text) for question in questions)),
        embed(models, [question.text[:GIST] for question in questions]),
        normalize(hasher.transform(cells)),
        np.log1p([(last_day_named(q.text[:GIST], q.asked) - q.asked).days for q in questions]),
    )


def _horizon_factor(first: Odds, second: Odds) -> Odds:
    """Return 1 for equal horizons, and less as they differ. What holds for a week ahead may not hold for a year."""
    return 1 - HORIZON + HORIZON * np.exp(-((first - second) ** 2))


def _products(rows: Any, other: Any = None) -> Odds:
    """Return the dot products of sparse rows with one other row, or else with each other."""
    if other is not None:
        return rows @ other.toarray()[0]
    dense = rows[:, np.unique(rows.indices)].astype(np.float32).toarray()
    return dense @ dense.T


def _odds(raw: Odds) -> Odds:
    """Turn raw estimates into probabilities that sum to 1 and rule nothing out."""
    kept = raw.clip(0.02 / len(raw), None)
    return kept / kept.sum()
