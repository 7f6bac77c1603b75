"""LoRA adapters switched for each forward pass, over base weights that never change."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import torch
from cachetools import LRUCache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch.nn.functional import embedding_bag

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.language.int8 import Int8Linear
from branchwork_resources.models.pretrained import Pretrained

_KEY = re.compile(r"base_model\.model\.(.+)\.lora_A\.weight")
Weights = dict[str, tuple[torch.Tensor, torch.Tensor]]


class Adapters:
    """Applies one LoRA adapter at a time to a model, through forward hooks.

    PEFT's own wrappers cannot be used, since they need the floating-point weights that int8 drops.

    The hooks do not refer back to this object or the model, so the weights are freed as soon as both are dropped.
    """

    def __init__(self, model: Any, base: Pretrained) -> None:
        self._model, self._base = model, base
        self._active: Weights = {}
        self._hooked: set[str] = set()
        self._loaded: LRUCache[str, Weights] = LRUCache(8)

    def activate(self, adapter: str | None) -> None:
        """Apply this adapter, or none, to the forward passes that follow."""
        self._active.clear()
        self._active.update(self.load(adapter) if adapter else {})
        for name in self._active.keys() - self._hooked:
            self._model.get_submodule(name).register_forward_hook(partial(_add_lora, self._active, name))
            self._hooked.add(name)

    def load(self, adapter: str) -> Weights:
        """Return an adapter's matrices on the model's device, reading them from its folder if they are not cached."""
        if adapter not in self._loaded:
            self._loaded[adapter] = self._load(adapter)
        return self._loaded[adapter]

    def _load(self, adapter: str) -> Weights:
        """Read an adapter's LoRA matrices onto the model's device, and check that they fit its layers."""
        modules, weights = dict(self._model.named_modules()), {}
        for name, (down, up) in read_lora(adapter, self._base).items():
            module = modules.get(name)
            if (getattr(module, "in_features", 0), getattr(module, "out_features", 0)) != (down.shape[1], up.shape[0]):
                raise BranchworkError(
                    f"The adapter {adapter} does not fit {self._base.name} at {name}; use its own base model."
                )
            place = {"device": self._model.device, "dtype": self._model.dtype}
            weights[name] = down.T.contiguous().to(**place), up.T.contiguous().to(**place)
        return weights


def read_lora(adapter: str, base: Pretrained) -> Weights:
    """Return each adapted layer's matrices `down` and `up`, scaled so that its weight changes by `up @ down`."""
    config = read_adapter_config(adapter, base.name, base.revision)
    try:
        tensors = load_file(Path(adapter, "adapter_model.safetensors"))
    except SafetensorError:
        raise BranchworkError(f"The weights in {adapter} are damaged; copy the adapter again.") from None
    names = [match[1] for key in tensors if (match := _KEY.fullmatch(key))]
    if not names or len(tensors) != 2 * len(names) or config.get("rank_pattern") or config.get("alpha_pattern"):
        raise BranchworkError(f"{adapter} is not a plain LoRA adapter; merge it into its base model with PEFT.")
    scale = config["lora_alpha"] / (config["r"] ** 0.5 if config.get("use_rslora") else config["r"])
    pairs = {name: [tensors[f"base_model.model.{name}.lora_{part}.weight"].float() for part in "AB"] for name in names}
    return {name: (down, up * scale) for name, (down, up) in pairs.items()}


def _add_lora(
    active: Weights, name: str, module: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor
) -> torch.Tensor:
    """Add the active adapter's change to a layer's output. This is the forward hook."""
    if name not in active:
        return output
    down, up = active[name]
    product = _row_by_row if isinstance(module, Int8Linear) else torch.matmul
    return output + product(product(inputs[0], down), up)


def _row_by_row(vectors: torch.Tensor, matrix: torch.Tensor) -> torch.Tensor:
    """Return `vectors @ matrix`, with the same bits for a row whichever others come with it.

    BLAS sums in an order that depends on the number of rows, and an int8 model makes another reply of the difference.
    """
    weights = vectors.reshape(-1, len(matrix))
    rows = torch.arange(len(matrix), dtype=torch.int32).repeat(len(weights), 1)
    return embedding_bag(rows, matrix, mode="sum", per_sample_weights=weights).view(*vectors.shape[:-1], -1)
