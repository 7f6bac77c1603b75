import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import Record
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.asking import answer, questions_in
from psychohistory_assets.answering.history import tracked_questions
from psychohistory_assets.answering.resolving import resolve
from psychohistory_assets.answering.track_record import describe_summary, summary
from psychohistory_assets.cases.question import Question
from psychohistory_assets.forecasting.notes import Notes
from tests.psychohistory_assets.histories import INPUTS
from tests.tools.clients import models, tables


def enter(name, probability, text="Will it rain?", day=1):
    question = Question(id=name, text=text, asked=date(2025, 1, day)).model_dump(mode="json")
    forecast = {"probability": probability, "evidence": {"estimates": {"crowd": 0.5}}}
    ledger.append(tables, "forecast", [{"question": question, "forecast": forecast}])


def settle(*rows, **options):
    return resolve(tables, [Record(line, row) for line, row in enumerate(rows, 1)], **options)


def ask(**typed):
    return answer(tables, models, questions_in(tables, None, typed)[0], [], Notes(models), "baseline")[1]


def outcomes():
    return [tracked.question.outcome for tracked in tracked_questions(tables)[0]]


@pytest.mark.parametrize(
    "change", ["UPDATE lines SET body = replace(body, '0.2', '0.9')", "DELETE FROM lines WHERE number = 2"]
)
def test_the_ledger_refuses_a_change_and_shows_one_that_was_forced(change):
    enter("a", 0.2)
    enter("b", 0.3)
    with closing(sqlite3.connect(ledger.ledger_path(tables))) as database:
        with pytest.raises(sqlite3.IntegrityError, match="only grows"):
            database.execute(change)
        database.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {change}")
    with pytest.raises(BranchworkError, match="changed or removed"):
        tracked_questions(tables)


def test_asking_again_gains_nothing_and_a_correction_leaves_its_trace():
    enter("a", 0.2)
    enter("a", 0.9)
    assert settle({"id": "a", "outcome": "yes"}, {"id": "z", "outcome": 0})[0] == 1
    found = summary(*tracked_questions(tables))
    assert (found["brier"], found["sources"]["crowd"]["gain"]) == pytest.approx((0.64, 0.25 - 0.64))
    assert found["reliability"] == [{"stated": 0.2, "observed": 1, "events": 1}]
    assert settle({"id": "a", "outcome": 1}) == (0, [])
    with pytest.raises(BranchworkError, match="--correct"):
        settle({"id": "a", "outcome": 0})
    settle({"id": "a", "outcome": 0}, correct=True)
    assert [line.body.get("outcome") for line in ledger.lines(tables)] == [None, None, "Yes", "No"] and outcomes() == [
        "No"
    ]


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


def test_long_shots_that_come_true_count_in_the_calibration_error():
    for number in range(20):
        enter(str(number), 0.02 if number < 10 else 0.9)
    settle(*({"id": str(number), "outcome": int(number < 19)} for number in range(20)))
    assert summary(*tracked_questions(tables))["calibration_error"] == pytest.approx(0.49)


@pytest.mark.parametrize("names", [["a"] * 4, [f"question-0000000{n}" for n in range(4)]])
@pytest.mark.parametrize("resolved", ["2025-02-01", "2025-01-05"])
def test_a_question_that_is_forecast_again_is_scored_once_by_its_first_forecast(names, resolved):
    for week, (name, probability) in enumerate(zip(names, [0.1, 0.99, 0.99, 0.99], strict=True)):
        enter(name, probability, day=1 + 7 * week)
    assert settle({"id": names[-1], "outcome": "yes", "resolved": resolved}) == (1, [])
    found = summary(*tracked_questions(tables))
    assert (found["questions"], found["open"], found["brier"]) == (1, 0, pytest.approx(0.81))
    assert len(tracked_questions(tables)[0][0].as_json()["updates"]) == 3


@pytest.mark.parametrize("names", [["ferry", ""], ["", "ferry"], ["", "ferry", "", "ferry"]])
def test_a_question_is_the_same_with_and_without_its_id(names):
    for week, name in enumerate(names):
        typed = {"id": name, "question": "Will the ferry sail?", "asked": f"2025-01-{1 + 7 * week:02}"}
        ask(**typed, crowd="0.99" if week else "0.1")
    settle({"id": "ferry", "outcome": "yes"})
    found = summary(*tracked_questions(tables))
    assert (found["questions"], found["open"], found["brier"]) == (1, 0, pytest.approx(0.81))


