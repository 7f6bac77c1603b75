import json
from datetime import date

import pytest

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.cases.reading import read_cases
from psychohistory_assets.scoring.baselines import longest_rate
from tests.psychohistory_assets.histories import BREXIT, jsonl
from tests.tools.clients import tables

QUESTION = {
    "id": "q1",
    "question": "Will the bridge open by March?",
    "forecast_due_date": "2025-11-09",
    "resolution_date": "2026-03-01",
    "resolved_to": 0.0,
    "freeze_datetime_value": "0.8",
    "freeze_datetime_value_explanation": "The market value.",
}


@pytest.fixture
def read(tmp_path):
    return lambda *records: read_cases(jsonl(tmp_path / "cases.jsonl", *records))


def case(seed, *events, **fields):
    chain = [{"event": event, "date": f"2020-02-0{depth}"} for depth, event in enumerate(events, 1)]
    return {"seed_event": seed, "seed_date": "2020-01-01", "outcome_chain": chain} | fields


def test_levels_and_an_outcome_chain_give_the_same_case(read):
    levels = [
        {"depth": step["depth"], "date": step["date"], "candidates": [{"event": step["event"], "label": 1}]}
        for step in reversed(BREXIT["outcome_chain"])
    ]
    seed = {"event": BREXIT["seed_event"], "date": "23 June 2016", "context": BREXIT["context"]}
    first, second = read(BREXIT, {"case_id": "brexit", "seed": seed, "levels": levels}).usable
    assert first == second
    assert (first.date, first.outcomes[1].event) == (date(2016, 6, 23), "Theresa May resigns")


def test_an_array_reads_as_lines_do_and_keeps_line_numbers(read, tmp_path):
    (tmp_path / "array.json").write_text(json.dumps([BREXIT, {"seed_event": "Alone"}], indent=1))
    found = read_cases(tmp_path / "array.json")
    assert found.usable == read(BREXIT).usable
    assert [problem.line for problem in found.problems] == [json.dumps(BREXIT, indent=1).count("\n") + 3]


def test_a_question_keeps_what_the_crowd_gave_to_the_answer(read):
    series = QUESTION | {"id": "q2", "freeze_datetime_value": "0.4", "freeze_datetime_value_explanation": "The rate."}
    market, other = read(QUESTION, series).usable
    [outcome] = market.outcomes
    assert (market.kind, outcome.event, outcome.alternatives) == ("question", "No", ("Yes",))
    assert (outcome.crowd, other.outcomes[0].crowd) == (pytest.approx(0.2), None)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (case("Dam bursts", "Town floods", seed_date="2021-01-01"), "runs backwards"),
        (case("Dam bursts", "Town floods", seed_date="01/02/2020"), "ambiguous; write 2020-01-02 or 2020-02-01"),
        (case("Dam bursts", "Town floods", seed_date=None), "has no date"),
        (case("Dam bursts"), "no outcomes"),
        (case("Dam bursts", "The town floods", context="Soon the town floods."), "gives away outcome 1"),
        (case("Dam bursts", "x" * 501), "longer than 500"),
        (case("Dam bursts", outcome_chain=[{"depth": 2, "event": "Town floods"}]), "number them from 1"),
        (case("Dam bursts", levels=[{"candidates": [{"event": "A", "label": 1}] * 2}]), "2 candidates labelled 1"),
        (case("Dam bursts", outcome_chain=[{"event": "Flood", "alternatives": ["flood!"]}]), "its own alternative"),
        (QUESTION | {"resolved_to": 0.4}, "has not resolved"),
        (QUESTION | {"freeze_datetime_value": "80"}, "outside 0 to 1"),
        (["a", "list"], "not a JSON object"),
    ],
)
def test_a_bad_case_is_set_aside_and_the_others_go_on(read, bad, reason):
    found = read(BREXIT, bad, case("Mill burns", "Owner sells"))
    [problem] = found.problems
    assert (found.read, len(found.usable), problem.line, problem.usable) == (3, 2, 2, False)
    assert reason in problem.reason


def test_a_broken_line_costs_only_itself(tmp_path):
    (tmp_path / "cases.jsonl").write_text(f'{{"case_id": "cut\n\n{json.dumps(BREXIT)}\n')
    found = read_cases(tmp_path / "cases.jsonl")
    assert (len(found.usable), found.problems[0].line) == (1, 1)


def test_placeholders_are_set_aside_and_a_shared_real_outcome_is_not(read):
    fillers = [case(seed, "Officials assess the impact") for seed in ("Dam bursts", "Mill burns", "Bank fails")]
    causes = [case(seed, "Port closes") for seed in ("Storm nears port", "Port staff strike", "Ship sinks in port")]
    found = read(*fillers, *causes)
    assert [problem.line for problem in found.problems if "placeholder" in problem.reason] == [1, 2, 3]
    assert len(found.usable) == 3


def test_repeats_are_reported_and_usable(read):
    found = read(BREXIT, BREXIT)
    assert len(found.usable) == 2
    assert [problem.reason.split(",")[0] for problem in found.problems] == ["repeated ID", "repeated seed"]


@pytest.mark.parametrize(("text", "cause"), [("", "no cases"), ("Dear diary", "neither JSON"), ("[{", "not valid")])
def test_a_file_that_holds_no_cases_is_refused(tmp_path, text, cause):
    (tmp_path / "cases").write_text(text)
    with pytest.raises(BranchworkError, match=cause):
        read_cases(tmp_path / "cases")


def test_the_demo_is_sound_and_marked_as_what_it_is():
    found = read_cases(ForecastBatches(tables).load("demo").cases)
    assert (len(found.usable), found.problems) == (40, [])
    assert all(c.written_by == "model" and not c.verified and 2018 <= c.date.year <= 2022 for c in found.usable)


def test_length_does_not_give_away_the_demos_true_events():
    outcomes = [
        outcome for case in read_cases(ForecastBatches(tables).load("demo").cases).usable for outcome in case.outcomes
    ]
    assert 0.2 < longest_rate(outcomes) < 0.3


@pytest.mark.parametrize(
    ("name", "cases", "usable"),
    [
        ("curated_cases.jsonl", 61, 60),
        ("placeholder_cases.jsonl", 64, 4),
        ("synthetic_levels.jsonl", 18, 18),
        ("synthetic_outcome_chain.jsonl", 7, 7),
        ("cases_chronicled.json", 17, 17),
        ("forecastbench_resolved.jsonl", 367, 367),
    ],
)
def test_the_real_files(shared, name, cases, usable):
    found = read_cases(shared / "forecasting" / name)
    assert (found.read, len(found.usable)) == (cases, usable)
