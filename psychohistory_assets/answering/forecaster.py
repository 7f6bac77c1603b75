"""Forecast questions by pooling their sources. A forecast uses only what was known on the day of its question."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from branchwork_resources.digest import digest
from branchwork_resources.models.client import Models
from branchwork_resources.progress import track
from psychohistory_assets.answering.pooling import LEAN, Estimates, Odds, Weights, fit
from psychohistory_assets.answering.precedents import Precedent, Precedents
from psychohistory_assets.answering.sources import Estimate, ModelSource
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.notes import Notes

FEWEST, LATEST = 30, 1500
"""How many resolved questions it takes to fit weights, and how many of the latest are used."""
CAUTION = {False: 1, True: 2}
"""Overruling a crowd takes twice the evidence, because the questions that resolve first are not a fair sample."""
HANDFUL = 10
"""With up to this many questions, a model source gives its estimate even if it has no weight."""
BESIDE_NOTES = 0.5
"""Precedents count this much less where notes gave an estimate, because notes are about the question itself."""
LONGEST_ODDS_BESIDE_NOTES = 3
"""Nor do they then favour an option by more than this factor, so that a long record cannot overrule a firm note."""


@dataclass(frozen=True)
class Forecast:
    """The probability of each of a question's options, with the estimates, weights and evidence behind it.

    `precedents` and `readings` hold only the evidence that had weight.

    `fitted` names the weights that were fitted, on `fitted_on` resolved questions. The others are defaults.
    """

    question: Question
    odds: Odds
    estimates: dict[str, Odds]
    weights: Weights
    fitted: tuple[str, ...]
    fitted_on: int
    precedents: list[Precedent]
    readings: dict[str, Estimate]

    @property
    def passages(self) -> list[Passage]:
        """The passages of notes that the forecast rests on, oldest first."""
        used = dict.fromkeys(passage for reading in self.readings.values() for passage in reading.passages)
        return sorted(used, key=lambda passage: passage.date)

    @property
    def is_informed(self) -> bool:
        """Whether any evidence was used. If none was, the odds are even."""
        return bool(np.ptp(self.odds) > 1e-9) or any(self.weights.get(name) for name in self.estimates)


class _Fit(NamedTuple):
    weights: Weights
    fitted: tuple[str, ...] = ()


@dataclass
class _Evidence:
    """What is known of one question. `readable_by` names the model sources that could read it."""

    question: Question
    sources: dict[str, Odds]
    precedents: list[Precedent]
    passages: list[Passage]
    readable_by: tuple[str, ...]
    readings: dict[str, Estimate | None] = field(default_factory=dict)

    @property
    def estimates(self) -> Estimates:
        """The question's options, with each source's odds for them."""
        return Estimates(self.question.options, self.sources)

    def without_unused_notes(self) -> "_Evidence":
        """Drop the passages if the judge drew nothing from them, so that the weights are those for no notes."""
        if "notes" not in self.readings or self.readings["notes"]:
            return self
        return replace(self, passages=[], readable_by=tuple(name for name in self.readable_by if name != "notes"))


class Forecaster:
    """Forecasts questions by pooling precedents, a crowd and `model_sources`, with weights fitted on the record.

    Weights are fitted apart for questions with and without a crowd, and with and without notes.
    """

    def __init__(
        self, models: Models, record: Iterable[Question], notes: Notes, model_sources: Mapping[str, ModelSource]
    ) -> None:
        self._precedents = Precedents(models, record)
        self._notes, self._model_sources = notes, model_sources
        self._record = {
            crowded: [question for question in self._precedents.record if bool(question.crowd) == crowded]
            for crowded in (False, True)
        }
        self._replayed: dict[bool, dict[int, _Evidence]] = {False: {}, True: {}}
        self._quick_fit, self._whole_fit = cache(self._fit_quick_sources), cache(self._fit_model_sources)

    def forecast(self, questions: Sequence[Question]) -> list[Forecast]:
        """Return a forecast for each question, using only what was known on the day that it was asked."""
        found = self._gather([question.unresolved() for question in questions], "Questions")
        for name in self._model_sources:
            self._read(name, [e for e in found if len(found) <= HANDFUL or self._fit_for(e)[0].weights.get(name)])
            found = [evidence.without_unused_notes() for evidence in found]
        return [_pooled(evidence, *self._fit_for(evidence)) for evidence in found]

    def _gather(self, questions: Sequence[Question], label: str, *, quick: bool = False) -> list[_Evidence]:
        """Collect each question's precedents, crowd and notes, without asking a language model."""
        found = []
        retrieved = track(self._precedents.retrieve(questions, quick=quick), label, len(questions))
        for question, similar in zip(questions, retrieved, strict=True):
            sources = similar.estimates | ({"crowd": np.array(question.crowd)} if question.crowd else {})
            passages = self._notes.about_question(question)
            able = tuple(name for name, source in self._model_sources.items() if source.can_read(question, passages))
            found.append(_Evidence(question, sources, similar.nearest, passages, able))
        return found

    def _read(self, name: str, every: Iterable[_Evidence]) -> None:
        """Get the named model source's estimate for each question that it can read and has not yet read."""
        if unread := [each for each in every if name in each.readable_by and name not in each.readings]:
            estimates = self._model_sources[name]([(evidence.question, evidence.passages) for evidence in unread])
            for evidence, estimate in zip(unread, estimates, strict=True):
                evidence.readings[name] = estimate
                evidence.sources |= {name: estimate.odds} if estimate else {}

    def _fit_for(self, evidence: _Evidence) -> tuple[_Fit, int]:
        """Return the weights for a question, and how many resolved questions were there to fit them on."""
        crowded, asked = bool(evidence.question.crowd), evidence.question.asked
        known = _rounded_down(bisect_right(self._record[crowded], asked, key=lambda question: question.known_from))
        known = known if known >= FEWEST else 0
        found = self._whole_fit(crowded, known, bool(evidence.passages), evidence.readable_by)
        return found, min(known, LATEST) if found.fitted else 0

    def _replay(self, crowded: bool, known: int) -> list[_Evidence]:
        """Return what the sources would have said of the record's own questions, each on the day that it was asked.

        These only set the weights, and there may be 1,500 of them, so their precedents are read the quick way.
        """
        replayed, places = self._replayed[crowded], range(max(known - LATEST, 0), known)
        if new := [place for place in places if place not in replayed]:
            questions = [self._record[crowded][at] for at in new]
            replayed.update(zip(new, self._gather(questions, "Record", quick=True), strict=True))
        return [replayed[place] for place in places]

    def _fit_quick_sources(self, crowded: bool, known: int) -> _Fit:
        """Fit the weights of the sources that need no language model, on the first `known` outcomes."""
        anchor, *others = ("crowd", "similar", "context", LEAN) if crowded else ("similar", "context", LEAN)
        past = [(e.estimates, str(e.question.outcome)) for e in self._replay(crowded, known) if anchor in e.sources]
        if len(past) < FEWEST:
            return _Fit({anchor: 1.0})
        return _Fit(fit(past, anchor, others, CAUTION[crowded]), (anchor, *others))

    def _fit_model_sources(self, crowded: bool, known: int, with_notes: bool, names: tuple[str, ...]) -> _Fit:
        """Add weights for the named model sources, fitted on a sample of the record if it is large enough."""
        weights, fitted = self._quick_fit(crowded, known)
        past = self._replay(crowded, known)
        alike = [e for e in past if bool(e.passages) == with_notes and {*names} <= {*e.readable_by}]
        setting = {"has_crowd": crowded, "has_notes": with_notes, "has_record": bool(known)}
        defaults = {name: self._model_sources[name].default_weight(**setting) for name in names}
        if len(alike) < FEWEST or not names:
            return _Fit(weights | defaults, fitted)
        # A hash picks much the same trial from one day to the next, so most of its replies are in the cache.
        trial = sorted(alike, key=lambda e: digest(e.question.id, e.question.text))
        trial = trial[: min(self._model_sources[name].trial for name in names)]
        for name in names:
            self._read(name, trial)
        # A source that seldom had anything to say has not been tried.
        tried = [name for name in names if sum(name in e.sources for e in trial) >= FEWEST]
        if not tried:
            return _Fit(weights | defaults, fitted)
        outcomes = [
            (Estimates(e.question.options, e.sources | {"rest": e.estimates.pooled(weights)}), str(e.question.outcome))
            for e in trial
        ]
        found = fit(outcomes, "rest", (*tried, LEAN), CAUTION[crowded])
        if any(found[name] for name in tried):
            weights = {name: round(weight * found["rest"], 3) for name, weight in weights.items()}
            weights[LEAN] = round(weights.get(LEAN, 0) + found[LEAN], 3)
        return _Fit(weights | defaults | {name: found[name] for name in tried}, (*fitted, *tried))


def _pooled(evidence: _Evidence, found: _Fit, fitted_on: int) -> Forecast:
    """Combine a question's estimates into its forecast."""
    weights = dict(found.weights)
    if "notes" in evidence.sources and "notes" not in found.fitted:
        record = {name: weights[name] for name in ("similar", "context", LEAN) if name in weights}
        spread = float(np.ptp(np.log(evidence.estimates.pooled(record))))
        share = min(BESIDE_NOTES, math.log(LONGEST_ODDS_BESIDE_NOTES) / max(spread, 1e-9))
        weights |= {name: round(weight * share, 3) for name, weight in record.items()}
    return Forecast(
        question=evidence.question,
        odds=evidence.estimates.pooled(weights),
        estimates=evidence.sources,
        weights=weights,
        fitted=found.fitted,
        fitted_on=fitted_on,
        precedents=evidence.precedents if weights.get("similar") else [],
        readings={name: reading for name, reading in evidence.readings.items() if reading and weights[name]},
    )


def _rounded_down(count: int) -> int:
    """Round to four binary digits, so that weights are refitted only when the record has grown by about a tenth."""
    dropped = max(count.bit_length() - 4, 0)
    return count >> dropped << dropped