@pytest.mark.parametrize(("winner", "brier"), [("Bo", 0.25), ("Cy", 0.75)])
def test_a_question_whose_options_change_keeps_its_history(winner, brier):
    ask(id="vote", question="Who wins?", options="Ana|Bo", crowd="0.5|0.5")
    ask(id="vote", options="Bo|Cy")
    assert questions_in(tables, None, {"id": "vote"})[0][0].options == ("Bo", "Cy")
    settle({"id": "vote", "outcome": winner})
    found = summary(*tracked_questions(tables))
    assert (found["questions"], found["open"], found["brier"]) == (1, 0, pytest.approx(brier))


@pytest.mark.parametrize("row", [{"id": "Will it rain?"}, {"id": "Q7", "question": "Will it rain?"}])
def test_a_question_that_was_asked_without_an_id_is_resolved_by_its_words(row):
    ask(question="Will it rain?")
    assert settle(row | {"outcome": "yes"}) == (1, [])


def test_rows_that_will_not_be_scored_as_they_seem_are_remarked_on(tmp_path):
    enter("a", 0.5)
    (file := tmp_path / "open.csv").write_text("id,question,region\na,Will it pour?,\n,Flood?,North\n,Flood?,South\n")
    reworded, repeats = answer(tables, models, questions_in(tables, str(file), {})[0], [], Notes(models), "baseline")[1]
    assert "count as new" in reworded and "need an ID of their own" in repeats
    assert "No row has an outcome" in settle({"question": "Flood?", "came_true": "yes"})[1][0]


@pytest.mark.parametrize(("count", "is_compared"), [(3, False), (10, True)])
def test_forecasts_are_not_called_better_than_the_crowd_on_a_few_outcomes(count, is_compared):
    for number in range(count):
        enter(str(number), 0.9, f"Will boat {number} sail?")
    settle(*({"id": str(number), "outcome": 1} for number in range(count)))
    assert ("better than the crowd" in describe_summary(summary(*tracked_questions(tables)))) == is_compared


def test_a_question_that_recurs_is_scored_each_time():
    for day in (1, 2):
        enter(f"question-0000000{day}", 0.5, day=day)
    rows = [{"asked": f"2025-01-0{day}", "resolved": f"2025-01-0{day + 1}", "outcome": day % 2} for day in (1, 2)]
    settle(*(row | {"question": "Will it rain?"} for row in rows))
    enter("question-00000009", 0.5, day=9)
    assert outcomes() == ["Yes", "No", None]


def test_a_correction_changes_only_the_outcome_that_differs():
    enter("a", 0.2)
    enter("b", 0.3)
    settle(*({"id": name, "outcome": 1, "resolved": "2025-02-01"} for name in "ab"))
    assert settle({"id": "a", "outcome": 0}, {"id": "b", "outcome": 1}, correct=True) == (1, [])
    shown = [tracked.as_json() for tracked in tracked_questions(tables)[0]]
    assert [(s["outcome"], s["resolved"], s["backtest"], s["corrected"]) for s in shown] == [
        ("No", "2025-02-01", True, True),
        ("Yes", "2025-02-01", True, False),
    ]


def test_a_question_can_be_reopened_or_annulled_but_not_resolved_in_the_future():
    def counts():
        found = summary(*tracked_questions(tables))
        return found["open"], found["resolved"], found["annulled"]

    enter("a", 0.2)
    with pytest.raises(BranchworkError, match="in the future"):
        settle({"id": "a", "outcome": 1, "resolved": str(date.today() + timedelta(365))})
    settle({"id": "a", "outcome": 1})
    settle({"id": "a", "outcome": "reopen"})
    assert counts() == (1, 0, 0)
    settle({"id": "a", "outcome": "Annulled"})
    assert counts() == (0, 0, 1)
    with pytest.raises(BranchworkError, match="already been annulled"):
        settle({"id": "a", "outcome": 1})


def test_a_ledger_of_format_1_opens_with_its_seals_intact():
    """Release 0.2.0 wrote it. It has the ferry at 10% and a week later at 99%, both resolved, and an open question."""
    ledger.ledger_path(tables).parent.mkdir(parents=True)
    with closing(sqlite3.connect(ledger.ledger_path(tables))) as database:
        database.executescript((INPUTS / "ledger-0.2.0.sql").read_text())
        seals = [seal for (seal,) in database.execute("SELECT seal FROM lines")]
        found = summary(*tracked_questions(tables))
        assert (found["resolved"], found["open"], found["seal"]) == (1, 1, seals[-1])
        assert found["brier"] == pytest.approx(0.81)
        settle({"id": "ferry", "outcome": 0}, {"id": "port", "outcome": "annul"}, correct=True)
        assert [line.seal for line in ledger.lines(tables)][:-2] == seals and outcomes() == ["No", None]
        assert database.execute("PRAGMA user_version").fetchone() == (2,)
