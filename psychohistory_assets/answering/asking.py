"""Answering questions into the ledger, and reading the answers back."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge import Judge
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.forecaster import Forecast, Forecaster
from psychohistory_assets.answering.history import tracked_questions
from psychohistory_assets.answering.note_reading import NoteReading
from psychohistory_assets.answering.opinions import Opinions
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.case import LONGEST_CONTEXT, YES_NO
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.question_forms import read_question
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.forecasting.adapters import choose
from psychohistory_assets.forecasting.notes import Notes

SHOWN_CHARACTERS = 300


def questions_in(file: str | None, typed: Mapping[str, str]) -> tuple[list[Question], list[str]]:
    """The questions of a file, or the one that was typed, and remarks on what will not be read."""
    if file:
        found = read_questions(Path(file), with_outcomes=False)
        questions, remarks = found.questions, [f"{file}, {problem}" for problem in found.problems]
    else:
        try:
            questions, remarks = [read_question(dict(typed), with_outcome=False)], []
        except ValueError as error:
            raise BranchworkError(f"Cannot forecast: {error}.") from None
    most = LONGEST_CONTEXT["question"]
    if long := sum(len(question.seed.context) > most for question in questions):
        remarks.append(f"Backgrounds of which the language model reads only the first {most} characters: {long}")
    return questions, remarks


def read_record(files: Sequence[Path]) -> tuple[list[Question], list[str]]:
    """The resolved questions of these files, or with no files those of the ledger, and remarks on what is left out."""
    if not files:
        return [tracked.question for tracked in tracked_questions()[0] if tracked.question.outcome], []
    record, remarks = [], []
    for file in files:
        found = read_questions(file)
        if not (resolved := [question for question in found.questions if question.outcome]):
            cause = f" ({found.problems[0]})" if found.problems else ""
            raise BranchworkError(f"{file} has no resolved question{cause}; a record needs the column outcome.")
        record += resolved
        remarks += [f"{file}, {problem}" for problem in found.problems]
        if undated := sum(not question.resolved for question in resolved):
            remarks.append(f"{file}, outcomes with no `resolved` date, which count only from today: {undated}")
    return record, remarks


def answer(
    tables: Tables, questions: Sequence[Question], record: Sequence[Question], notes: Notes, adapter: str
) -> range:
    """Forecast the questions, and return the numbers of their lines in the ledger."""
    choice = choose(tables, adapter)
    models = Models(tables.settings)
    with Opinions(tables, models, choice) as model:
        reading = NoteReading(lambda: model.enter_context(Judge(model.enter_context(models.open()))))
        forecasts = Forecaster(record, notes, {"notes": reading, "model": model}).forecast(questions)
    made_by = {"model": model.model, "adapter": adapter if choice.adapter else None}
    bodies = ({"question": f.question.model_dump(mode="json"), "forecast": _published(f) | made_by} for f in forecasts)
    return ledger.append("forecast", bodies)


def _published(forecast: Forecast) -> dict[str, Any]:
    question = forecast.question

    def shown(odds: Odds) -> float | dict[str, float]:
        if question.options == YES_NO:
            return round(float(odds[0]), 4)
        return dict(zip(question.options, np.asarray(odds, float).tolist(), strict=True))

    odds = forecast.odds.clip(1e-4, None)
    similar = [
        precedent.question.model_dump(mode="json", include={"id", "asked", "resolved", "outcome"})
        | {"question": precedent.question.text[:SHOWN_CHARACTERS], "similarity": round(float(precedent.similarity), 2)}
        for precedent in forecast.precedents
    ]
    return {
        "id": question.id,
        "question": question.text,
        "asked": str(question.asked),
        "probability" if question.options == YES_NO else "probabilities": shown(odds / odds.sum()),
        "evidence": {
            "similar": similar,
            "passages": [passage.as_json() for passage in forecast.passages],
            "estimates": {name: shown(odds) for name, odds in forecast.estimates.items()},
            "weights": forecast.weights,
            "fitted_on": forecast.fitted_on,
        },
    }
