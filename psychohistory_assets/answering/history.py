"""Gather the ledger's lines into questions, each with its history of forecasts and its outcome."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering import ledger
from psychohistory_assets.cases.case import wording
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.question_forms import AUTOMATIC_ID
from psychohistory_assets.scoring.scored import Scored

Stated = float | dict[str, float]
"""The probability of Yes, or of each option."""


@dataclass
class TrackedQuestion:
    """A question with its forecasts and outcomes from the ledger. Only its first forecast is scored."""

    question: Question
    forecasts: list[ledger.Line]
    outcomes: list[ledger.Line] = field(default_factory=list)

    @property
    def first(self) -> ledger.Line:
        """The ledger's line for the first forecast."""
        return self.forecasts[0]

    @property
    def forecast(self) -> dict[str, Any]:
        """The first forecast, as JSON."""
        return self.first.body["forecast"]

    @property
    def ids(self) -> set[str]:
        """Every ID under which the question was asked."""
        return {line.body["question"]["id"] for line in self.forecasts}

    @property
    def options(self) -> tuple[str, ...]:
        """Every option that the question has had, starting with those of its first forecast."""
        return tuple(dict.fromkeys(option for line in self.forecasts for option in line.body["question"]["options"]))

    @property
    def is_unnamed(self) -> bool:
        """Whether the user never gave the question an ID."""
        return all(map(AUTOMATIC_ID.fullmatch, self.ids))

    @property
    def status(self) -> Literal["open", "resolved", "annulled"]:
        if self.question.outcome:
            return "resolved"
        return "annulled" if self.outcomes and self.outcomes[-1].body.get("annulled") else "open"

    @property
    def is_backtest(self) -> bool:
        """Whether it was first forecast only after the day on which it resolved."""
        return bool(self.question.resolved and self.question.resolved < self.first.written.astimezone().date())

    def forecast_of(self, day: date) -> ledger.Line | None:
        """Return the first forecast that was made as of this day, if there is one."""
        return next((line for line in self.forecasts if line.body["question"]["asked"] == str(day)), None)

    def stated(self, source: str | None = None) -> dict[str, float]:
        """Return each option's probability in the first forecast, or in one source's estimate for it."""
        stated = self.forecast["evidence"]["estimates"][source] if source else stated_in(self.forecast)
        return dict(stated) if isinstance(stated, dict) else {"Yes": stated, "No": 1 - stated}

    def brier(self, source: str | None = None) -> float:
        """Return the Brier score from 0 to 1: the usual one for Yes and No, and half the multiclass one otherwise."""
        odds = self.stated(source)
        return Scored(1, [odds.pop(str(self.question.outcome), 0)], list(odds.values())).brier / 2

    def as_json(self) -> dict[str, Any]:
        """Return the first forecast together with its updates, outcome and score."""
        question = self.question
        return self.forecast | {
            "line": self.first.number,
            "written": self.first.written.isoformat(),
            "updates": [line.body["forecast"] for line in self.forecasts[1:]],
            "status": self.status,
            "outcome": question.outcome,
            "resolved": question.resolved and str(question.resolved),
            "corrected": len({line.body["outcome"] for line in self.outcomes}) > 1,
            "backtest": self.is_backtest,
            "brier": self.brier() if question.outcome else None,
        }


def stated_in(forecast: dict[str, Any]) -> Stated:
    """Return a stored forecast's probability of Yes, or else its probability for each option."""
    return forecast["probability"] if "probability" in forecast else forecast["probabilities"]


def identity(question: Question, name: str | None = None) -> Hashable:
    """Return a key that is equal for two askings of one question: its wording, and the user's ID or else its options.

    `name` takes the place of the question's ID. An empty one gives the key of the question as asked without an ID.
    """
    name = question.id if name is None else name
    is_named = name and not AUTOMATIC_ID.fullmatch(name)
    return wording(question.text), name if is_named else frozenset(question.options)


def recurs(question: Question, earlier: TrackedQuestion) -> bool:
    """Return whether a question repeats the wording of one that has already resolved, and so counts as a new one.

    A question to which the user gave an ID never does.
    """
    ended = earlier.question.resolved
    return bool(AUTOMATIC_ID.fullmatch(question.id) and ended and ended < question.asked)


def tracked_questions(tables: Tables) -> tuple[list[TrackedQuestion], str | None]:
    """Return the ledger's questions in the order in which they were first asked, and its latest seal."""
    lines = list(ledger.lines(tables))
    first_outcomes = {line.body["forecast"]: line.body for line in reversed(lines) if line.kind == "outcome"}
    every: list[TrackedQuestion] = []
    by_line: dict[int, TrackedQuestion] = {}
    by_identity: dict[Hashable, TrackedQuestion] = {}
    for line in lines:
        if line.kind == "outcome":
            _settle(by_line[line.body["forecast"]], line)
            continue
        question = Question.model_validate(line.body["question"])
        if tracked := by_identity.get(identity(question)) or _unnamed(by_identity.get(identity(question, ""))):
            earlier, later = first_outcomes.get(tracked.first.number), first_outcomes.get(line.number)
            tracked = None if _resolved_apart(earlier, later, question.asked) or recurs(question, tracked) else tracked
        if tracked is None:
            every.append(tracked := TrackedQuestion(question, []))
        tracked.forecasts.append(line)
        by_line[line.number] = by_identity[identity(question)] = tracked
    return every, lines[-1].seal if lines else None


def _unnamed(tracked: TrackedQuestion | None) -> TrackedQuestion | None:
    """Return the question if it is open and has no ID from the user, so that asking it again with one names it."""
    return tracked if tracked and tracked.status == "open" and tracked.is_unnamed else None


def _settle(tracked: TrackedQuestion, line: ledger.Line) -> None:
    """Apply an outcome line to its question."""
    day = line.body["resolved"] and date.fromisoformat(line.body["resolved"])
    update = {"outcome": line.body["outcome"], "resolved": day}
    if update["outcome"] not in (None, *tracked.question.options):  # It was added after the first forecast.
        update |= {"options": tracked.options, "crowd": None}
    tracked.question = tracked.question.model_copy(update=update)
    tracked.outcomes.append(line)


def _resolved_apart(earlier: dict[str, Any] | None, later: dict[str, Any] | None, asked: date) -> bool:
    """Return whether two forecasts with one wording were given outcomes of their own, and so are two questions."""
    if not (earlier and later and earlier["outcome"] and later["outcome"]):
        return False
    return earlier["outcome"] != later["outcome"] or earlier["resolved"] <= str(asked) < later["resolved"]
