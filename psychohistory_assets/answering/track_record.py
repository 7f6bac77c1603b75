"""What the ledger shows: each question's forecasts and outcome, and how good the forecasts have been."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import fmean
from typing import Any

from branchwork_resources.phrases import ranged
from psychohistory_assets.answering import ledger
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.cases.question import Question
from psychohistory_assets.scoring.metrics import calibration_error, interval, reliability
from psychohistory_assets.scoring.scored import Scored

Stated = float | dict[str, float]
"""The probability of Yes, or of each option."""
SOURCE_NAMES = {
    "base_rate": "Base rate",
    "similar": "Similar questions",
    "context": "Like columns",
    "crowd": "Crowd",
    "notes": "Notes, for or against",
    "model": "Language model",
}


@dataclass
class Tracked:
    """A question as asked on one day. Its first forecast is the one that is scored, so asking again gains nothing."""

    question: Question
    first: ledger.Line
    latest: ledger.Line
    outcomes: list[ledger.Line] = field(default_factory=list)

    @property
    def forecast(self) -> dict[str, Any]:
        return self.first.body["forecast"]

    @property
    def is_backtest(self) -> bool:
        """Whether it was forecast only after the day that it resolved."""
        return bool(self.question.resolved and self.question.resolved < self.first.written.date())

    def scored(self, source: str | None = None) -> Scored:
        stated = self.forecast["evidence"]["estimates"][source] if source else stated_in(self.forecast)
        odds = dict(stated) if isinstance(stated, dict) else {"Yes": stated, "No": 1 - stated}
        return Scored(1, [odds.pop(str(self.question.outcome))], list(odds.values()))

    def brier(self, source: str | None = None) -> float:
        """From 0 to 1: the usual figure for Yes and No, and half the multiclass one for more options."""
        return self.scored(source).brier / 2

    def as_json(self) -> dict[str, Any]:
        question = self.question
        return self.forecast | {
            "line": self.first.number,
            "written": self.first.written.isoformat(),
            "revised_to": stated_in(self.latest.body["forecast"]) if self.latest is not self.first else None,
            "outcome": question.outcome,
            "resolved": question.resolved and str(question.resolved),
            "corrected": len(self.outcomes) > 1,
            "backtest": self.is_backtest,
            "brier": self.brier() if question.outcome else None,
        }


def stated_in(forecast: dict[str, Any]) -> Stated:
    return forecast["probability"] if "probability" in forecast else forecast["probabilities"]


def in_words(stated: Stated, most: int | None = None) -> str:
    """`62%` for Yes, or the `most` likeliest options. Nothing uncertain is rounded to certainty."""
    if isinstance(stated, dict):
        likeliest = sorted(stated.items(), key=lambda item: -item[1])[:most]
        return ", ".join(f"{option} {in_words(chance)}" for option, chance in likeliest)
    return "<1%" if 0 < stated < 0.01 else ">99%" if 0.99 < stated < 1 else f"{stated:.0%}"


def tracked_questions() -> tuple[list[Tracked], str | None]:
    """The ledger's questions in the order first asked, and its latest seal."""
    by_line: dict[int, Tracked] = {}
    firsts: dict[tuple[object, ...], int] = {}
    seal = None
    for line in ledger.lines():
        if line.kind == "forecast":
            question = Question.model_validate(line.body["question"])
            first = firsts.setdefault((question.id, question.text, question.asked, question.options), line.number)
            by_line.setdefault(first, Tracked(question, line, line)).latest = line
        else:
            tracked = by_line[line.body["forecast"]]
            outcome = {"outcome": line.body["outcome"], "resolved": date.fromisoformat(line.body["resolved"])}
            tracked.question = tracked.question.model_copy(update=outcome)
            tracked.outcomes.append(line)
        seal = line.seal
    return list(by_line.values()), seal


def summary(every: Sequence[Tracked], seal: str | None) -> dict[str, Any]:
    """Each source is compared with the forecasts on the questions that it had an estimate for."""
    resolved = [tracked for tracked in every if tracked.question.outcome]
    ahead = [tracked for tracked in resolved if not tracked.is_backtest]
    by_source = defaultdict(list)
    for tracked in resolved:
        for source in tracked.forecast["evidence"]["estimates"]:
            by_source[source].append(tracked)
    bins = reliability([_as_stated(tracked) for tracked in resolved])
    return {
        "questions": len(every),
        "resolved": len(resolved),
        "open": len(every) - len(resolved),
        "backtests": len(resolved) - len(ahead),
        "brier": fmean(tracked.brier() for tracked in resolved) if resolved else None,
        "brier_interval": _interval([tracked.brier() for tracked in resolved], resolved),
        "brier_without_backtests": fmean(tracked.brier() for tracked in ahead) if ahead else None,
        "calibration_error": calibration_error(bins),
        "reliability": bins,
        "sources": {source: _compared(source, group) for source, group in by_source.items()},
        "seal": seal,
    }


def standing(found: dict[str, Any]) -> str:
    """A summary in plain words."""
    if not found["resolved"]:
        return "No question has resolved yet."
    brier = ranged(found["brier"], found["brier_interval"], ".3f")
    said = [f"The Brier score is {brier} on {found['resolved']} resolved."]
    for source, name in (("base_rate", "the base rate"), ("crowd", "the crowd")):
        if ends := found["sources"].get(source, {}).get("gain_interval"):
            how = "better than" if ends[0] > 1e-4 else "worse than" if ends[1] < -1e-4 else "not clearly different from"
            said.append(f"That is {how} {name}.")
    if found["backtests"]:
        said.append(f"Of those, {found['backtests']} had already resolved when they were forecast.")
    return " ".join(said)


def _as_stated(tracked: Tracked) -> Scored:
    """Only Yes is counted of two, since with No beside it a lean either way would cancel out."""
    scored = tracked.scored()
    if tracked.question.options != YES_NO:
        return scored
    return Scored(1, scored.right, []) if tracked.question.outcome == "Yes" else Scored(1, [], scored.others)


def _compared(source: str, group: Sequence[Tracked]) -> dict[str, Any]:
    gains = [tracked.brier(source) - tracked.brier() for tracked in group]
    return {
        "questions": len(group),
        "brier": fmean(tracked.brier(source) for tracked in group),
        "gain": fmean(gains),
        "gain_interval": _interval(gains, group),
    }


def _interval(values: Sequence[float], group: Sequence[Tracked]) -> list[float] | None:
    """One question that was asked on several days is drawn as one."""
    numbers: dict[str, int] = {}
    return interval(values, [numbers.setdefault(t.question.text, len(numbers)) for t in group]) if group else None
