"""Both routines on a real pretrained model."""

from dataclasses import replace

import pytest

from branchwork_resources.training import check_training
from tests.conftest import SMALL_MODEL
from tests.resources.training import lessons


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learning")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHWORK_HOME", str(folder / "home"))
        sft = lessons.sft(SMALL_MODEL, folder, learning_rate=1e-2)
        return sft, lessons.grpo(
            sft, folder, learning_rate=3e-3, iterations=6, prompts=1, group_size=16, accumulation=1
        )


def test_sft_lowers_the_heldout_loss(trained):
    sft, _ = trained
    assert sft.metrics["heldout_loss_after"] < 0.3 * sft.metrics["heldout_loss_before"]
    assert [finding.passed for finding in check_training(sft)] == [True]


def test_grpo_raises_the_reward_on_heldout_tasks(trained):
    _, grpo = trained
    assert grpo.metrics["reward_after"] >= grpo.metrics["reward_before"] + 0.3
    assert [finding.passed for finding in check_training(grpo)] == [True, True, True]


def test_kl_is_measured_against_the_sft_policy(trained):
    _, grpo = trained
    assert grpo.history[0]["kl"] == pytest.approx(0, abs=1e-6)
    assert grpo.history[-1]["kl"] > 1e-3


def test_generation_from_the_grpo_checkpoint_shows_both_lessons(trained, small_model):
    _, grpo = trained
    asked = lessons.request("lighthouse", temperature=0)
    plain, tuned = small_model.complete([asked, replace(asked, adapter=grpo.adapter)])
    assert tuned.text == "Keeper: Mara\nLamp: green\n" != plain.text
