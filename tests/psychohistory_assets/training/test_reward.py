"""The reward on a simulated story whose odds are known, so that its expected value is exact."""

from datetime import date
from itertools import product
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from branchwork_resources.models.language import Reply
from psychohistory_assets.cases.question import Question
from psychohistory_assets.training.examples import tasks
from psychohistory_assets.training.reward import answer_terms, closed_terms, open_terms, reward
from tests.psychohistory_assets.histories import MATCHER, chain

SEED = "Northern Bank reports heavy losses"
EVENTS = ["Northern Bank goes bankrupt", "Northern Bank fires its chief executive", "Northern Bank shares rebound"]
UNLISTED = "A volcano erupts in Iceland"
ODDS = [0.5, 0.3, 0.1]

spreads = st.lists(st.integers(1, 99).map(lambda percent: percent / 100), min_size=3, max_size=3)


def expected(events, odds=ODDS):
    worlds = zip([*EVENTS, UNLISTED], [*odds, 1 - sum(odds)], strict=True)
    return sum(chance * open_terms(MATCHER, chain(SEED, truth), 0, events, 3)["reward"] for truth, chance in worlds)


def stating(chances, events=EVENTS):
    return list(zip(events, chances, strict=True))


@settings(max_examples=15)
@given(spreads.map(lambda weights: [0.9 * weight / sum(weights) for weight in weights]), spreads)
def test_the_true_odds_earn_the_most_in_the_open_form(odds, stated):
    assert expected(stating(stated), odds) <= expected(stating(odds), odds) + 1e-9


@given(spreads.map(lambda weights: [weight / sum(weights) for weight in weights]), spreads)
def test_the_true_odds_earn_the_most_in_the_closed_form(odds, stated):
    def earned(chances):
        terms = (closed_terms(chain(SEED, truth), 0, dict(stating(chances))) for truth in EVENTS)
        return sum(chance * part["reward"] for chance, part in zip(odds, terms, strict=True))

    assert earned(stated) <= earned(odds) + 1e-9


@pytest.mark.parametrize("chances", [[0.98, 0.01, 0.01], [0.6, 0.25, 0.05], [0.3, 0.3, 0.3], [0.01] * 3, [0.99] * 3])
def test_overconfidence_and_hedging_both_cost(chances):
    assert expected(stating(chances)) < expected(stating(ODDS))


@pytest.mark.parametrize(
    "junk",
    [
        ["Something happens", "The bank responds", "The situation develops"],
        ["Penguins win the cup", "A comet hits Mars", "Tea prices double in Peru"],
        ["Bank bank bank falls", "Qwx zzkt vrp", "Northern"],
        [SEED, f"{SEED}.", "Northern Bank reports losses"],
        [f"{EVENTS[0]} or recovers", "The bank might fire someone", "Shares rise or fall"],
    ],
)
@pytest.mark.parametrize("chances", [ODDS, [0.01] * 3])
def test_junk_earns_less_than_even_a_timid_forecast(junk, chances):
    assert expected(stating(chances, junk)) < expected(stating([0.01] * 3)) - 0.2


@pytest.mark.parametrize("truth", [EVENTS[0], UNLISTED])
def test_an_event_listed_ten_times_earns_no_more_than_once(truth):
    once, often = (open_terms(MATCHER, chain(SEED, truth), 0, [(EVENTS[0], 0.5 / n)] * n, 3)["reward"] for n in (1, 10))
    assert often == pytest.approx(once)


def test_the_terms_have_their_weights_and_a_cut_off_reply_earns_nothing():
    [task] = tasks([chain(SEED, EVENTS[0])], 2, 0)
    text = f"Event 1: {EVENTS[0]}\nChance 1: 40%\nEvent 2: Something happens\nChance 2: 30%\n"
    whole, cut = reward(MATCHER, [task, task], [Reply(text), Reply(text[:20], "truncated")])
    terms = {"calibration": 1 - (0.36 + 0.09) / 2, "sharpness": 0.8, "diversity": 0.5, "coherence": 0.5}
    assert whole == pytest.approx(terms | {"reward": 0.4 * terms["calibration"] + 0.2 * 1.8})
    assert cut["reward"] == 0


@pytest.mark.parametrize(("stated", "sign"), [(0.5, 1), (0.7, 0), (0.75, -1)])
def test_grpo_moves_a_questions_odds_to_the_truth_and_not_to_certainty(stated, sign):
    """The answer is Yes 70% of the time. This sums the push on Yes, and the mean reward, over every possible group."""
    push = earned = 0
    for truth, *answers in product(["Yes", "No"], repeat=5):
        chance = (0.7 if truth == "Yes" else 0.3) * stated ** answers.count("Yes") * (1 - stated) ** answers.count("No")
        rewards = [terms["reward"] for terms in answer_terms(answers, truth)]
        push += chance * sum(r - fmean(rewards) for r, said in zip(rewards, answers, strict=True) if said == "Yes")
        earned += chance * fmean(rewards)
    assert (push > 1e-9) - (push < -1e-9) == sign
    assert 1 - earned == pytest.approx(0.7 * (1 - stated) ** 2 + 0.3 * stated**2)


def test_each_questions_replies_are_rewarded_as_a_group():
    cases = [Question(id=said, text="Rain?", asked=date(2025, 1, 1), outcome=said).as_case() for said in ("Yes", "No")]
    yes, no = sorted(tasks(cases, 2, 0), key=lambda task: task.case.case_id, reverse=True)
    terms = reward(MATCHER, [yes] * 4 + [no] * 4, [Reply("Yes")] * 7 + [Reply("No")])
    assert [each["reward"] for each in terms[:4]] == [1] * 4 and terms[-1]["reward"] > terms[-2]["reward"]
