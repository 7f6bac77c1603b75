import random
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from branchwork_resources.digest import derive_seed
from psychohistory_assets.answering import direction
from psychohistory_assets.answering.direction import supported_answers
from psychohistory_assets.answering.forecaster import Forecaster
from psychohistory_assets.answering.sources import Estimate
from psychohistory_assets.cases.case import YES_NO
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.notes import Notes, with_passages
from tests.tools.clients import models

START = date(2025, 1, 1)
RATES = {"Will the ferry sail?": 0.9, "Will the mill close?": 0.1, "Will the choir win?": 0.5}


def history(count, seed=0, rates=RATES, crowd=lambda rate, draw: None):
    draw, made = random.Random(seed), []
    for number in range(count):
        text, asked = draw.choice(list(rates)), START + timedelta(draw.randrange(100))
        outcome, said = YES_NO[draw.random() > rates[text]], crowd(rates[text], draw)
        known = {"outcome": outcome, "resolved": asked + timedelta(draw.randrange(10))}
        told = {"crowd": said and (said, 1 - said), "context": {"desk": draw.choice("AB")}}
        made.append(Question(id=f"{seed}-{number}", text=text, asked=asked, **known, **told))
    return made


def later(text, count=1, **fields):
    return [Question(id=str(n), text=text, asked=date(2026, 1, 1), **fields) for n in range(count)]


class Guesser:
    """Its odds follow from all that it is told and say nothing, unless the background gives the answer."""

    trial, asked = 64, 0

    def default_weight(self, **_):
        return 0.5

    def can_read(self, question, passages):
        return True

    def __call__(self, noted):
        self.asked += len(noted)
        questions = [(with_passages(question.seed, passages), passages) for question, passages in noted]
        guesses = [random.Random(derive_seed(str(seed))).uniform(0.1, 0.9) for seed, _ in questions]
        hints = [{"Yes": 0.8, "No": 0.2}.get(seed.context.split(" ")[-1]) for seed, _ in questions]
        chances = [hint or guess for hint, guess in zip(hints, guesses, strict=True)]
        return [Estimate(np.array([p, 1 - p]), passages) for p, (_, passages) in zip(chances, noted, strict=True)]


def forecast(record, questions, notes=(), model=None):
    return Forecaster(models, record, Notes(models, notes), {"model": model} if model else {}).forecast(questions)


@settings(max_examples=5)
@given(seed=st.integers(0, 1000), days=st.integers(40, 90), crowded=st.booleans())
def test_nothing_dated_after_a_question_reaches_its_forecast(seed, days, crowded):
    def world(seed):
        record = history(120, seed, crowd=lambda rate, draw: draw.uniform(0.1, 0.9) if crowded else None)
        record = [q.model_copy(update={"background": q.outcome}) if seed % 2 else q for q in record]
        return record, [Passage("log", q.asked, f"{q.text[5:-1]}, says clerk {seed % 2}.") for q in record[::6]]

    day = START + timedelta(days)
    (record, notes), (other_record, other_notes) = world(seed), world(seed + 1)
    past, earlier = [q for q in record if q.resolved < day], [note for note in notes if note.date <= day]
    asked = record[0].model_copy(update={"asked": day, "outcome": "Yes", "resolved": day})
    [alone] = forecast(past, [asked.unresolved()], earlier, Guesser())
    [amid] = forecast(
        [asked, *(q for q in other_record if q.resolved >= day), *reversed(past)],
        [asked, *other_record[:2]],
        [*earlier, *(note for note in other_notes if note.date > day)],
        Guesser(),
    )[:1]
    assert amid.odds == pytest.approx(alone.odds, abs=1e-4) and amid.weights == pytest.approx(alone.weights, abs=2e-3)
    assert amid.passages == alone.passages and amid.precedents
    assert [p.question for p in amid.precedents] == [p.question for p in alone.precedents]


def test_like_questions_set_the_odds_and_a_model_that_knows_nothing_is_dropped_after_its_trial():
    model = Guesser()
    ferry, *_, mill = forecast(
        history(260), later("Will the ferry sail today?", 11) + later("Will the mill close?"), model=model
    )
    assert ferry.odds[0] > 0.75 and mill.odds[0] < 0.2
    assert (ferry.weights["model"], ferry.weights["context"], model.asked) == (0, 0, model.trial)
    assert {precedent.question.text for precedent in ferry.precedents} == {"Will the ferry sail?"}


def test_a_model_that_knows_earns_its_weight():
    record = [q.model_copy(update={"background": q.outcome}) for q in history(100)]
    [found] = forecast(record, later("Will the choir win?", background="No"), model=Guesser())
    assert found.weights["model"] > 1 and found.odds[0] < 0.2


@pytest.mark.parametrize(
    ("crowd", "weight"), [(lambda rate, _: rate, 1), (lambda _, draw: draw.uniform(0.05, 0.95), 0)]
)
def test_a_crowd_counts_as_far_as_it_has_been_right(crowd, weight):
    [found] = forecast(history(200, crowd=crowd), later("Will the mill close?", crowd=(0.9, 0.1)))
    assert found.weights["crowd"] == weight and (found.odds[0] > 0.5) == bool(weight)


