"""Loading the model to be trained, and writing what it learnt as one plain LoRA adapter."""

import math
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.distributed.tensor import DTensor

from branchwork_resources.models.language import families
from branchwork_resources.models.pretrained import Pretrained
from branchwork_resources.settings import Settings
from branchwork_resources.training import processes

Tensors = dict[str, torch.Tensor]
ADAPTER_FILE = "adapter_model.safetensors"


def load_model(base: Pretrained, settings: Settings, *, frozen: bool) -> Any:
    """Load the model to train. Weights that will be updated are in 32 bits, since 16 would round updates away."""
    dtype = torch.bfloat16 if frozen and processes.use_bfloat16(settings) else torch.float32
    return families.load_weights(base, dtype)


def with_lora(model: Any, rank: int, seed: int) -> Any:
    """Add a new adapter to each linear layer that text goes through. Its scale is 1, so adapters join as they are."""
    text = set(model.get_decoder().modules())
    others = [name for name, part in model.named_modules() if isinstance(part, torch.nn.Linear) and part not in text]
    torch.manual_seed(seed)
    model = get_peft_model(model, _config(rank, target_modules="all-linear", exclude_modules=others))
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            # PEFT would widen each input to 32 bits, only for autocast to narrow it again.
            layer.cast_input_dtype_enabled = False
    return model


def lora_tensors(model: Any) -> Tensors:
    """Return the tensors of the adapter being trained. Every process must call this, since each may hold a shard."""
    return {
        name.replace(".default.", "."): (tensor.full_tensor() if isinstance(tensor, DTensor) else tensor).detach().cpu()
        for name, tensor in model.named_parameters()
        if ".lora_" in name
    }


def write_adapter(folder: Path, tensors: Tensors, base: Pretrained, on_top_of: str | None = None) -> None:
    """Save LoRA tensors as a PEFT adapter.

    With `on_top_of`, that earlier adapter is joined to them along the rank, which gives exactly the sum of their
    effects.
    """
    if on_top_of:
        earlier = load_file(Path(on_top_of, ADAPTER_FILE))
        tensors = {
            name: torch.cat([earlier[name], tensor], dim=0 if ".lora_A." in name else 1)
            for name, tensor in tensors.items()
        }
    _config(
        next(len(tensor) for name, tensor in tensors.items() if ".lora_A." in name),
        target_modules=sorted({name.split(".")[-3] for name in tensors}),
        exclude_modules="(?!.*language_model).*" if any(".language_model." in name for name in tensors) else None,
        base_model_name_or_path=base.name,
        revision=None if Path(base.name).expanduser().is_dir() else base.revision,
        inference_mode=True,
    ).save_pretrained(folder)
    save_file(tensors, folder / ADAPTER_FILE, metadata={"format": "pt"})


def lora_change(tensors: Tensors) -> float:
    """Return how far training moved a new adapter: the L2 norm of its B matrices, which start at zero."""
    return math.hypot(*(float(tensor.norm()) for name, tensor in tensors.items() if ".lora_B." in name))


def model_change(trained: Path, base: Path) -> float:
    """Return the L2 distance between the weights of two saved models, reading one tensor at a time."""
    after, before = _files_by_tensor(trained), _files_by_tensor(base)
    return math.hypot(
        *(
            float((after[name].get_tensor(name).float() - before[name].get_tensor(name).float()).norm())
            for name in after.keys() & before.keys()
        )
    )


def _files_by_tensor(folder: Path) -> dict[str, Any]:
    """Return the open safetensors file that holds each of a model's tensors, by the tensor's name."""
    files = [safe_open(path, "pt") for path in folder.glob("*.safetensors")]
    return {name: file for file in files for name in file.offset_keys()}


def _config(rank: int, **options: Any) -> LoraConfig:
    """Return PEFT's configuration for a LoRA adapter of this rank, with a scale of 1."""
    return LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=rank, **options)
