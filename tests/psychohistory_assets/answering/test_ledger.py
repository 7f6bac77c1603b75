import sqlite3
from contextlib import closing
from datetime import date

import pytest

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.resolving import resolve
from psychohistory_assets.answering.track_record import summary, tracked_questions
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.records import Record


def enter(name, probability, text="Will it rain?", day=1):
    question = Question(id=name, text=text, asked=date(2025, 1, day)).model_dump(mode="json")
    forecast = {"probability": probability, "evidence": {"estimates": {"crowd": 0.5}}}
    ledger.append("forecast", [{"question": question, "forecast": forecast}])


def settle(*rows, **options):
    return resolve([Record(line, row) for line, row in enumerate(rows, 1)], **options)


def outcomes():
    return [tracked.question.outcome for tracked in tracked_questions()[0]]


@pytest.mark.parametrize(
    "change", ["UPDATE lines SET body = replace(body, '0.2', '0.9')", "DELETE FROM lines WHERE number = 2"]
)
def test_the_ledger_refuses_a_change_and_shows_one_that_was_forced(change):
    enter("a", 0.2)
    enter("b", 0.3)
    with closing(sqlite3.connect(ledger.ledger_path())) as database:
        with pytest.raises(sqlite3.IntegrityError, match="only grows"):
            database.execute(change)
        database.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {change}")
    with pytest.raises(BranchworkError, match="changed or removed"):
        tracked_questions()


def test_asking_again_gains_nothing_and_a_correction_leaves_its_trace():
    enter("a", 0.2)
    enter("a", 0.9)
    assert settle({"id": "a", "outcome": "yes"}, {"id": "z", "outcome": 0})[0] == 1
    found = summary(*tracked_questions())
    assert (found["brier"], found["sources"]["crowd"]["gain"]) == pytest.approx((0.64, 0.25 - 0.64))
    assert found["reliability"] == [{"stated": 0.2, "observed": 1, "events": 1}]
    assert settle({"id": "a", "outcome": 1}) == (0, [])
    with pytest.raises(BranchworkError, match="--correct"):
        settle({"id": "a", "outcome": 0})
    settle({"id": "a", "outcome": 0}, correct=True)
    assert [line.body.get("outcome") for line in ledger.lines()] == [None, None, "Yes", "No"] and outcomes() == ["No"]


def test_an_outcome_settles_only_its_own_question():
    enter("a", 0.5)
    enter("b", 0.5, day=2)
    enter("c", 0.5, "Higher in May?")
    enter("c", 0.5, "Higher in June?")
    enter("d@2025-02-01", 0.5, "Lower?")
    _, remarks = settle(
        {"question": "will it rain", "asked": "2 Jan 2025", "outcome": "No"},
        {"id": "c", "outcome": 1},
        {"id": "c", "question": "Higher in June?", "outcome": 1},
        {"id": "a", "resolved_to": 1, "resolved": False},
        {"id": "d", "resolved_to": 1, "resolved": True, "resolution_date": "2025-02-01"},
    )
    assert outcomes() == [None, "No", None, "Yes", "Yes"] and "several questions" in remarks[0]
