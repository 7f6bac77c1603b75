from datetime import date, timedelta

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.reading import read_cases
from psychohistory_assets.cases.splits import split_by_time, stories
from psychohistory_assets.cases.stored import learnable
from tests.psychohistory_assets.histories import chain
from tests.tools.clients import models


def assert_nothing_leaks(placed):
    tested = [item.case for item in placed if item.split == "test"]
    taught = learnable(placed, "train") + learnable(placed, "validation")
    assert {item.split for item in placed} == {"train", "validation", "test"}
    assert all(outcome.date < min(case.date for case in tested) for case in taught for outcome in case.outcomes)
    for same in (lambda item: item.case.case_id, lambda item: item.case.seed.event, lambda item: item.story):
        assert len({same(item) for item in placed}) == len({(same(item), item.split) for item in placed})


@given(st.lists(st.tuples(*(st.integers(0, most) for most in (60, 60, 400, 90))), min_size=5, max_size=25))
def test_nothing_learnt_postdates_or_retells_anything_tested(drawn):
    cases = [
        chain(f"Seed {seed}", f"First {n}", f"Then {n}", case_id=f"c{name}", day=date.min + timedelta(day), gap=gap)
        for n, (name, seed, day, gap) in enumerate(drawn)
    ]
    try:
        placed = split_by_time(cases, stories(cases), validation=0.15, test=0.25)
    except BranchworkError:
        assume(False)
    assert_nothing_leaks(placed)


def test_a_retelling_and_a_sequel_join_their_story():
    cases = [
        chain("Biden withdraws from the 2024 presidential race", "Harris is nominated"),
        chain("Joe Biden drops out of the 2024 presidential race", "Democrats hold an open convention"),
        chain("Harris is nominated", "Walz joins the ticket"),
        chain("A dam bursts in Brazil", "A town floods"),
    ]
    assert stories(cases, models.embedder().embed) == [0, 0, 0, 1]


def test_too_few_days_are_refused():
    cases = [chain(f"Seed {n}", f"Outcome {n}") for n in range(9)]
    with pytest.raises(BranchworkError, match="three different days"):
        split_by_time(cases, stories(cases), validation=0.15, test=0.25)


def test_the_real_cases_with_repeated_seeds_do_not_leak(shared):
    cases = read_cases(shared / "forecasting" / "curated_cases.jsonl").usable
    assert_nothing_leaks(split_by_time(cases, stories(cases), validation=0.15, test=0.25))


def test_rounds_of_one_question_are_split_by_their_own_dates():
    days = [date(2025, 1, 1) + timedelta(10 * n) for n in range(20)]
    resolved = [
        Question(id=str(day), text=f"Higher than on {day}?", asked=day, outcome="No", resolved=day + timedelta(15))
        for day in days
    ]
    cases = [question.as_case() for question in resolved]
    placed = split_by_time(cases, stories(cases), validation=0.15, test=0.25)
    assert [item.split for item in placed] == ["train"] * 12 + ["validation"] * 3 + ["test"] * 5
    assert [len(learnable(placed, split)) for split in ("train", "validation")] == [11, 2]
    assert {item.story for item in placed} == {0}
