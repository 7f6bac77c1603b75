"""Merging a checkpoint into one folder of plain weights, which transformers and vLLM load and Ollama imports."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import explaining_full_disk
from branchwork_resources.models.language.adapters import Weights, read_lora
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import Pretrained, folder_digest, locate
from branchwork_resources.training import serving_files
from branchwork_resources.training.checkpoint import RECORD, Checkpoint, served_name

_INDEX = "model.safetensors.index.json"
_GRANITE_FACTORS = ("embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling")


def merge(model: str, revision: str | None, adapter: str | None, target: Path) -> Path:
    """Write `model`, with `adapter` added to its weights, into a new folder. One shard is in memory at a time."""
    target = target.expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BranchworkError(f"{target} already exists; give a new or empty folder.")
    base = locate(model, revision)
    lora = read_lora(adapter, base) if adapter else {}
    source = Path(adapter or base.folder)
    trained = Checkpoint.read(source) if (source / RECORD).is_file() else None
    target.parent.mkdir(parents=True, exist_ok=True)
    with explaining_full_disk(target), tempfile.TemporaryDirectory(dir=target.parent, prefix=".merging-") as scratch:
        (folder := Path(scratch, "model")).mkdir()
        for path in base.folder.iterdir():
            if path.suffix in (".json", ".txt", ".model", ".jinja") and path.name not in (_INDEX, RECORD):
                shutil.copyfile(path, folder / path.name)
        config = json.loads((folder / "config.json").read_bytes())
        _write_weights(base, lora, config, folder)
        (folder / "config.json").write_text(json.dumps(_portable(config), indent=2), encoding="utf-8")
        if trained:
            trained.model_copy(update={"digest": folder_digest(folder), "whole_model": True}).write(folder)
        name, data = (trained.base_model, trained.data) if trained else (base.name, {})
        serving_files.write(folder, Vocabulary.of(base), name, target.name, served_name(target.name, data))
        folder.replace(target)
    return target


def _write_weights(base: Pretrained, lora: Weights, config: dict[str, Any], folder: Path) -> None:
    """Add the adapter to each of the base model's weight files, and write the results into a folder."""
    places: dict[str, str] = {}
    left, size = dict(lora), 0
    chance = torch.Generator().manual_seed(0)
    for path in sorted(base.folder.glob("*.safetensors")):
        merged = {}
        with safe_open(path, "pt") as shard:
            for stored in shard.offset_keys():
                weight = shard.get_tensor(stored)
                low_rank = left.pop(_module_name(stored), None)
                if low_rank and (len(low_rank[1]), low_rank[0].shape[1]) != weight.shape:
                    raise BranchworkError(f"The adapter does not fit {base.name} at {stored}; use its own base model.")
                exact = torch.addmm(weight.float(), low_rank[1], low_rank[0]) if low_rank else weight
                for name, factor in _llama_factors(stored, config):
                    changed = low_rank or factor != 1
                    merged[name] = _rounded(exact.float() * factor, weight.dtype, chance) if changed else weight.clone()
        save_file(merged, folder / path.name, metadata={"format": "pt"})
        places |= dict.fromkeys(merged, path.name)
        size += sum(tensor.nbytes for tensor in merged.values())
    if left:
        raise BranchworkError(f"The adapter does not fit {base.name} at {min(left)}; use its own base model.")
    if len(set(places.values())) > 1:
        (folder / _INDEX).write_text(json.dumps({"metadata": {"total_size": size}, "weight_map": places}, indent=2))


def _module_name(stored: str) -> str:
    """Return a stored weight's layer as a loaded model names it, which differs for models that also read images."""
    return stored.removesuffix(".weight").replace("language_model.model.", "model.language_model.")


def _llama_factors(name: str, config: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """Yield the tensors that a stored one becomes, each with the factor that it is multiplied by.

    Ollama cannot import Granite, which is Llama with four constant factors. With those in its weights, it is Llama.
    """
    if config.get("model_type") != "granite":
        yield name, 1
        return
    width = config["hidden_size"] / config["num_attention_heads"]
    factors = {
        "embed_tokens": config["embedding_multiplier"],
        "q_proj": config["attention_multiplier"] * width**0.5,
        "o_proj": config["residual_multiplier"],
        "down_proj": config["residual_multiplier"],
        "lm_head": 1 / config["logits_scaling"],
    }
    yield name, factors.get(layer := name.split(".")[-2], 1)
    if layer == "embed_tokens" and config.get("tie_word_embeddings"):
        yield "lm_head.weight", factors["lm_head"]


def _portable(config: dict[str, Any]) -> dict[str, Any]:
    """Return the merged model's config, with the rotary settings also where Ollama reads them."""
    if "rope_theta" in (rope := config.get("rope_parameters") or {}):
        scaled = rope.get("rope_type", "default") != "default"
        config = config | {"rope_theta": rope["rope_theta"]} | ({"rope_scaling": rope} if scaled else {})
    if config.get("model_type") != "granite":
        return config
    llama = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "tie_word_embeddings": False}
    return {key: value for key, value in config.items() if key not in _GRANITE_FACTORS} | llama


def _rounded(exact: torch.Tensor, dtype: torch.dtype, chance: torch.Generator) -> torch.Tensor:
    """Round to bfloat16 up or down at random, since rounding to the nearest value would undo every small update."""
    if dtype != torch.bfloat16:
        return exact.to(dtype)
    bits = torch.randint(2**16, exact.shape, dtype=torch.int32, generator=chance).add_(exact.view(torch.int32))
    return bits.bitwise_and_(-(2**16)).view(torch.float32).to(dtype)
