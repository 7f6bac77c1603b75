"""Add outcomes to the ledger, and annul, reopen or correct them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import Record
from branchwork_resources.storage.tables import Tables
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.history import TrackedQuestion, tracked_questions
from psychohistory_assets.cases.case import wording
from psychohistory_assets.cases.dates import read_date
from psychohistory_assets.cases.forms import Fields, read_number, record_id
from psychohistory_assets.cases.platforms import plain_form
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.question_forms import (
    AnnulledError,
    column_value,
    question_text,
    read_outcome,
    resolution_day,
)
from psychohistory_assets.cases.questions import date_order, question_records

_REOPEN = "reopen", "reopened"


@dataclass(frozen=True)
class _State:
    """Where a question stands. With no outcome it is open, unless it is annulled."""

    outcome: str | None = None
    resolved: date | None = None
    annulled: bool = False

    def __str__(self) -> str:
        return "been annulled" if self.annulled else f"resolved to {self.outcome}"

    def as_line(self, forecast: int) -> dict[str, Any]:
        """Return the body of the ledger line that records this outcome for a forecast."""
        body = {"forecast": forecast, "outcome": self.outcome, "resolved": self.resolved and str(self.resolved)}
        return body | ({"annulled": True} if self.annulled else {})


def outcomes_in(file: str | None, typed: Mapping[str, str]) -> list[Record]:
    """Read outcomes from a file or from typed columns. A typed outcome of `open` asks to reopen the question."""
    if file:
        return question_records(Path(file))
    reopening = {"outcome": _REOPEN[0]} if wording(typed.get("outcome", "")) == "open" else {}
    return [Record(0, dict(typed) | reopening)] if typed else []


def resolve(tables: Tables, records: Sequence[Record], *, correct: bool = False) -> tuple[int, list[str]]:
    """Add the rows' outcomes to the ledger. Returns how many were added, and remarks on the rows that gave none.

    An outcome that differs from the recorded one is set aside, unless it is to `correct` it. Both lines then stay.
    """
    index: defaultdict[str, list[TrackedQuestion]] = defaultdict(list)
    for tracked in tracked_questions(tables)[0]:
        for key in {*tracked.ids, wording(tracked.question.text)}:
            index[key].append(tracked)
    day_first, unknown, blank, problems = date_order(records), 0, 0, []
    new: dict[int, _State] = {}
    for record in records:
        try:
            if record.fault:
                raise ValueError(record.fault)
            fields = plain_form(record.fields)
            blank += column_value(fields, "outcome") is None
            if tracked_question := _named(fields, index, day_first):
                new |= _change(fields, tracked_question, new, day_first, correct)
            else:
                unknown += 1
        except ValueError as error:
            problems.append(Problem(record.line, record_id(record.fields), str(error)))
    if records and unknown + len(problems) == len(records):
        cause = problems[0] if problems else "no such question is in the ledger; check its ID, or ask it first"
        raise BranchworkError(f"Nothing was resolved ({cause}).")
    remarks = [*map(str, problems), *([f"Rows that name no question in the ledger: {unknown}"] if unknown else [])]
    if records and blank == len(records):
        remarks.append("No row has an outcome; put the answers in a column named outcome")
    bodies = [state.as_line(line) for line, state in new.items()]
    return len(ledger.append(tables, "outcome", bodies)) if bodies else 0, remarks


def _named(
    fields: Fields, index: defaultdict[str, list[TrackedQuestion]], day_first: bool | None
) -> TrackedQuestion | None:
    """Find the question that a row names by its ID, its wording or both. Dates choose among ones that recur."""
    name = str(column_value(fields, "id") or "").strip()
    text = wording(question_text(fields, day_first)) if column_value(fields, "question") else ""
    found = index[name or text] or index[f"{name}@{fields.get('resolution_date')}"]
    if not found and text:  # It may have been asked before the sheet had IDs.
        found = [tracked for tracked in index[text] if tracked.is_unnamed]
    elif not found and " " in name:  # Its words may have been typed in place of an ID.
        found = index[wording(name)]
    found = [tracked for tracked in found if text in ("", wording(tracked.question.text))]
    if asked := _asked(fields, day_first):
        found = [tracked for tracked in found if tracked.forecast_of(asked)] or found
    if len({wording(tracked.question.text) for tracked in found}) > 1:
        raise ValueError("several questions have this ID; name the one that you mean by its words")
    if len(found) > 1 and (day := resolution_day(fields, day_first)):
        found = [tracked for tracked in found if tracked.question.asked <= day] or found
    if sum(tracked.status == "open" for tracked in found) > 1:
        raise ValueError("several open questions have this wording; give the question's ID or the day it was `asked`")
    return next((tracked for tracked in found if tracked.status == "open"), found[-1] if found else None)


def _change(
    fields: Fields, tracked: TrackedQuestion, new: Mapping[int, _State], day_first: bool | None, correct: bool
) -> dict[int, _State]:
    """Return the new state that a row gives its question, keyed by the scored forecast's line. Empty if unchanged."""
    if not (state := _stated(fields, tracked, day_first)):
        return {}
    question, line = tracked.question, tracked.first.number
    old, asked = _State(question.outcome, question.resolved, tracked.status == "annulled"), question.asked
    # A row about a forecast from after the question resolved shows that it recurs, like "Will it rain tomorrow?".
    row_day, ended = _asked(fields, day_first), new.get(line, old).resolved
    again = tracked.forecast_of(row_day) if row_day and row_day > asked else None
    if again and row_day and ended and ended <= row_day < (state.resolved or date.min):
        old, asked, line = _State(), row_day, again.number
    if line in new and (new[line].outcome, new[line].annulled) != (state.outcome, state.annulled):
        raise ValueError(f"an earlier row says that it has {new[line]}")
    is_same = (old.outcome, old.annulled) == (state.outcome, state.annulled)
    if not (is_same or correct or _State() in (old, state)):
        raise ValueError(f"it has already {old}; give --correct if that was a mistake")
    if state.outcome:
        day = state.resolved or old.resolved or date.today()
        if day > date.today():
            raise ValueError(f"it cannot have resolved on {day}, which is in the future")
        if day < asked:
            raise ValueError(f"it resolved on {day}, before it was first asked on {asked}")
        state = _State(state.outcome, day)
    return {line: state} if not is_same or (correct and state != old) else {}


def _stated(fields: Fields, tracked: TrackedQuestion, day_first: bool | None) -> _State | None:
    """Return what a row says has become of a question, or None if it gives no outcome."""
    written, options = column_value(fields, "outcome"), tracked.options
    if read_number(fields.get("resolved", True)) == 0:
        return None
    if (said := wording(str(written))) in _REOPEN and said not in map(wording, options):
        return _State()
    try:
        outcome = read_outcome(written, options)
    except AnnulledError:
        return _State(annulled=True)
    return _State(outcome, resolution_day(fields, day_first)) if outcome else None


def _asked(fields: Fields, day_first: bool | None) -> date | None:
    """Return the day on which a row says that its question was asked, if it says."""
    return read_date(written, day_first) if (written := column_value(fields, "asked")) else None
