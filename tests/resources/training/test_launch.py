"""Two CPU processes under torchrun."""

from pathlib import Path

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.training import Checkpoint, check_training
from branchwork_resources.training.launch import in_processes
from tests.resources.training import lessons

pytestmark = pytest.mark.services


@pytest.fixture(autouse=True)
def importable_tests(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))


def test_two_processes_shard_the_model_and_learn_what_one_does(tiny_model, tmp_path, float32):
    # A batch is made of neighbours, so only batches of the same size are shuffled into the same steps.
    alone = lessons.sft(tiny_model, tmp_path / "alone", learning_rate=0.01, batch_size=1, accumulation=2)
    made = in_processes(2, lessons.both_stages, model=tiny_model, store=str(tmp_path))
    sft, grpo = (Checkpoint.read(Path(made[stage])).verified() for stage in ("sft", "grpo"))
    assert made["sharded"]
    assert sft.settings["processes"] == 2
    assert sft.metrics == pytest.approx(alone.metrics, rel=1e-3)
    assert grpo.history[0]["kl"] == pytest.approx(0, abs=1e-6)
    assert all(finding.passed for finding in check_training(grpo))


def test_two_processes_train_in_bfloat16_against_a_reference(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_PRECISION", "bfloat16")
    grpo = Checkpoint.read(Path(in_processes(2, lessons.both_stages, model=tiny_model, store=str(tmp_path))["grpo"]))
    assert grpo.settings["kl"] > 0 and grpo.history[-1]["kl"] > 0
    assert all(finding.passed for finding in check_training(grpo))


def test_an_error_in_the_processes_comes_back_as_its_sentence(capfd):
    with pytest.raises(BranchworkError, match=r"^There is no lamp; bring one\.$"):
        in_processes(2, lessons.refusal)
    assert "Traceback" not in capfd.readouterr().err
