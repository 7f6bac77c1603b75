"""Measure Brier scores, from 0 to 1, on questions that were asked after the record had resolved.

The questions are ForecastBench's, from `series_questions.jsonl` and `market_questions.jsonl` in
`../shared/forecasting`. To measure a trained adapter as well, alone and pooled:

    branchwork forecast run series --cases ../shared/forecasting/series_questions.jsonl
    python -m benchmarks.forecast_questions series
"""

import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from branchwork_resources.models.client import Models
from branchwork_resources.phrases import ranged
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering.forecaster import Forecaster
from psychohistory_assets.answering.opinions import ModelOpinions
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.forecasting.adapters import choose_adapter
from psychohistory_assets.forecasting.notes import Notes
from psychohistory_assets.scoring.metrics import interval

FOLDER = Path(__file__).parents[2] / "shared" / "forecasting"
SPLIT = date(2026, 3, 1)
"""The record had resolved before this day, and the tested questions were asked from it on."""


def split(name: str) -> tuple[list[Question], list[Question]]:
    every = read_questions(FOLDER / f"{name}_questions.jsonl").questions
    return [q for q in every if q.known_from <= SPLIT], [q for q in every if q.asked >= SPLIT]


def _kind(question: Question) -> tuple[str, str]:
    """Return which of the eight templates a series question follows."""
    found = re.search("ten times|vaccine|Elo rating|FIDE ranking", question.text)
    return question.context["source"], found[0] if found else ""


def _rates_by_kind(record: Sequence[Question], tested: Sequence[Question]) -> list[float]:
    outcomes = defaultdict(list)
    for question in record:
        outcomes[_kind(question)].append(question.outcome == "Yes")
    return [float(np.mean(outcomes[_kind(question)])) for question in tested]


def _row(what: str, ours: Sequence[float], rivals: dict, tested: Sequence[Question], target: str) -> dict:
    """Compare probabilities of Yes with each rival's, question by question. Intervals draw whole series."""
    truth = np.array([question.outcome == "Yes" for question in tested])
    series = np.unique([question.context["series"] for question in tested], return_inverse=True)[1].tolist()
    briers, compared = (np.array(ours) - truth) ** 2, []
    for name, theirs in rivals.items():
        changes = briers - (np.array(theirs) - truth) ** 2
        change = ranged(changes.mean(), interval(changes.tolist(), series), "+.4f")
        compared.append(f"{name} {(briers - changes).mean():.4f}, a change of {change}")
    return {"what": what, "measured": f"{briers.mean():.4f}", "against": "; ".join(compared), "target": target}


def _alone(adapter: str, tested: Sequence[Question]) -> list[float]:
    with ModelOpinions(Tables(), Models(), choose_adapter(Tables(), adapter)) as model:
        estimates = model([(question.unresolved(), []) for question in tested])
    if model.remarks:
        raise RuntimeError(model.remarks[0])
    return [estimate.odds[0] for estimate in estimates if estimate]


def _trained(
    batch: str, record: list[Question], tested: list[Question], rivals: dict, pooled: list[float]
) -> list[dict]:
    alone = {stage: _alone(f"{batch}/{stage}", tested) for stage in ("baseline", "sft", "grpo")}
    with ModelOpinions(Tables(), Models(), choose_adapter(Tables(), f"{batch}/grpo")) as model:
        forecasts = Forecaster(Models(), record, Notes(Models()), {"model": model}).forecast(tested)
    earlier = {"untrained": alone["baseline"], "SFT alone": alone["sft"]}
    pooled_with = f"Pooled with {batch}/grpo, whose weight is {forecasts[-1].weights['model']}"
    return [
        _row(f"{batch}/grpo alone", alone["grpo"], rivals | earlier, tested, "within 0.01 of the rates by kind"),
        _row(pooled_with, [each.odds[0] for each in forecasts], {"without it": pooled}, tested, "below 0.165"),
    ]


def measure(batches: Sequence[str] = ()) -> list[dict]:
    rows = []
    for name, rival in (("series", "base_rate"), ("market", "crowd")):
        (record, tested), began = split(name), time.process_time()
        forecasts = Forecaster(Models(), record, Notes(Models()), {}).forecast(tested)
        seconds, pooled = time.process_time() - began, [forecast.odds[0] for forecast in forecasts]
        rivals = {rival.replace("_", " "): [forecast.estimates[rival][0] for forecast in forecasts]}
        rivals |= {"rates by kind": _rates_by_kind(record, tested)} if name == "series" else {}
        what = f"Brier on {len(tested)} {name} questions, after a record of {len(record)}, in {seconds:.0f} CPU seconds"
        rows.append(_row(what, pooled, rivals, tested, "0.165" if name == "series" else "within 0.005 of the crowd"))
        for batch in batches if name == "series" else ():
            rows += _trained(batch, record, tested, rivals, pooled)
    return rows


if __name__ == "__main__":
    for row in measure(sys.argv[1:]):
        print(json.dumps(row))
