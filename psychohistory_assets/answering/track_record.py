"""Score the ledger's resolved questions, and say how good the forecasts have been."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from branchwork_resources.phrases import ranged
from psychohistory_assets.answering.history import Stated, TrackedQuestion
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.scoring.metrics import calibration_error, interval, reliability
from psychohistory_assets.scoring.scored import Scored

SOURCE_NAMES = {
    "base_rate": "Base rate",
    "similar": "Similar questions",
    "context": "Matching columns",
    "crowd": "Crowd",
    "notes": "Notes",
    "model": "Language model",
}
FEWEST_COMPARED = 10
"""With fewer resolved questions, a bootstrap interval is too narrow to call the forecasts better or worse."""


def format_forecast(stated: Stated, most: int | None = None) -> str:
    """Write a forecast as `62%`, or as its `most` likeliest options. Nothing uncertain is rounded to certainty."""
    if isinstance(stated, dict):
        likeliest = sorted(stated.items(), key=lambda item: -item[1])
        if most and likeliest[0][1] - likeliest[1][1] < 0.005:
            return "no favourite"
        return ", ".join(f"{option} {format_forecast(chance)}" for option, chance in likeliest[:most])
    return "<1%" if 0 < stated < 0.01 else ">99%" if 0.99 < stated < 1 else f"{stated:.0%}"


def summary(every: Sequence[TrackedQuestion], seal: str | None) -> dict[str, Any]:
    """Return the ledger's counts, Brier score and calibration, and how the forecasts compare with each source alone."""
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
        "open": sum(tracked.status == "open" for tracked in every),
        "annulled": sum(tracked.status == "annulled" for tracked in every),
        "backtests": len(resolved) - len(ahead),
        "brier": fmean(tracked.brier() for tracked in resolved) if resolved else None,
        "brier_interval": _interval([tracked.brier() for tracked in resolved], resolved),
        "brier_without_backtests": fmean(tracked.brier() for tracked in ahead) if ahead else None,
        "calibration_error": calibration_error(bins, by_mass=False),
        "reliability": bins,
        "sources": {source: _compared(source, group) for source, group in by_source.items()},
        "seal": seal,
    }


def describe_summary(found: dict[str, Any]) -> str:
    """Describe the result of `summary` in a few plain sentences."""
    if not found["resolved"]:
        return "No question has resolved yet."
    brier = ranged(found["brier"], found["brier_interval"], ".3f")
    said = [f"The Brier score is {brier} on {found['resolved']} resolved, on a scale from 0 (best) to 1."]
    for source, name in (("base_rate", "the base rate"), ("crowd", "the crowd")):
        compared = found["sources"].get(source)
        if compared and compared["questions"] >= FEWEST_COMPARED and (ends := compared["gain_interval"]):
            how = "better than" if ends[0] > 1e-4 else "worse than" if ends[1] < -1e-4 else "not clearly different from"
            said.append(f"That is {how} {name}.")
    if found["backtests"]:
        said.append(f"Of those, {found['backtests']} had already resolved when forecast (backtests).")
    return " ".join(said)


def _as_stated(tracked: TrackedQuestion) -> Scored:
    """Reduce a forecast to one probability, so that each question counts once: that of Yes, or of its favourite."""
    stated = tracked.stated()
    option = "Yes" if tracked.question.options == YES_NO else max(stated, key=stated.__getitem__)
    return Scored(1, [stated[option]], []) if option == tracked.question.outcome else Scored(1, [], [stated[option]])


def _compared(source: str, group: Sequence[TrackedQuestion]) -> dict[str, Any]:
    """Compare one source's Brier score with that of the pooled forecasts, on the questions that it estimated."""
    gains = [tracked.brier(source) - tracked.brier() for tracked in group]
    return {
        "questions": len(group),
        "brier": fmean(tracked.brier(source) for tracked in group),
        "gain": fmean(gains),
        "gain_interval": _interval(gains, group),
    }


def _interval(values: Sequence[float], group: Sequence[TrackedQuestion]) -> list[float] | None:
    """Return a bootstrap interval in which questions with the same wording are drawn together."""
    numbers: dict[str, int] = {}
    return interval(values, [numbers.setdefault(t.question.text, len(numbers)) for t in group]) if group else None
