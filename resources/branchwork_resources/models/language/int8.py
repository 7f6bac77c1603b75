"""Eight-bit matrix products for x86 CPUs, which do several of them in the time of one in floating point."""

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from typing import Any

import torch

BLOCK = 64
CHUNK_ROWS = 128
"""Weights are converted this many rows at a time, so that no 32-bit copy of a layer is ever made."""
SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
"""Layers that are given one tensor in turn."""


def available() -> bool:
    return torch.backends.quantized.engine in ("x86", "fbgemm")


@cache
def _hadamard() -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / BLOCK**0.5


def _rotate(values: torch.Tensor) -> torch.Tensor:
    return (values.reshape(-1, BLOCK) @ _hadamard()).reshape(values.shape)


def _peaks(values: torch.Tensor) -> torch.Tensor:
    return values.abs().amax(dim=-1, keepdim=True).clamp_min_(1e-12)


def _levelled(inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Each token's values, rotated and scaled to within 1, and its scale."""
    rotated = _rotate(inputs)
    peaks = _peaks(rotated)
    return rotated.div_(peaks), peaks


class Int8Linear(torch.nn.Module):
    """A linear layer with a scale for each output channel and for each token.

    A few activations in a language model are far larger than the rest and would use up the eight bits. Rotating
    inputs and weights by the same orthogonal matrix spreads them out and leaves the product unchanged.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        # Without VNNI, pairs of products are added in 16 bits, which full-range weights would overflow.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        levels, scales = torch.empty(linear.weight.shape, dtype=torch.int8), torch.empty(self.out_features, 1)
        for start in range(0, self.out_features, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            weight = _rotate(linear.weight.detach()[rows].float())
            scales[rows] = _peaks(weight) / largest
            levels[rows] = weight.div_(scales[rows]).round_()
        zeros = torch.zeros(self.out_features, dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(levels, scales[:, 0].double(), zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(quantised, None)
        self.offset = None if linear.bias is None else linear.bias.detach().float()
        self.level: Callable[[torch.Tensor], tuple[torch.Tensor, torch.Tensor]] = _levelled

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levelled, peaks = self.level(inputs)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        outputs = multiply(levelled, 1 / 127, 128, self.packed).mul_(peaks)
        return outputs if self.offset is None else outputs.add_(self.offset)


class _Shared(threading.local):
    """Levels a tensor once for all of `count` layers."""

    def __init__(self, count: int) -> None:
        self._count, self._left = count, 0
        self._kept: tuple[torch.Tensor, ...] = ()

    def __call__(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        if not self._left or self._kept[0] is not inputs:
            self._kept, self._left = (inputs, *_levelled(inputs)), self._count
        _, levelled, peaks = self._kept
        self._left -= 1
        self._kept = self._kept if self._left else ()
        return levelled, peaks


def quantise(model: Any) -> Any:
    """Replace the model's linear layers in place, and keep the rest in 32 bits."""
    linear = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    names = [name for name in linear if model.get_submodule(name).in_features % BLOCK == 0]
    with warnings.catch_warnings(), ThreadPoolExecutor(torch.get_num_threads()) as pool:
        warnings.filterwarnings("ignore", message=".*quantized tensor creation functions")
        list(pool.map(lambda name: model.set_submodule(name, Int8Linear(model.get_submodule(name))), names))
    for module, group in product(model.modules(), SAME_INPUT):
        layers = [layer for name in group if isinstance(layer := getattr(module, name, None), Int8Linear)]
        shared = _Shared(len(layers))
        for layer in layers:
            layer.level = shared
    return model.float()
