"""A merged folder gives the probabilities of its base model with the adapter."""

import pytest
import torch
import transformers
from peft import PeftModel

from branchwork_resources.models.judge_choice import choose_judge
from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from branchwork_resources.training import Checkpoint, merging, weights
from tests.conftest import SMALL_MODEL

SIZES = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"num_key_value_heads": 2, "vocab_size": 512, "initializer_range": 0.2, "tie_word_embeddings": True}
FACTORS = {"embedding_multiplier": 12, "residual_multiplier": 0.22, "attention_multiplier": 0.1, "logits_scaling": 4}


def trained(config, folder, **data):
    """A random model in several shards, and the folder of a checkpoint that has a random adapter for it."""
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    model.save_pretrained(folder / "base", max_shard_size="150KB")
    transformers.AutoTokenizer.from_pretrained(locate(SMALL_MODEL).folder).save_pretrained(folder / "base")
    tensors = weights.lora_tensors(weights.with_lora(model, 2, 0))
    base, adapter = locate(str(folder / "base")), folder / "adapter"
    weights.write_adapter(adapter, {name: torch.randn_like(tensor) / 5 for name, tensor in tensors.items()}, base)
    empty = {"parent": None, "data": data, "settings": {}, "versions": {}, "metrics": {}, "history": []}
    origin = {"base_model": base.name, "base_revision": base.revision, "digest": merging.folder_digest(adapter)}
    Checkpoint(folder=adapter, stage="sft", whole_model=False, **origin, **empty).write(adapter)
    return base, adapter


@pytest.mark.parametrize("kind", ["llama", "granite"])
def test_the_merged_model_is_a_llama_that_computes_what_the_adapter_did(cli, tmp_path, kind):
    config = transformers.AutoConfig.for_model(kind, **SIZES | (FACTORS if kind == "granite" else {}))
    (base, adapter), merged = trained(config, tmp_path, strong_prompts=kind == "granite"), tmp_path / "my writer"
    assert cli("merge", adapter, merged, "--json").lines[0]["path"] == str(merged)

    tokens, load = torch.arange(40)[None], transformers.AutoModelForCausalLM.from_pretrained
    untrained, whole = load(base.folder)(tokens).logits, load(merged)
    expected = PeftModel.from_pretrained(load(base.folder), adapter)(tokens).logits
    assert type(whole).__name__ == "LlamaForCausalLM" and not torch.allclose(untrained, expected, atol=0.1)
    assert torch.allclose(whole(tokens).logits, expected, atol=1e-3)

    name = {"llama": "branchwork-my-writer", "granite": "branchwork-my-writer.strong"}[kind]
    card = (merged / "README.md").read_text()
    assert f"ollama create {name} -f './my writer/Modelfile'" in card and '\nbranchwork write "' in card
    assert Checkpoint.read(merged).verified().whole_model
    served = Settings(model_url="http://127.0.0.1:1/v1", judge_url=None, judge_model=None)
    assert choose_judge(served, str(merged))[1] == base.name
    assert "already exists" in cli("merge", adapter, merged, ok=False).output
    assert sorted(path.name for path in tmp_path.iterdir() if path.name != "home") == ["adapter", "base", "my writer"]


def test_an_update_too_small_for_bfloat16_survives_on_average():
    exact = torch.tensor([1.001, -1.001]).repeat(50_000, 1)
    rounded = merging._rounded(exact, torch.bfloat16, torch.Generator().manual_seed(0))
    assert exact.bfloat16().double().mean(0).tolist() == [1, -1]
    assert rounded.double().mean(0).tolist() == pytest.approx([1.001, -1.001], abs=1e-4)
