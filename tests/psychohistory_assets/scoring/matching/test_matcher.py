"""How the matcher uses its judge. benchmarks/forecast_matching.py measures it with the real one."""

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import Reply
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.scoring.matching.matcher import Matcher, Pair
from tests.psychohistory_assets.histories import MATCHER, Scripted, judge_saying, matcher_knowing
from tests.tools.clients import models, tables


def test_the_same_wording_matches_but_a_changed_sign_does_not():
    tariffs = Pair("U.S. raises tariffs to 25%", "us raises  tariffs to 25 %.")
    assert MATCHER.match([tariffs, Pair("Growth is 2.5%", "Growth is -2.5%")]) == ["exact", None]


def test_what_is_also_true_of_an_alternative_predicts_nothing():
    actual, predicted = "Harris picks Tim Walz as her running mate", "Harris picks a running mate"
    rival = "Harris picks Josh Shapiro as her running mate"
    matcher = matcher_knowing([actual, predicted], [rival, predicted])
    assert matcher.match([Pair(actual, predicted), Pair(actual, predicted, (rival,))]) == ["semantic", None]


def test_the_judge_is_asked_only_about_definite_predictions_on_the_topic():
    matcher = Matcher(models)
    matcher.judge = judge_saying(lambda _: "Yes")
    predictions = ["Theresa May resigns", "May quits", "Theresa May does something", "Oil rises"]
    assert matcher.match([Pair(predictions[0], each) for each in predictions]) == ["exact", "semantic", None, None]
    assert len(matcher.judge.model.requests) == 1


def test_a_judge_that_fails_is_not_taken_to_have_said_no():
    matcher = Matcher(models)
    matcher.judge = Judge(Scripted(lambda _: Reply("", "error", "it is down")))
    with pytest.raises(BranchworkError, match="gave no verdict"):
        matcher.match([Pair("Theresa May resigns", "May quits")])


def test_the_demo_matches_events_without_a_judge(judge_server):
    matcher = Matcher(models, ForecastBatches(tables).load("demo").judge)
    predictions = ["Theresa May quits", "Theresa May stays on", "Theresa May does something"]
    assert matcher.match([Pair("Theresa May resigns", each) for each in predictions]) == ["semantic", None, None]
    assert not judge_server.requests


def test_repeats_are_merged_and_opposites_are_not():
    masses = {"Theresa May resigns": 0.3, "theresa may resigns!": 0.1, "May quits": 0.1, "Theresa May stays on": 0.2}
    assert MATCHER.merge_repeats(masses) == pytest.approx({"Theresa May resigns": 0.5, "Theresa May stays on": 0.2})
