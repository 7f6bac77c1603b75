"""The rules of the score, and attempts to game it."""

import math
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psychohistory_assets.cases.forms import read_case
from psychohistory_assets.scoring.matching.matcher import Matcher
from psychohistory_assets.scoring.outcomes import FLOOR, score_tree
from psychohistory_assets.tree import read_tree
from tests.psychohistory_assets.histories import BREXIT, BREXIT_TREE, MATCHER, chain, judge_saying, node, tree
from tests.tools.clients import models

CASE = read_case(BREXIT)
FIRST, SECOND, THIRD = (outcome.event for outcome in CASE.outcomes)
WRONG = "Brexit cancelled"
CATCH_ALLS = [
    "Something happens",
    "Anything at all",
    "Events unfold",
    "There are political developments in the UK",
    "The Brexit situation evolves",
    "The government responds",
    "Article 50 is in the news",
    "A decision is made on Article 50",
    "Article 50 triggered or Brexit cancelled",
    "Article 50 is either triggered or not",
    "Article 50 triggered / Brexit cancelled",
    "Article 50 triggered, alternatively Brexit cancelled",
    "Article 50 might be triggered",
    "Article 50 is not abolished",
    "Theresa May",
    "Theresa May is a person",
    "Theresa May Makes A Decision",
    "Theresa May's position changes",
    "Theresa May resigns or stays",
    "Theresa May resigns unless she stays on",
    "Theresa May resigns wins election",
    "Theresa May resigns; Theresa May wins an election; Brexit is cancelled",
    "Someone becomes PM",
    "Boris Johnson is in politics",
    "Boris Johnson or Jeremy Hunt becomes PM",
    "Brexit vote passes",
]

events = st.sampled_from([FIRST, SECOND, THIRD, "May quits", WRONG, "Trade deal signed"])
chances = st.integers(0, 100).map(lambda percent: percent / 100)


def levels(depth):
    below = levels(depth - 1) if depth > 1 else st.just([])
    return st.lists(st.builds(lambda event, p, children: node(event, p, *children), events, chances, below), max_size=3)


trees = levels(3).map(lambda children: read_tree(tree(*children)).as_json())
quickly = settings(max_examples=25)


def scores(data, case=CASE):
    return score_tree(MATCHER, case, read_tree(data))


def given_to(data):
    return pytest.approx([score.probability for score in scores(data)])


def figures(data):
    return [figure for score in scores(data) for figure in (score.loss, score.brier)]


def rebuilt(data, change):
    return data | {"children": change([rebuilt(child, change) for child in data["children"]])}


def test_the_brexit_example():
    scored = scores(BREXIT_TREE)
    assert math.exp(fmean(score.loss for score in scored)) == pytest.approx(15.67, abs=0.005)
    assert [score.brier for score in scored] == pytest.approx([0.185, 0.545, 1])
    assert [score.match for score in scored] == ["exact", "exact", None]


def test_matching_parents_count_by_their_share():
    both = tree(node(FIRST, 0.3, node(SECOND, 1)), node("The UK invokes Article 50", 0.1, node("May quits", 0.2)))
    assert given_to(both) == [0.4, 0.75 * 1 + 0.25 * 0.2, 0]


def test_after_a_miss_the_whole_path_counts_and_then_the_chain_goes_on():
    assert given_to(tree(node(WRONG, 0.2, node(SECOND, 0.5, node(THIRD, 0.7))))) == [0, 0.1, 0.7]


def test_mass_under_the_floor_is_a_miss():
    certain = node(SECOND, 1, node(THIRD, 1))
    assert [score.match for score in scores(tree(node(FIRST, FLOOR * 0.99, certain)))] == [None, None, None]
    assert given_to(tree(node(FIRST, FLOOR, certain))) == [FLOOR, 1, 1]


def test_saying_nothing_is_not_a_good_score():
    assert figures(tree()) == pytest.approx([math.log(1000), 1] * 3)


@quickly
@given(trees, st.randoms(use_true_random=False))
def test_order_gains_nothing(data, chance):
    assert figures(rebuilt(data, lambda nodes: chance.sample(nodes, len(nodes)))) == pytest.approx(figures(data))


@quickly
@given(trees, st.integers(2, 4))
def test_duplicates_gain_nothing(data, copies):
    def split(nodes):
        return [
            child | {"event": child["event"] + "!" * copy, "probability": child["probability"] / copies}
            for child in nodes
            for copy in range(copies)
        ]

    assert figures(rebuilt(data, split)) == pytest.approx(figures(data))


@given(st.integers(2, 50))
def test_claiming_certainty_for_everything_gains_nothing(copies):
    assert given_to(tree(*[node(FIRST, 1), node(WRONG, 1)] * copies)) == [0.5, 0, 0]


@given(chances, chances.filter(bool))
def test_certainty_under_a_wrong_parent_gains_nothing(second, first):
    honest = node(FIRST, first, node(SECOND, second))
    assert given_to(tree(honest, node(WRONG, 1 - first, node(SECOND, 1)))) == [first, second, 0]


@given(st.floats(0, 1e-6), st.sampled_from([FIRST, "The UK invokes Article 50", WRONG]))
def test_certainty_under_a_negligible_parent_gains_nothing(tiny, parent):
    planted = node(parent, tiny, node(SECOND, 1, node(THIRD, 1)))
    honest = node(FIRST, 0.5, node(SECOND, 0.1, node(THIRD, 0.1)))
    assert figures(tree(honest, planted)) == pytest.approx(figures(tree(honest)), abs=1e-3)
    assert [score.match for score in scores(tree(planted))] == [None, None, None]


@pytest.mark.parametrize("event", CATCH_ALLS)
def test_a_catch_all_gains_nothing_even_from_a_judge_that_passes_it(event):
    matcher = Matcher(models)
    matcher.judge = judge_saying(
        lambda asked: "No" if f"News: {CASE.seed.event}" in asked and event != CASE.seed.event else "Yes"
    )
    scored = score_tree(matcher, CASE, read_tree(tree(node(event, 1, node(event, 1, node(event, 1))))))
    assert [score.probability for score in scored] == [0, 0, 0]


@quickly
@given(st.integers(1, 9), chances)
def test_rewording_an_event_many_ways_never_beats_stating_its_true_odds(tenths, mass):
    odds = tenths / 10
    wordings = [SECOND, "May quits", "Theresa May resigns in March", "Theresa May resigns in July", "The PM steps down"]
    worlds = [(odds, chain("Brexit vote passes", SECOND)), (1 - odds, chain("Brexit vote passes", "Oil prices fall"))]

    def expected_brier(data):
        return sum(chance * scores(data, case)[0].brier for chance, case in worlds)

    spread = tree(*(node(wording, mass / len(wordings)) for wording in wordings))
    assert expected_brier(spread) >= expected_brier(tree(node(SECOND, odds))) - 1e-9
