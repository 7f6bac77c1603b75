"""Forecasts for questions. Each depends only on what was known on the day that its question was asked."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Protocol

import numpy as np

from branchwork_resources.digest import digest
from branchwork_resources.progress import track
from psychohistory_assets.answering.pooling import LEAN, Estimates, Odds, Weights, fit
from psychohistory_assets.answering.precedents import Precedent, Precedents
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.cases.factory.sources import Passage
from psychohistory_assets.cases.question import Question
from psychohistory_assets.forecasting.notes import Notes, with_passages

FEWEST, LATEST = 30, 1500
"""How many resolved questions it takes to fit weights, and how many of the latest are used."""
CAUTION = {False: 1, True: 2}
"""It takes more to overrule a crowd. A record holds only what has resolved so far, which is no fair sample."""
HANDFUL = 10
"""Up to this many questions at once, a reader's estimate is shown even if it has no weight."""


class Reader(Protocol):
    """A model that reads a question and its notes.

    `untried` is its weight until a record has tried it, where there is no crowd, and either notes or no record.
    `trial` is how many resolved questions it earns its weight on, since its time is dear.
    """

    untried: float
    trial: int

    def can_read(self, seed: Seed, options: tuple[str, ...]) -> bool: ...

    def __call__(self, questions: Sequence[tuple[Seed, tuple[str, ...]]]) -> list[Odds]: ...


@dataclass(frozen=True)
class Forecast:
    """`fitted_on` counts the resolved questions behind the weights, and is 0 where they are the defaults."""

    question: Question
    odds: Odds
    estimates: dict[str, Odds]
    weights: Weights
    fitted_on: int
    precedents: list[Precedent]
    passages: list[Passage]


@dataclass
class _Evidence:
    question: Question
    seed: Seed
    sources: dict[str, Odds]
    precedents: list[Precedent]
    passages: list[Passage]
    readers: tuple[str, ...]

    @property
    def estimates(self) -> Estimates:
        return Estimates(self.question.options, self.sources)


class Forecaster:
    """Questions with a crowd and those without have weights of their own, as have readers with notes and without.

    The sources named in `without` are left out, to show what they add.
    """

    def __init__(
        self, record: Iterable[Question], notes: Notes, readers: Mapping[str, Reader], without: Collection[str] = ()
    ) -> None:
        self._precedents, self._notes, self._readers, self._without = Precedents(record), notes, readers, without
        self._record = {
            crowded: [question for question in self._precedents.record if self._has_crowd(question) == crowded]
            for crowded in (False, True)
        }
        self._replayed: dict[bool, dict[int, _Evidence]] = {False: {}, True: {}}
        self._weights, self._weights_with_readers = cache(self._fit), cache(self._fit_readers)

    def forecast(self, questions: Sequence[Question]) -> list[Forecast]:
        found = self._gather([question.unresolved() for question in questions], "Questions")
        fits = [self._fit_for(evidence) for evidence in found]
        for name in self._readers:
            wanted = [weights.get(name) or len(questions) <= HANDFUL for weights, _ in fits]
            self._read(name, compress(found, wanted))
        return [
            Forecast(e.question, e.estimates.pooled(weights), e.sources, weights, count, e.precedents, e.passages)
            for e, (weights, count) in zip(found, fits, strict=True)
        ]

    def _has_crowd(self, question: Question) -> bool:
        return "crowd" not in self._without and question.crowd is not None

    def _gather(self, questions: Sequence[Question], label: str) -> list[_Evidence]:
        found = []
        retrieved = track(self._precedents.retrieve(questions), label, len(questions))
        for question, like in zip(questions, retrieved, strict=True):
            sources = {name: odds for name, odds in like.estimates.items() if name not in self._without}
            sources |= {"crowd": np.array(question.crowd)} if self._has_crowd(question) else {}
            passages = self._notes.about(question.seed)
            seed = with_passages(question.seed, passages)
            able = tuple(name for name, reader in self._readers.items() if reader.can_read(seed, question.options))
            found.append(_Evidence(question, seed, sources, like.nearest, passages, able))
        return found

    def _read(self, name: str, every: Iterable[_Evidence]) -> None:
        if unread := [evidence for evidence in every if name in evidence.readers and name not in evidence.sources]:
            answers = self._readers[name]([(evidence.seed, evidence.question.options) for evidence in unread])
            for evidence, odds in zip(unread, answers, strict=True):
                evidence.sources[name] = odds

    def _fit_for(self, evidence: _Evidence) -> tuple[Weights, int]:
        crowded, asked = self._has_crowd(evidence.question), evidence.question.asked
        known = _rounded_down(bisect_right(self._record[crowded], asked, key=lambda question: question.known_from))
        known = known if known >= FEWEST else 0
        weights = self._weights_with_readers(crowded, known, bool(evidence.passages), evidence.readers)
        return weights, min(known, LATEST) if LEAN in weights else 0

    def _replay(self, crowded: bool, known: int) -> list[_Evidence]:
        """What the sources would have said of the record's own questions, each on the day that it was asked."""
        replayed, places = self._replayed[crowded], range(max(known - LATEST, 0), known)
        if new := [place for place in places if place not in replayed]:
            replayed.update(zip(new, self._gather([self._record[crowded][at] for at in new], "Record"), strict=True))
        return [replayed[place] for place in places]

    def _fit(self, crowded: bool, known: int) -> Weights:
        anchor, *others = ("crowd", "similar", "context", LEAN) if crowded else ("similar", "context", LEAN)
        past = [(e.estimates, str(e.question.outcome)) for e in self._replay(crowded, known) if anchor in e.sources]
        return fit(past, anchor, others, CAUTION[crowded]) if len(past) >= FEWEST else {anchor: 1.0}

    def _fit_readers(self, crowded: bool, known: int, with_notes: bool, names: tuple[str, ...]) -> Weights:
        weights = self._weights(crowded, known)
        like = [e for e in self._replay(crowded, known) if bool(e.passages) == with_notes and {*names} <= {*e.readers}]
        if len(like) < FEWEST or not names:
            is_needed = not crowded and (with_notes or not known)
            return weights | {name: self._readers[name].untried * is_needed for name in names}
        # A hash picks much the same trial from one day to the next, so its replies are mostly in the cache.
        trial = sorted(like, key=lambda e: digest(e.question.id, e.question.text))[
            : min(self._readers[name].trial for name in names)
        ]
        for name in names:
            self._read(name, trial)
        past = [
            (Estimates(e.question.options, e.sources | {"rest": e.estimates.pooled(weights)}), str(e.question.outcome))
            for e in trial
        ]
        found = fit(past, "rest", (*names, LEAN), CAUTION[crowded])
        if any(found[name] for name in names):
            weights = {name: round(weight * found["rest"], 3) for name, weight in weights.items()}
            weights[LEAN] = round(weights.get(LEAN, 0) + found[LEAN], 3)
        return weights | {name: found[name] for name in names}


def _rounded_down(count: int) -> int:
    """To four binary digits, so that weights are fitted again only when the record has grown by about a tenth."""
    dropped = max(count.bit_length() - 4, 0)
    return count >> dropped << dropped
