"""Brier scores on questions later than the record's, with each source added in turn.

The questions are ForecastBench's, from `series_questions.jsonl` and `market_questions.jsonl` in
`../shared/forecasting`.
`python -m benchmarks.forecast_questions [ADAPTER ...]` tries each adapter as the language model on the series.
"""

import json
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from branchwork_resources.phrases import ranged
from psychohistory_assets.answering.forecaster import Forecast, Forecaster
from psychohistory_assets.answering.opinions import Opinions
from psychohistory_assets.cases.case import Seed
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.forecasting.adapters import BASELINE, Choice, choose
from psychohistory_assets.forecasting.notes import Notes
from psychohistory_assets.scoring.metrics import interval
from tests.tools.clients import tables

FOLDER = Path(__file__).parents[2] / "shared" / "forecasting"
SPLIT = date(2026, 3, 1)
"""The record had resolved before this day, and the tested questions were asked from it on."""


class _Watched(Opinions):
    def __init__(self, choice: Choice) -> None:
        super().__init__(choice)
        self.said: dict[Seed, np.ndarray] = {}

    def __call__(self, questions: Sequence[tuple[Seed, tuple[str, ...]]]) -> list[np.ndarray]:
        odds = super().__call__(questions)
        self.said.update(zip((seed for seed, _ in questions), odds, strict=True))
        return odds


def split(name: str, day: date = SPLIT) -> tuple[list[Question], list[Question]]:
    every = read_questions(FOLDER / f"{name}_questions.jsonl").questions
    return [q for q in every if q.known_from <= day], [q for q in every if q.asked >= day]


def _briers(odds: Sequence[np.ndarray], tested: Sequence[Question]) -> np.ndarray:
    return np.array([(each[0] - (q.outcome == "Yes")) ** 2 for each, q in zip(odds, tested, strict=True)])


def _row(what: str, forecasts: Sequence[Forecast], tested: Sequence[Question], rival: str, more: str = "") -> dict:
    ours = _briers([f.odds for f in forecasts], tested)
    theirs = _briers([f.estimates[rival] for f in forecasts], tested)
    series = np.unique([q.context["series"] for q in tested], return_inverse=True)[1].tolist()
    change = ranged((ours - theirs).mean(), interval((ours - theirs).tolist(), series), "+.4f")
    weights = {name: weight for name, weight in forecasts[-1].weights.items() if weight}
    return {
        "what": what,
        "against": f"{rival.replace('_', ' ')} {theirs.mean():.4f}",
        "measured": f"{ours.mean():.4f}, a change of {change}; weights {weights}{more}",
        "target": "within 0.005 of the crowd" if rival == "crowd" else "0.175",
    }


def measure(adapters: Sequence[str] = (BASELINE,)) -> list[dict]:
    rows = []
    for name, rival in (("series", "base_rate"), ("market", "crowd")):
        record, tested = split(name)
        about = f"Brier on {len(tested)} {name} questions, after a record of {len(record)}"
        for sources, without in {"similar": ("context", "crowd"), "similar, context and any crowd": ()}.items():
            forecasts = Forecaster(record, Notes(), {}, without).forecast(tested)
            rows.append(_row(f"{about}: {sources}", forecasts, tested, "base_rate" if without else rival))
        for adapter in adapters if name == "series" else adapters[:1]:
            with _Watched(choose(tables, adapter)) as model:
                forecasts = Forecaster(record, Notes(), {"model": model}).forecast(tested)
            read = [q for q in (*record, *tested) if q.seed in model.said]
            alone = _briers([model.said[q.seed] for q in read], read).mean()
            more = f"; the model alone has {alone:.3f} on the {len(read)} that it read"
            rows.append(_row(f"{about}: every source, with {adapter}", forecasts, tested, rival, more))
    return rows


if __name__ == "__main__":
    for row in measure(sys.argv[1:] or [BASELINE]):
        print(json.dumps(row))
