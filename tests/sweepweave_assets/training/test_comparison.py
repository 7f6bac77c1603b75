import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.tables import CONFIGS
from sweepweave_assets.scoring.verdict import WEIGHTS
from sweepweave_assets.training.comparison import beats_teacher, compare, judge_agrees
from sweepweave_assets.training.evaluation import unseen_configs
from sweepweave_assets.training.tables import EVALUATIONS
from tests.sweepweave_assets.training.drafted import store_evaluation
from tests.tools.clients import tables


def test_changes_are_paired_by_config():
    scores = {
        "base": {"a": 1, "b": 3, "c": 5},
        "sft": {"c": 5.4, "a": 1.6, "b": 3.5},
        "grpo": {"b": 3, "c": 6, "a": 1.5},
    }
    rows = [
        {"writer": writer, "config_id": config, "score": float(score), "components": WEIGHTS}
        for writer in scores
        for config, score in scores[writer].items()
    ]
    tables[EVALUATIONS].replace("one", rows)
    base, sft, grpo = compare(tables, "one", 5.0).values()
    assert (base["score"], base["interval"], base["accepted"]) == (3, [0, 6], 1)
    # With two degrees of freedom t is 4.303, and the standard error of 0.4, 0.5 and 0.6 is 0.0577.
    assert (sft["change"], sft["change_interval"]) == (0.5, [0.252, 0.748])
    assert grpo["change_interval"][0] < 0 < grpo["change_interval"][1]
    assert "change_when_accepted" not in sft
    lenient = compare(tables, "one", 3.0)["sft"]
    assert (lenient["change_when_accepted"], lenient["change_when_accepted_interval"]) == (0.45, [-0.185, 1.085])
    assert compare(tables, "other", 5.0) == {}
    assert judge_agrees(compare(tables, "one", 5.0)) is None


def test_wins_have_wilsons_interval_and_the_gap_and_the_cost_are_given():
    qualities = {"base": [0.4] * 10, "sft": [0.4] * 10, "grpo": [0.6] * 8 + [0.3] * 2, "teacher": [0.8] * 10}
    scores = dict.fromkeys(qualities, [5.5] * 10) | {"base": [5.5] * 5 + [4.0] * 5}
    store_evaluation("one", qualities, {"base": [1] * 4 + [0.5] * 2 + [0] * 4, "teacher": [0] * 10}, scores)
    base, sft, grpo, _ = compare(tables, "one", 5.0).values()
    pairs = grpo["against"]["base"]
    assert (pairs["quality_wins"], pairs["quality_wins_interval"]) == (0.8, [0.49, 0.943])
    assert (pairs["judge_wins"], pairs["judge_wins_interval"], pairs["swayed_share"]) == (0.5, [0.237, 0.763], 0.1)
    assert sft["against"]["base"]["quality_wins"] == 0.5 and "judge_wins" not in sft["against"]["base"]
    assert (grpo["gap_closed"], grpo["tokens_per_accepted"], base["tokens_per_accepted"]) == (0.35, 600, 1200)


def test_a_teacher_that_wrote_fewer_worlds_is_compared_on_those():
    qualities = {"base": [0.2, 0.2, 0.9], "sft": [0.2, 0.2, 0.9], "grpo": [0.5, 0.3, 0.1], "teacher": [0.4, 0.8]}
    store_evaluation("one", qualities, {"base": [1, 1, 0], "teacher": [1, 0]})
    grpo = compare(tables, "one", 5.0)["grpo"]
    assert (grpo["gap_closed"], grpo["against"]["teacher"]["quality_change"]) == (0.5, -0.2)


SURE, UNSURE, WORSE = [0.7, 0.8] * 3, [0.9, 0.2] * 3, [0.3, 0.2] * 3


@pytest.mark.parametrize(
    ("quality", "wins", "agrees", "beats"),
    [
        (SURE, 5, True, True),
        (SURE, 3, True, False),
        (SURE, 2, False, False),
        (UNSURE, 6, True, False),
        (UNSURE, 2, True, False),
        (UNSURE, 0, False, False),
        (WORSE, 0, True, False),
    ],
)
def test_the_check_and_adoption_need_both_the_scorer_and_the_second_judge(quality, wins, agrees, beats):
    rivals = dict.fromkeys(("base", "teacher"), [1] * wins + [0] * (6 - wins))
    store_evaluation("one", dict.fromkeys(("base", "sft", "teacher"), [0.5] * 6) | {"grpo": quality}, rivals)
    comparison = compare(tables, "one", 5.0)
    assert (judge_agrees(comparison).passed, beats_teacher(comparison)) == (agrees, beats)


def test_a_small_judges_verdict_is_not_reported_and_one_unanswered_pair_spoils_no_other():
    qualities = dict.fromkeys(("base", "sft", "teacher"), [0.5] * 6) | {"grpo": SURE}
    store_evaluation("one", qualities, dict.fromkeys(("base", "teacher"), [1] * 6))
    rows = list(tables[EVALUATIONS].rows("one"))
    tables[EVALUATIONS].replace("one", [*rows[:-1], rows[-1] | {"beaten": None}])
    assert "in 100% (57% to 100%) of 5 pairs" in judge_agrees(compare(tables, "one", 5.0)).description
    tables[EVALUATIONS].replace("one", [row | {"judge": "maker/judge-1.7B"} for row in rows])
    comparison = compare(tables, "one", 5.0)
    assert judge_agrees(comparison) is None and not beats_teacher(comparison)
    assert "judge_wins" not in comparison["grpo"]["against"]["base"]


def test_better_prose_does_not_beat_a_teacher_whose_worlds_pass():
    qualities = dict.fromkeys(("base", "sft", "teacher"), [0.5] * 6) | {"grpo": SURE}
    scores = dict.fromkeys(qualities, [5.5] * 6) | {"grpo": [4.5, 4.6] * 3}
    store_evaluation("one", qualities, {"teacher": [1] * 6}, scores)
    assert not beats_teacher(compare(tables, "one", 5.0))


def test_evaluation_worlds_can_be_smaller_but_still_hold_the_outline():
    small = {"encounters": 12, "training": {"evaluation_encounters": 5, "evaluation_worlds": 2}}
    assert {config.encounters for config in unseen_configs(tables, "one", Batch(**small), [])} == {5}
    outlined = Batch(**small, outline=[f"Beat number {n} happens." for n in range(6)])
    assert {config.encounters for config in unseen_configs(tables, "one", outlined, [])} == {8}


def test_no_config_that_was_trained_on_is_evaluated_on():
    narrow = {"characters": 2, "properties": 2, "spools": 2, "axes": ["Kind_Cruel", "Bold_Timid"], "themes": "debt"}
    batch = Batch(**narrow, settings="a mill", encounters=[5, 10])
    trained = list(batch.draw(4, 0, "one"))
    tables[CONFIGS].replace("one", [config.to_row() for config in trained])
    unseen = unseen_configs(tables, "one", batch, ["one"])
    assert sorted(config.encounters for config in trained + unseen) == [5, 6, 7, 8, 9, 10]
    tables[CONFIGS].replace("two", [config.to_row() for config in unseen])
    with pytest.raises(BranchworkError, match="no unseen configs"):
        unseen_configs(tables, "one", batch, ["one", "two"])
