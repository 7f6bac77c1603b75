import math

import pytest

from psychohistory_assets.evaluation.summary import findings, summarise, verdicts, without_repeats


def rows(forecaster, probability, depths=(1, 2, 3)):
    match, right = ("semantic", [probability]) if probability else (None, [])
    score = {"right": right, "others": [], "match": match, "loss": -math.log(probability or 0.001)}
    return [
        score | {"form": "open", "forecaster": forecaster, "position": n, "story": n, "after_cutoff": n > 1, "depth": d}
        for n in range(4)
        for d in depths
    ]


def passed(*arguments):
    return {v.name for v in verdicts(summarise(rows("baseline", 0.1) + rows("grpo", *arguments))) if v.passed}


def test_the_checks_tell_the_truth():
    assert passed(0.7) == {"perplexity", "brier_score", "match_rate", "deep_match_rate", "no_red_flags"}
    assert passed(0.5) == passed(0.7) - {"brier_score"}
    assert passed(0.7, (1, 2)) == passed(0.7) - {"deep_match_rate"}
    assert passed(0) == set()
    assert not any(verdict.passed for verdict in verdicts([]))


def test_results_are_paired_with_the_baseline_and_given_after_the_cutoff():
    results = without_repeats(summarise(rows("baseline", 0.1) + rows("grpo", 0.2)))
    assert [(result["cases"], result["outcomes"]) for result in results] == [("all", 12)] * 2 + [
        ("after_cutoff", 6)
    ] * 2
    assert [result["loss_change"] for result in results] == [None, pytest.approx(-math.log(2))] * 2


@pytest.mark.parametrize(("trained", "words"), [(0.6, "model beat"), (0.4, "not clearly beat"), (0.3, "worse than")])
def test_the_finding_is_against_the_best_trivial_forecaster(trained, words):
    every = [*rows("baseline", 0.1), *rows("grpo", trained), *rows("uniform", 0.2), *rows("crowd", 0.4)]
    [finding] = findings(summarise(every))
    assert words in finding.description and "copying the crowd" in finding.description
    assert finding.passed == (trained == 0.6) and f"{(1 - trained) ** 2 - 0.6**2:+.3f}" in finding.description


def test_what_was_not_measured_was_not_missed():
    labels = {v.name: v.label for v in verdicts(summarise(rows("baseline", 0.1) + rows("grpo", 0.5, (1, 2))))}
    assert (labels["deep_match_rate"], labels["brier_score"], labels["perplexity"]) == ("not measured", "missed", "met")
