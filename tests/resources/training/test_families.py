"""Tiny random models of each family, with its way of writing a chat and ending a turn, generate and train."""

import numpy as np
import pytest
import torch
import transformers
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Request, Sampling, families
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import locate
from branchwork_resources.training import SftSettings, weights
from branchwork_resources.training.run import Run
from tests.resources.training import lessons
from tests.tools.clients import models

TURNS = "{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end>\n{% endfor %}"
TURNS += "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
DATED = "Today is {{ strftime_now('%d %b %Y') }}.\n" + TURNS
NO_SYSTEM = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + TURNS
SPECIAL = ["<pad>", "<eos>", "<turn>", "<end>", "<image>"]
EOS, END = 1, 3
SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
TEXT = SIZES | {"num_key_value_heads": 1, "head_dim": 32, "vocab_size": 320, "max_position_embeddings": 512}
TEXT |= {"pad_token_id": 0, "bos_token_id": None, "eos_token_id": EOS, "initializer_range": 0.1}
GEMMA = TEXT | {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
HYBRID = TEXT | {"layer_types": ["linear_attention", "full_attention"], "linear_num_value_heads": 2}
HYBRID |= {"linear_num_key_heads": 2, "linear_key_head_dim": 16, "linear_value_head_dim": 16}
FAMILIES = {
    "llama": (lambda: transformers.LlamaConfig(**TEXT), DATED),
    "qwen3": (lambda: transformers.Qwen3Config(**TEXT), TURNS),
    "phi3": (lambda: transformers.Phi3Config(**TEXT, original_max_position_embeddings=512), TURNS),
    "gemma3": (
        lambda: transformers.Gemma3Config(
            text_config=GEMMA,
            vision_config=SIZES | {"image_size": 8, "patch_size": 4},
            mm_tokens_per_image=4,
            image_token_index=4,
        ),
        NO_SYSTEM,
    ),
    "qwen3.5": (
        lambda: transformers.Qwen3_5Config(
            text_config=HYBRID,
            vision_config={
                "depth": 1,
                "hidden_size": 32,
                "intermediate_size": 32,
                "num_heads": 2,
                "out_hidden_size": 64,
            },
        ),
        TURNS,
    ),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    pieces, made = ByteLevelBPETokenizer(), {}
    pieces.train_from_iterator([f"Who lights the lamp? {lessons.FORM.pattern.regex}"] * 2, 300, special_tokens=SPECIAL)
    for family, (config, template) in FAMILIES.items():
        made[family] = str(folder := tmp_path_factory.mktemp(family))
        torch.manual_seed(0)
        nested = hasattr(config := config(), "vision_config")
        kind = transformers.AutoModelForImageTextToText if nested else transformers.AutoModelForCausalLM
        model = kind.from_config(config)
        model.generation_config.eos_token_id = [EOS, END]
        model.save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=pieces._tokenizer, eos_token="<eos>", pad_token="<pad>", chat_template=template
        ).save_pretrained(folder)
    return made


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("family", ["llama", "qwen3", "phi3", "gemma3"])
def test_it_trains_and_its_adapter_writes_with_the_models_own_probabilities(
    folders, family, precision, tmp_path, monkeypatch
):
    from peft import PeftModel

    monkeypatch.setenv("BRANCHWORK_PRECISION", precision)
    sft = lessons.sft(folders[family], tmp_path, learning_rate=0.01, max_steps=2)
    grpo = lessons.grpo(sft, tmp_path, lambda _, replies: [{"reward": n % 2} for n, _ in enumerate(replies)], **BRIEF)
    assert sft.metrics["heldout_loss_after"] < sft.metrics["heldout_loss_before"]
    assert grpo.metrics["weight_change"] > 0
    assert not any("vision" in name for name in load_file(grpo.folder / weights.ADAPTER_FILE))

    chat = [{"role": "system", "content": "Keep the log."}, {"role": "user", "content": "Who lights the lamp?"}]
    with models.open(folders[family]) as model:
        [reply] = model.complete([Request(chat, Sampling(temperature=1), lessons.FORM, adapter=grpo.adapter)])
    assert reply.ok and reply.token_ids[-1] == END
    whole = PeftModel.from_pretrained(families.load_weights(locate(folders[family]), torch.float32), grpo.adapter)
    tokens, count = torch.tensor([*model.vocabulary.prompt(chat), *reply.token_ids]), len(reply.token_ids)
    logits = whole(input_ids=tokens[None, :-1]).logits[0, -count:, : model.vocabulary.size]
    expected = logits.log_softmax(-1)[range(count), tokens[-count:]] * ~torch.tensor(reply.forced)
    assert reply.logprobs == pytest.approx(expected.tolist(), abs=0.1 if precision == "bfloat16" else 1e-3)


BRIEF = {"iterations": 1, "prompts": 1, "group_size": 4, "accumulation": 1, "max_tokens": 40}


def test_a_model_with_recurrent_layers_is_fine_tuned_and_told_to_write_on_a_server(folders, tmp_path):
    sft = lessons.sft(folders["qwen3.5"], tmp_path, max_steps=1)
    assert all(".language_model." in name for name in load_file(sft.folder / weights.ADAPTER_FILE))
    with models.open(folders["qwen3.5"]) as model, pytest.raises(BranchworkError, match="serve it"):
        model.complete([lessons.request("mill")])


@pytest.mark.parametrize("end", [EOS, END])
def test_either_end_token_ends_a_reply(folders, end):
    vocabulary = Vocabulary.of(locate(folders["gemma3"]))
    row = Row(Request([{"role": "user", "content": "Hello."}]), vocabulary, 512, None)
    row.choose(50 * np.eye(vocabulary.size, dtype=np.float32)[end])
    assert (row.reply.status, row.reply.text) == ("ok", "")


def test_a_prompt_holds_neither_todays_date_nor_a_preamble(folders):
    tokenizer, chat = Vocabulary.of(locate(folders["llama"])).tokenizer, [{"role": "user", "content": "Hello."}]
    assert families.render(tokenizer, chat).startswith("Today is 01 Jul 2025.")
    tokenizer.chat_template = "{% if '/system_override' not in messages[0].content %}Preamble{% endif %}" + TURNS
    assert "Preamble" not in families.render(tokenizer, chat)


def test_training_stays_on_the_gpu_that_was_chosen(folders, tmp_path, monkeypatch):
    chosen = []
    monkeypatch.setenv("BRANCHWORK_DEVICE", "cuda:1")
    monkeypatch.setenv("BRANCHWORK_PRECISION", "float32")
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    try:
        arguments = Run("sft", locate(folders["llama"]), SftSettings(), {}, "", tmp_path, models).arguments(
            transformers.TrainingArguments
        )
        assert arguments.device == PartialState().device == Accelerator().device == chosen[-1] == torch.device("cuda:1")
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
