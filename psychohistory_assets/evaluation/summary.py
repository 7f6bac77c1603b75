"""Summarise a batch's scores for each forecaster, and check them against the targets for production."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from branchwork_resources.phrases import ranged
from branchwork_resources.storage.tables import Row
from psychohistory_assets.scoring.metrics import closed_metrics, interval, open_metrics
from psychohistory_assets.scoring.scored import Scored

FORMS = ("open", "closed", "questions")
TRIVIAL = {
    "empty tree": "saying nothing",
    "uniform": "even odds",
    "longest candidate": "backing the longest candidate as often as that was right in training",
    "crowd": "copying the crowd",
}
FORECASTERS = ("baseline", "sft", "grpo", *TRIVIAL)
_TASKS = {"open": "Writing its own trees", "closed": "Choosing among candidates", "questions": "Answering questions"}
THRESHOLDS = {
    "perplexity": ("below", 2.5),
    "brier_score": ("below", 0.15),
    "match_rate": ("above", 0.8),
    "deep_match_rate": ("above", 0.7),
}
"""The targets for the last stage's trees. The deep match rate is the match rate at depth 3 and beyond."""
Result = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """The result of one check on a trained model, with a sentence that explains it."""

    name: str
    passed: bool
    description: str
    measured: bool = True

    @property
    def label(self) -> str:
        """The result in a word or two: met, missed or not measured."""
        return "met" if self.passed else "missed" if self.measured else "not measured"


def summarise(rows: Iterable[Row]) -> list[Result]:
    """Aggregate rows of scores into metrics for each forecaster and form.

    There is a result for `all` test cases, and another for those that are after the model's knowledge cutoff.
    """
    groups: defaultdict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["position"], row["depth"])):
        for cases in ("all", "after_cutoff") if row["after_cutoff"] else ("all",):
            groups[cases, row["form"], row["forecaster"]].append(row)
    return [
        {"cases": cases, "form": form, "forecaster": name}
        | _metrics(form, group, groups[cases, form, "baseline"])
        | {"against_trivial": _against(group, {t: groups[cases, form, t] for t in TRIVIAL if name not in TRIVIAL})}
        for cases in ("all", "after_cutoff")
        for form in FORMS
        for name in FORECASTERS
        if (group := groups.get((cases, form, name)))
    ]


def verdicts(results: Sequence[Result]) -> list[Verdict]:
    """Check the trained model's trees against `THRESHOLDS`. A check that could not be measured does not pass."""
    final = next((r for r in results if (r["cases"], r["form"], r["forecaster"]) == ("all", "open", "grpo")), None)
    if final is None:
        why = "Not measured: no test case is a chain."
        return [Verdict(name, False, why, measured=False) for name in (*THRESHOLDS, "no_red_flags")]
    deep = [part for depth, part in final["depth_metrics"].items() if depth >= 3]
    values = final | final["match_coverage"]
    values["deep_match_rate"] = fmean([p["match_rate"] for p in deep], [p["outcomes"] for p in deep]) if deep else None
    flags = Verdict("no_red_flags", not final["red_flags"], "; ".join(final["red_flags"]) or "No red flag is raised.")
    return [*(_verdict(name, values[name]) for name in THRESHOLDS), flags]


def findings(results: Sequence[Result]) -> list[Verdict]:
    """Say in words, for each form, whether the trained model beat the best trivial forecaster."""
    final = [r for r in results if (r["cases"], r["forecaster"]) == ("all", "grpo") and r["against_trivial"]]
    return [_finding(result["form"], result["against_trivial"]) for result in final]


def without_repeats(results: Sequence[Result]) -> list[Result]:
    """Drop the results after the cutoff wherever they only repeat the results on all cases."""
    sizes = {(r["form"], r["forecaster"]): r["outcomes"] for r in results if r["cases"] == "all"}
    return [r for r in results if r["cases"] == "all" or r["outcomes"] != sizes[r["form"], r["forecaster"]]]


