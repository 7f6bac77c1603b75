"""Forecast questions, and write the forecasts and their evidence into the ledger."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.forecaster import Forecast, Forecaster
from psychohistory_assets.answering.history import TrackedQuestion, identity, recurs, tracked_questions
from psychohistory_assets.answering.note_reading import NoteReading
from psychohistory_assets.answering.opinions import ModelOpinions
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.case import LONGEST_CONTEXT, YES_NO, wording
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.question_forms import AUTOMATIC_ID, read_question
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.forecasting.adapters import choose_adapter
from psychohistory_assets.forecasting.notes import Notes

SHOWN_CHARACTERS = 300


def questions_in(tables: Tables, file: str | None, typed: Mapping[str, str]) -> tuple[list[Question], list[str]]:
    """Read the questions to forecast from a file or from typed columns. Also returns remarks on what is left out."""
    if file:
        found = read_questions(Path(file), with_outcomes=False)
        return found.questions, [f"{file}, {problem}" for problem in found.problems]
    try:
        return [read_question(_asked_before(tables, typed) | dict(typed), with_outcome=False)], []
    except ValueError as error:
        raise BranchworkError(f"Cannot forecast: {error}.") from None


def read_record(tables: Tables, files: Sequence[Path]) -> tuple[list[Question], list[str]]:
    """Return the resolved questions of these files, or else of the ledger, with remarks on what is left out."""
    if not files:
        return [tracked.question for tracked in tracked_questions(tables)[0] if tracked.question.outcome], []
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
    tables: Tables,
    models: Models,
    questions: Sequence[Question],
    record: Sequence[Question],
    notes: Notes,
    adapter: str,
) -> tuple[range, list[str]]:
    """Forecast the questions and add them to the ledger. Returns their line numbers there, and remarks for the user."""
    choice = choose_adapter(tables, adapter)
    questions, remarks = _under_their_first_ids(questions, tracked_questions(tables)[0])
    with ExitStack() as opened:
        reading = NoteReading(cache(lambda: opened.enter_context(models.judge())))
        opinions = opened.enter_context(ModelOpinions(tables, models, choice))
        forecasts = Forecaster(models, record, notes, {"notes": reading, "model": opinions}).forecast(questions)
    most = LONGEST_CONTEXT["question"]
    if long := sum("model" in each.estimates and len(each.question.seed.context) > most for each in forecasts):
        remarks.append(f"Backgrounds of which the language model read at most {most} characters: {long}")
    bodies = []
    for forecast in forecasts:
        used_model = "model" in forecast.estimates
        made_by = {
            "model": opinions.model if used_model else None,
            "adapter": adapter if used_model and choice.adapter else None,
            "judge": reading.judge_name if "notes" in forecast.estimates else None,
        }
        bodies.append(
            {"question": forecast.question.model_dump(mode="json"), "forecast": _published(forecast) | made_by}
        )
    return ledger.append(tables, "forecast", bodies), remarks + reading.remarks + opinions.remarks


def _asked_before(tables: Tables, typed: Mapping[str, str]) -> dict[str, Any]:
    """Return the columns of the ledger's question that a typed ID names, so that they need not be typed again."""
    name, text = typed.get("id"), wording(typed.get("question", ""))
    latest = [tracked.forecasts[-1] for tracked in tracked_questions(tables)[0] if name in tracked.ids] if name else []
    named = [Question.model_validate(line.body["question"]) for line in latest]
    same = [question for question in named if text in ("", wording(question.text))]
    if text and named and not same:
        raise ValueError(f"{name} is the ID of {named[-1].text[:80]!r}; give --id alone to ask that again, or a new ID")
    if not text and len({question.text for question in same}) != 1:
        raise ValueError(f"{'several questions have' if same else 'no question has'} the ID {name}; give its text too")
    if not same:
        return {}
    question = same[-1]
    return question.context | {
        "question": question.text,
        "background": question.background,
        "options": list(question.options),
    }


def _under_their_first_ids(
    questions: Sequence[Question], every: Sequence[TrackedQuestion]
) -> tuple[list[Question], list[str]]:
    """Give a question that is asked again, with no ID of its own, the ID that it had the first time.

    Also returns remarks on the questions that will not be scored as the user may expect.
    """
    earlier = {identity(tracked.question, name): tracked for tracked in every for name in tracked.ids}
    still_open = defaultdict(list)
    for each in every:
        if each.status == "open":
            still_open[identity(each.question, "")].append(each)
    open_ids = {name for each in every if each.status == "open" for name in each.ids}
    renamed, closed, reworded = [], 0, 0
    for question in questions:
        same = still_open[identity(question)]
        tracked = same[0] if len(same) == 1 else earlier.get(identity(question))
        if tracked and not recurs(question, tracked):
            closed += tracked.status != "open"
            first_id = tracked.question.id if AUTOMATIC_ID.fullmatch(question.id) else question.id
            renamed.append(question.model_copy(update={"id": first_id}))
        else:
            reworded += not tracked and question.id in open_ids
            renamed.append(question)
    repeats = len(questions) - len({(identity(question), question.asked) for question in questions})
    counts = {
        "Forecasts that will not be scored, as their questions are no longer open": closed,
        "Questions that count as new, as their words differ from those of the open question with their ID": reworded,
        "Rows that repeat a question of the same day, and need an ID of their own to be scored": repeats,
    }
    return renamed, [f"{what}: {count}" for what, count in counts.items() if count]


def _published(forecast: Forecast) -> dict[str, Any]:
    """Format a forecast and its evidence as the JSON that is stored and printed."""
    question = forecast.question

    def shown(odds: Odds) -> float | dict[str, float]:
        """Format odds for the ledger: the chance of yes for a yes-or-no question, or else a chance for each option."""
        if question.options == YES_NO:
            return round(float(odds[0]), 4)
        return dict(zip(question.options, np.asarray(odds, float).tolist(), strict=True))

    odds = forecast.odds.clip(1e-4, None)
    similar = [
        precedent.question.model_dump(mode="json", include={"id", "asked", "resolved", "outcome"})
        | {"question": precedent.question.text[:SHOWN_CHARACTERS], "similarity": round(float(precedent.similarity), 2)}
        | {"supports": precedent.supports}
        for precedent in forecast.precedents
    ]
    return {
        "id": question.id,
        "question": question.text,
        "asked": str(question.asked),
        "probability" if question.options == YES_NO else "probabilities": shown(odds / odds.sum()),
        "informed": forecast.is_informed,
        "evidence": {
            "similar": similar,
            "passages": [passage.as_json() for passage in forecast.passages],
            "reason": forecast.readings["notes"].reason if "notes" in forecast.readings else None,
            "estimates": {name: shown(odds) for name, odds in forecast.estimates.items()},
            "weights": forecast.weights,
            "fitted": list(forecast.fitted),
            "fitted_on": forecast.fitted_on,
        },
    }
