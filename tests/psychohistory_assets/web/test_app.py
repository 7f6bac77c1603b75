import json
import sqlite3
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from branchwork_resources.errors import TransientError
from psychohistory_assets.answering import ledger
from psychohistory_assets.cases.question import Question
from psychohistory_assets.forecasting.prompts import write_open
from psychohistory_assets.web import create_app
from tests.psychohistory_assets.histories import INPUTS, Scripted, prompt
from tests.tools.clients import tables

THREE = write_open([("Prices fall", 0.5), ("Prices rise", 0.2), ("Banks fail", 0.1)])


def post(model, **asked):
    return TestClient(create_app(tables, lambda *_: model)).post("/api/tree", json={"event": "Rates rise"} | asked)


def lines(response):
    return [json.loads(line) for line in response.text.splitlines()]


def test_a_tree_is_streamed_as_it_grows():
    model = Scripted(lambda _: THREE)
    *stages, last = lines(post(model, depth=2, date="3 May 2021", context="Inflation is high"))
    assert [json.dumps(stage).count('"event"') for stage in stages] == [1, 4, 7, 10, 13]
    assert last == {"likeliest": {"probability": 0.25, "path": [0, 0]}}
    assert "2021-05-03" in prompt(model.requests[0]) and "Inflation is high" in prompt(model.requests[0])


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"event": " "}, "event is missing"),
        ({"event": "x" * 501}, "longer than 500"),
        ({"context": "x " * 2001}, "context is longer than 4,000"),
        ({"date": "01/02/2024"}, "ambiguous"),
        ({"depth": 6}, "depth"),
        ({"adapter": "."}, "no adapter '.'; give one of: baseline"),
    ],
)
def test_a_bad_question_is_refused_before_the_model_is_asked(asked, cause):
    response = post(None, **asked)
    assert response.is_client_error and cause in response.json()["detail"]


def test_a_model_that_fails_midway_ends_the_stream_with_the_cause():
    model = Scripted(lambda request: TransientError("It is down.") if "Then:" in prompt(request) else THREE)
    assert lines(post(model, depth=2))[-1] == {"error": "It is down."}


def test_a_tree_reads_all_its_context_and_only_the_notes_written_by_its_date(tmp_path, monkeypatch):
    (tmp_path / "rates.txt").write_text("2021-05-01: Rates are set to rise.\n2021-05-04: Rates rise again.\n")
    monkeypatch.setenv("BRANCHWORK_FORECAST_NOTES", str(tmp_path / "rates.txt"))
    model, context = Scripted(lambda _: THREE), "It is said. " * 300 + "The end"
    first, *_ = lines(post(model, depth=1, date="2021-05-03", context=context))
    assert [passage["date"] for passage in first["passages"]] == ["2021-05-01"]
    told = prompt(model.requests[0])
    assert "set to rise" in told and "again" not in told and context in told


@pytest.mark.parametrize(("weights", "why"), [({"similar": 0}, "has earned weight"), ({}, "bears on it")])
def test_the_questions_page_finds_a_question_by_a_later_id_and_says_why_its_odds_are_even(weights, why):
    for name in ("question-00000001", "boat"):
        question = Question(id=name, text="Will the ferry sail?", asked="2025-01-01").model_dump(mode="json")
        evidence = {"estimates": {"similar": 0.8} if weights else {}, "weights": weights}
        forecast = {"id": name, "question": question["text"], "asked": question["asked"], "probability": 0.5}
        forecast |= {"informed": False, "evidence": evidence}
        ledger.append(tables, "forecast", [{"question": question, "forecast": forecast}])
    page = TestClient(create_app(tables, None)).get("/questions", params={"find": "boat"}).text
    assert "1 of 1, the latest first" in page and why in page


def test_the_questions_page_shows_a_ledger_of_format_1():
    ledger.ledger_path(tables).parent.mkdir(parents=True)
    with closing(sqlite3.connect(ledger.ledger_path(tables))) as database:
        database.executescript((INPUTS / "ledger-0.2.0.sql").read_text())
    assert "Brier score of 0.810" in TestClient(create_app(tables, None)).get("/questions").text
