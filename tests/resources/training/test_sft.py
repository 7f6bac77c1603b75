import json

import pytest
import yaml

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.training import Example, check_training, shared_prompts, weights
from branchwork_resources.training.sft import NO_LOSS, tokens_and_labels
from tests.resources.training import lessons

pytestmark = pytest.mark.usefixtures("float32")


def test_loss_falls_only_on_what_the_model_chooses(tiny_model):
    vocabulary = Vocabulary.of(locate(tiny_model))
    example = Example(lessons.request("mill"), "Keeper: John\nLamp: green\n")
    tokens, labels = tokens_and_labels(example, vocabulary)
    assert tokens[: len(prompt := vocabulary.prompt(example.request.messages))] == prompt
    assert vocabulary.tokenizer.decode([label for label in labels if label != NO_LOSS]) == " John green"


def test_an_example_that_is_too_long_is_counted_and_never_cut(tiny_model, tmp_path):
    mixed = lessons.examples(["mill", "tower", "very " * 100 + "far mill"])
    checkpoint = lessons.sft(tiny_model, tmp_path, mixed, max_length=80, epochs=1)
    assert (checkpoint.metrics["examples"], checkpoint.metrics["too_long"]) == (2, 1)
    with pytest.raises(BranchworkError, match="All 3 examples are longer than 10 tokens"):
        lessons.sft(tiny_model, tmp_path, mixed, max_length=10)


def test_examples_that_share_a_prompt_train_as_they_do_apart(tiny_model, tiny_sft, tmp_path, monkeypatch):
    trees, pack = [], shared_prompts.pack
    monkeypatch.setattr(shared_prompts, "pack", lambda some: trees.extend(some) or pack(some))
    lessons.sft(tiny_model, tmp_path / "shared", max_steps=1)
    assert len(trees[0].places) < 0.75 * sum(map(len, trees[0].paths))
    monkeypatch.setattr(shared_prompts, "can_pack", lambda config: False)
    apart = lessons.sft(tiny_model, tmp_path, learning_rate=0.01)
    assert apart.history == [pytest.approx(step, rel=1e-3) for step in tiny_sft.history]


def test_the_model_card_says_what_went_in(tiny_sft, tiny_model):
    card = (tiny_sft.folder / "README.md").read_text()
    assert yaml.safe_load(card.split("---")[1])["base_model"] == tiny_model
    for fact in (locate(tiny_model).revision, "lesson: lamps", "rank: 4", "heldout_loss_after"):
        assert fact in card


def test_an_interrupted_run_leaves_no_checkpoint_and_resumes_to_the_same_weights(tiny_model, tiny_sft, tmp_path):
    with lessons.interrupted_at(3):
        lessons.sft(tiny_model, tmp_path, learning_rate=0.01)
    assert not list(tmp_path.glob("sft-*"))
    with lessons.steps_taken() as steps:
        resumed = lessons.sft(tiny_model, tmp_path, learning_rate=0.01)
    assert steps == {3, 4}
    assert (resumed.digest, resumed.metrics) == (tiny_sft.digest, tiny_sft.metrics)


def test_a_finished_checkpoint_is_reused_unless_its_weights_were_damaged(tiny_model, tmp_path):
    first = lessons.sft(tiny_model, tmp_path, max_steps=1)
    with lessons.steps_taken() as steps:
        assert lessons.sft(tiny_model, tmp_path, max_steps=1) == first
    assert not steps
    (first.folder / weights.ADAPTER_FILE).unlink()
    with pytest.raises(BranchworkError, match="missing or changed"):
        lessons.sft(tiny_model, tmp_path, max_steps=1)


def test_full_fine_tuning_gives_a_transformers_folder_that_grpo_can_start_from(tiny_model, tmp_path):
    whole = lessons.sft(tiny_model, tmp_path, method="full", learning_rate=0.01, max_steps=2)
    assert (whole.model, whole.adapter) == (str(whole.folder), None)
    assert whole.metrics["heldout_loss_after"] < whole.metrics["heldout_loss_before"]
    assert check_training(whole)[0].passed
    grpo = lessons.grpo(whole, tmp_path, iterations=1)
    assert json.loads((grpo.folder / "adapter_config.json").read_text())["base_model_name_or_path"] == whole.model


@pytest.mark.services
def test_measures_reach_weights_and_biases_only_when_a_project_is_set(tiny_model, tmp_path, monkeypatch):
    pytest.importorskip("wandb")
    offline = {"MODE": "offline", "ERROR_REPORTING": "false", "CACHE_DIR": tmp_path, "CONFIG_DIR": tmp_path}
    for name, value in offline.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    lessons.sft(tiny_model, tmp_path, max_steps=1)
    assert not list(tmp_path.rglob("*.wandb"))
    monkeypatch.setenv("BRANCHWORK_WANDB_PROJECT", "lamps")
    lessons.sft(tiny_model, tmp_path, max_steps=2)
    [log] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"heldout_loss" in log.read_bytes()