def table_row(result: Result) -> dict[str, str]:
    """Format a result as a row of a table."""
    hit = "match_rate" if result["form"] == "open" else "accuracy"
    values, ranges, change = result | result.get("match_coverage", {}), result["intervals"], result["loss_change"]
    error, against = result["calibration_error"], result["against_trivial"]
    # Of Yes and No, the longer is Yes, so backing it as often as it was right is giving the base rate.
    is_base_rate = (result["form"], result["forecaster"]) == ("questions", "longest candidate")
    return {
        "Form": result["form"] + (", after cutoff" if result["cases"] == "after_cutoff" else ""),
        "Forecaster": "base rate" if is_base_rate else result["forecaster"],
        "Outcomes": str(result["outcomes"]),
        "Perplexity": ranged(values["perplexity"], ranges["perplexity"], ".0f" if values["perplexity"] > 99 else ".2f"),
        "Brier, 0 to 2": ranged(values["brier_score"], ranges["brier_score"], ".3f"),
        "Matched or right": ranged(values[hit], ranges[hit], ".0%"),
        "Calibration error": "" if error is None else f"{error:.2f}",
        "Brier less best trivial": ranged(against["brier_change"], against["interval"], "+.2f") if against else "",
        "Loss less baseline's": "" if change is None else ranged(change, ranges["loss_change"], "+.2f"),
    }


def _metrics(form: str, rows: list[Row], baseline: list[Row]) -> dict[str, Any]:
    """Return a forecaster's metrics, and its change in loss from the baseline, paired outcome by outcome."""
    scores = list(map(_scored, rows))
    stories = [row["story"] for row in rows]
    metrics = (open_metrics if form == "open" else closed_metrics)(scores, stories)
    if rows is baseline:
        return metrics | {"loss_change": None}
    before = {(row["position"], row["depth"]): row["loss"] for row in baseline}
    changes = [row["loss"] - before[row["position"], row["depth"]] for row in rows]
    metrics["intervals"]["loss_change"] = interval(changes, stories)
    return metrics | {"loss_change": fmean(changes)}


def _scored(row: Row) -> Scored:
    """Rebuild an outcome's score from its stored row."""
    return Scored(row["depth"], row["right"], row["others"], row["match"])


def _against(rows: list[Row], trivial: dict[str, list[Row]]) -> dict[str, Any] | None:
    """Compare the rows' Brier score with the best trivial forecaster's, on the outcomes that both forecast."""
    briers = {(row["position"], row["depth"]): _scored(row).brier for row in rows}
    changes = {
        name: [briers[row["position"], row["depth"]] - _scored(row).brier for row in theirs]
        for name, theirs in trivial.items()
        if theirs
    }
    if not changes:
        return None
    best = max(changes, key=lambda name: math.fsum(changes[name]))
    return {
        "forecaster": best,
        "outcomes": len(changes[best]),
        "brier_change": fmean(changes[best]),
        "interval": interval(changes[best], [row["story"] for row in trivial[best]]),
    }


def _finding(form: str, against: dict[str, Any]) -> Verdict:
    """Say whether the trained model beat the best trivial forecaster on one kind of task."""
    ends, rival = against["interval"], against["forecaster"]
    better, worse = bool(ends and ends[1] < 0), bool(ends and ends[0] > 0)
    how = "beat" if better else "did worse than" if worse else "did not clearly beat"
    way = "giving the base rate" if (form, rival) == ("questions", "longest candidate") else TRIVIAL[rival]
    spread = f"95% interval {ends[0]:+.3f} to {ends[1]:+.3f}" if ends else "one story gives no interval"
    said = (
        f"{_TASKS[form]}, the trained model {how} the best trivial forecaster, which is {way}. On the same "
        f"{against['outcomes']} outcomes its Brier score differs by {against['brier_change']:+.3f} "
        f"({spread}; the scale runs from 0 to 2, and lower is better)."
    )
    return Verdict(form, better, said, measured=bool(ends))


def _verdict(name: str, value: float | None) -> Verdict:
    """Say whether a metric meets its target for production."""
    side, limit = THRESHOLDS[name]
    if value is None:
        return Verdict(name, False, "Not measured: no test case has three outcomes.", measured=False)
    passed = value < limit if side == "below" else value > limit
    return Verdict(name, passed, f"{value:.4g}, where production needs it {side} {limit:g}.")