def test_a_column_that_was_filled_in_after_the_outcome_changes_no_forecast():
    record, asked = history(200), later("Will the mill close?", context={"points_won": "0"})
    marked = [q.model_copy(update={"context": q.context | {"points_won": q.outcome}}) for q in record]
    [plain], [found] = forecast(record, asked), forecast(marked, asked)
    assert found.weights == plain.weights and found.odds[0] == plain.odds[0] < 0.2


def test_options_are_matched_by_name_whatever_their_order():
    won = {"options": ("Hold", "Cut", "Raise"), "outcome": "Cut", "resolved": START}
    record = [Question(id=str(n), text="What will the bank do?", asked=START, **won) for n in range(8)]
    [found] = forecast([*record, *history(5)], later("What will the bank do next?", options=("raise", "hold", "cut")))
    assert found.odds[2] > 0.7 and found.odds.sum() == pytest.approx(1)


def resolved(text, outcome, count=3):
    return [Question(id=str(n), text=text, asked=START, outcome=outcome, resolved=START) for n in range(count)]


@pytest.mark.parametrize(
    ("asked", "outcome", "supports"),
    [
        ("raise its policy rate", "No", "No"),
        ("leave its policy rate unchanged", "No", "Yes"),
        ("leave its policy rate unchanged", "Yes", "No"),
        ("not raise its policy rate", "No", "Yes"),
        ("cut its policy rate", "Yes", "No"),
        ("cut its policy rate", "No", None),
    ],
)
def test_a_precedent_counts_in_the_direction_of_its_wording(asked, outcome, supports):
    record = resolved("Will the central bank raise its policy rate at the March 2025 meeting?", outcome)
    [found] = forecast(record, later(f"Will the central bank {asked} at the December 2026 meeting?"))
    assert {precedent.supports for precedent in found.precedents} == {supports} - {None}
    assert {"Yes": found.odds[0] > 0.7, "No": found.odds[0] < 0.3, None: not found.is_informed}[supports]


@pytest.mark.parametrize(
    ("asked", "outcome", "supports"),
    [
        ("Will the policy rate stay unchanged in December?", "No", "Yes"),
        ("Will the policy rate stay unchanged in December?", "Yes", "No"),
        ("Will there be no change in the policy rate in December?", "No", "Yes"),
        ("Will there be no rate rise in December?", "No", "Yes"),
        ("Will there be a rate hike in December?", "No", "No"),
        ("Will rates be lowered in December?", "Yes", "No"),
        ("Will rates be lowered in December?", "No", None),
    ],
)
def test_a_rise_a_fall_and_no_change_exclude_each_other_whatever_the_subject(asked, outcome, supports):
    precedent = "Will the central bank raise its policy rate in March?", outcome
    assert supported_answers(asked, [precedent]) == [supports]


@pytest.mark.parametrize(
    ("happened", "asked", "supports"),
    [
        ("Will the Fed hike in May?", "Will the Fed pause in June?", "No"),
        ("Will the Fed raise rates in May?", "Will the Fed hold in June?", "No"),
        ("Will the bank cut its rate in May?", "Will the bank raise its rate this fall?", "No"),
        ("Will house prices rise in May?", "Will the house price index decline in June?", "No"),
        ("Will the price of Brent be above $80 on 1 May?", "Will Brent close below $80 on 1 June?", "No"),
        ("Will the council pass the budget?", "Will the budget be rejected?", "No"),
        ("Will The Bank Raise Its Rate In May?", "Will The Bank Leave Its Rate Unchanged In June?", "No"),
        ("The bank raises its rate in May", "The bank doesn't raise its rate in June", "No"),
        ("Will the bill pass in May?", "Will the bill pass in June if it is not amended?", "Yes"),
        ("Will the cabinet lose a confidence vote?", "Will the cabinet lose a vote of no confidence?", "Yes"),
    ],
)
def test_opposites_are_found_in_other_wordings_and_not_in_a_condition(happened, asked, supports):
    assert supported_answers(asked, [(happened, "Yes")]) == [supports]


def test_precedents_whose_deadline_was_as_far_ahead_count_more():
    record = resolved("Will the ferry sail by 8 January 2025?", "No", 8)
    record += resolved("Will the ferry sail by 31 December 2025?", "Yes", 8)
    soon, late = forecast(record, [*later("Will the ferry sail by 9 January?"), *later("Will the ferry sail in 2026?")])
    assert soon.odds[0] < 0.4 and late.odds[0] > 0.6


def test_a_small_record_says_nothing_of_an_unrelated_question():
    [found] = forecast(resolved("Will the mill close?", "No", 20), later("Will the ceasefire in Karsa hold?"))
    assert (found.odds[0], found.precedents, found.is_informed) == (0.5, [], False)


def test_of_two_rows_for_one_question_the_later_date_counts():
    [early] = resolved("Will the mill close?", "No", 1)
    record = [early, early.model_copy(update={"resolved": date(2026, 6, 1)})]
    assert not forecast(record, later("Will the mill close?"))[0].is_informed


def test_the_entailment_model_reads_the_new_questions_precedents_and_not_the_whole_records(monkeypatch):
    read, infer = [], direction.infer
    monkeypatch.setattr(direction, "infer", lambda pairs: read.extend(pairs) or infer(pairs))
    rates = {f"Will the harbour ferry {verb} this week?": 0.5 for verb in ("sail", "dock", "race", "sink")}
    Forecaster(models, history(60, rates=rates), Notes(models), {}).forecast(later("Will the harbour ferry wait?"))
    assert read and all("wait" in hypothesis for _, hypothesis in read)
