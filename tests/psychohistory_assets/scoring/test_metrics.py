import math
import random

import pytest

from psychohistory_assets.cases.case import Outcome
from psychohistory_assets.scoring import baselines
from psychohistory_assets.scoring.metrics import closed_metrics, interval, open_metrics
from psychohistory_assets.scoring.outcomes import Scored, score_spread
from tests.psychohistory_assets.histories import chain

MISS = Scored(2, [], [0.5])


def flags(*scores):
    return [flag.split(":")[0] for flag in open_metrics(scores, range(len(scores)))["red_flags"]]


def test_coverage_and_depths():
    metrics = open_metrics([Scored(1, [0.5], [], "exact"), Scored(1, [0.125], [], "llm"), MISS], [0, 1, 1])
    counts = {"exact_matches": 1, "semantic_matches": 0, "llm_matches": 1, "no_matches": 1}
    assert metrics["match_coverage"] == counts | {"match_rate": pytest.approx(2 / 3)}
    assert [part["perplexity"] for part in metrics["depth_metrics"].values()] == pytest.approx([4, 1000])
    assert metrics["loss"] == pytest.approx(math.log(16_000) / 3)


def test_red_flags_rise_only_past_their_limits():
    exact, semantic, llm = (Scored(1, [0.5], [], kind) for kind in ("exact", "semantic", "llm"))
    assert flags(MISS, *[llm] * 4) == flags(exact, semantic) == []
    assert flags(MISS, *[semantic] * 3) == ["no_matches"]
    assert flags(exact, exact, semantic) == ["exact_matches"]


@pytest.mark.parametrize(("stated", "error"), [(0.7, 0), (0.95, 0.25)])
def test_calibration_error_is_the_gap_between_odds_and_frequency(stated, error):
    scores = [Scored(1, [stated], [1 - stated])] * 7 + [Scored(1, [1 - stated], [stated])] * 3
    metrics = closed_metrics(scores, range(10))
    assert (metrics["calibration_error"], metrics["accuracy"]) == pytest.approx((error, 0.7))


def test_intervals_cover_the_truth_and_do_not_shrink_when_a_story_is_repeated():
    chance = random.Random(0)
    samples = [[chance.gauss(0, 1) for _ in range(30)] for _ in range(30)]
    assert sum(low < 0 < high for low, high in (interval(values, range(30)) for values in samples)) >= 25
    assert interval(samples[0] * 5, [*range(30)] * 5) == pytest.approx(interval(samples[0], range(30)))
    assert 0.5 < interval(samples[0], range(30))[1] - interval(samples[0], range(30))[0] < 1
    assert interval([1, 2], [0, 0]) is None


def test_the_trivial_forecasters():
    case = chain("Dam bursts", "The whole town floods", alternatives=("Levee holds", "Rain stops"))
    [outcome] = case.outcomes
    uniform = score_spread(case, 0, baselines.uniform(outcome))
    assert (uniform.probability, uniform.brier, uniform.top_choice) == pytest.approx((1 / 3, 2 / 3, 1 / 3))
    rate = baselines.longest_rate([outcome] * 8)
    assert score_spread(case, 0, baselines.longest(outcome, rate)).probability == pytest.approx(0.9)
    assert baselines.crowd(Outcome(event="No", alternatives=("Yes",), crowd=0.25)) == {"No": 0.25, "Yes": 0.75}
