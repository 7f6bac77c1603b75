import pytest
import torch
from peft import AutoPeftModelForCausalLM
from transformers.models.llama.modeling_llama import LlamaDecoderLayer

from branchwork_resources.errors import BranchworkError
from branchwork_resources.training import GrpoSettings, check_training, shared_prompts, weights
from branchwork_resources.training.grpo import learnt_lengths
from tests.resources.training import lessons

pytestmark = pytest.mark.usefixtures("float32")


@pytest.fixture(scope="module")
def tiny_grpo(tiny_sft, tmp_path_factory):
    return lessons.grpo(tiny_sft, tmp_path_factory.mktemp("grpo"))


def failures(checkpoint):
    return [finding.name for finding in check_training(checkpoint) if not finding.passed]


def test_the_checkpoint_is_one_peft_adapter_that_holds_both_stages(tiny_sft, tmp_path, monkeypatch):
    tokens, live = torch.arange(100, 110)[None], []
    collect = weights.lora_tensors
    monkeypatch.setattr(weights, "lora_tensors", lambda policy: live.append(policy) or collect(policy))
    grpo = lessons.grpo(tiny_sft, tmp_path, iterations=1)
    saved, start = (AutoPeftModelForCausalLM.from_pretrained(c.folder)(tokens).logits for c in (grpo, tiny_sft))
    assert torch.allclose(saved, live[-1](tokens).logits, atol=1e-5)
    assert not torch.allclose(saved, start, atol=1e-3)


def test_sharing_a_prompt_trains_as_trl_does_without(tiny_sft, tiny_grpo, tmp_path, monkeypatch):
    monkeypatch.setattr(shared_prompts, "can_pack", lambda config: False)
    plain = lessons.grpo(tiny_sft, tmp_path)
    assert plain.history == [pytest.approx(step, rel=1e-2, abs=1e-6) for step in tiny_grpo.history]
    assert plain.history[0]["gradient_norm"] > 0


def test_clip_bounds_the_importance_weight_and_leaves_a_first_pass_alone(tiny_sft, tiny_grpo, tmp_path):
    assert {step["clipped_weights"] for step in tiny_grpo.history} == {0}
    reused = lessons.grpo(tiny_sft, tmp_path, iterations=1, passes=3)
    assert reused.history[0]["clipped_weights"] > 0


def test_an_interrupted_run_resumes_to_the_same_weights(tiny_sft, tiny_grpo, tmp_path):
    with lessons.interrupted_at(2):
        lessons.grpo(tiny_sft, tmp_path)
    with lessons.steps_taken() as steps:
        resumed = lessons.grpo(tiny_sft, tmp_path)
    assert steps == {2, 3}
    assert (resumed.digest, resumed.history) == (tiny_grpo.digest, tiny_grpo.history)


def test_a_reward_that_never_varies_fails_two_checks(tiny_sft, tmp_path):
    flat = lessons.grpo(tiny_sft, tmp_path, lambda tasks, _: [{"reward": 1.0}] * len(tasks), iterations=2)
    assert failures(flat) == ["weights_changed", "rewards_varied"]


def test_completions_that_are_cut_off_fail_a_check(tiny_sft, tiny_grpo, tmp_path):
    assert "completions_finished" in failures(lessons.grpo(tiny_sft, tmp_path, max_tokens=5, iterations=1))
    assert failures(tiny_grpo) == []


def test_a_server_that_does_not_load_the_policy_is_an_error(tiny_sft, tiny_model, form_server, tmp_path):
    form_server.cards[0]["id"] = tiny_model
    with pytest.raises(BranchworkError, match="did not load the adapter"):
        lessons.grpo(tiny_sft, tmp_path, rollouts="server")
    assert not form_server.requests


def test_an_update_is_split_into_parts_that_divide_it():
    assert GrpoSettings().parts(1) == (4, 32)
    assert GrpoSettings(prompts=1, group_size=2).parts(1) == (2, 1)
    assert GrpoSettings(prompts=3, group_size=6).parts(2) == (9, 1)
    with pytest.raises(BranchworkError, match="among 4 processes"):
        GrpoSettings(prompts=1, group_size=6).parts(4)


def test_a_reply_that_runs_on_counts_for_no_more_than_two_of_its_group():
    assert learnt_lengths("aaaabb", [30, 448, 40, 35, 448, 400]) == [30, 80, 40, 35, 448, 400]


def test_long_parts_recompute_their_activations_and_learn_the_same(tiny_sft, tmp_path, monkeypatch):
    kept = lessons.grpo(tiny_sft, tmp_path / "kept", iterations=2)
    recomputed, real = [], LlamaDecoderLayer.forward

    def forward(layer, *arguments, **options):
        recomputed.append(torch._C._current_graph_task_id() != -1)
        return real(layer, *arguments, **options)

    monkeypatch.setattr(LlamaDecoderLayer, "forward", forward)
    monkeypatch.setattr("branchwork_resources.training.run.LONG_BATCH", 10)
    assert lessons.grpo(tiny_sft, tmp_path / "recomputed", iterations=2).digest == kept.digest
    assert any(recomputed)
