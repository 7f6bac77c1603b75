"""Eight-bit linear layers, which halve a model's memory and make it several times faster on an x86 CPU."""

import os
import platform
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from typing import Any

import torch

BLOCK = 64
"""Inputs and weights are rotated in blocks of this many values."""
CHUNK_ROWS = 32
"""Weights are converted this many rows at a time, so that no 32-bit copy of a layer is ever made."""
SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
"""Layers that are given one tensor in turn."""
FEW_TOKENS = 8
"""For more tokens than this, it is faster to convert a layer's weights back than to multiply them as they are."""
Quantised = tuple[torch.Tensor, torch.Tensor]
Reread = Callable[[Sequence[str]], torch.Tensor | None]

# oneDNN keeps a kernel of about 0.6 MB for each layer shape and number of tokens, and by default 1,024 of them.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")


def available() -> bool:
    """Return whether this CPU can multiply eight-bit matrices, which `Int8Linear` needs."""
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()


@cache
def _hadamard() -> torch.Tensor:
    """Return the orthonormal Hadamard matrix by which values are rotated."""
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / BLOCK**0.5


def _rotate(values: torch.Tensor) -> torch.Tensor:
    """Rotate each block of values, which spreads out outliers so that rounding to eight bits loses less."""
    return (values.reshape(-1, BLOCK) @ _hadamard()).reshape(values.shape)


def _scales(values: torch.Tensor, largest: int) -> torch.Tensor:
    """Return the scale for each row that maps its greatest magnitude to `largest`."""
    return values.abs().amax(dim=-1, keepdim=True).clamp_min_(1e-12).div_(largest)


def _quantise_inputs(inputs: torch.Tensor) -> Quantised:
    """Return each token's values, rotated and rounded to unsigned bytes whose zero is 128, and its scale."""
    rotated = _rotate(inputs)
    scales = _scales(rotated, 127)
    return rotated.div_(scales).add_(128.5).to(torch.uint8), scales


def _quantise_weights(weight: torch.Tensor, largest: int, *, rotate: bool) -> Quantised:
    """Return a weight matrix as whole numbers up to `largest`, and a scale for each row."""
    levels, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
    for start in range(0, len(weight), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        chunk = _rotate(weight[rows].float()) if rotate else weight[rows].to(torch.float32, copy=True)
        scales[rows] = _scales(chunk, largest)
        levels[rows] = chunk.div_(scales[rows]).round_()
    return levels, scales[:, 0]


class Int8Linear(torch.nn.Module):
    """A linear layer for x86 CPUs that rounds both weights and inputs, with a scale for each channel and token.

    A few activations in a language model are far larger than the rest and would use up the eight bits. Rotating
    inputs and weights by the same orthogonal matrix spreads them out and leaves the product unchanged.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        # Without VNNI, pairs of products are added in 16 bits, which full-range weights would overflow.
        levels, self._scales = _quantise_weights(weight, 127 if torch.cpu._is_vnni_supported() else 63, rotate=True)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(self.out_features, dtype=torch.long)
        self._bias = None if bias is None else bias.float()
        self.quantise_inputs: Callable[[torch.Tensor], Quantised] = _quantise_inputs

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levels, scales = self.quantise_inputs(inputs)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scales)
        return outputs if self._bias is None else outputs.add_(self._bias)


class Int8Weights(torch.nn.Module):
    """A linear layer for any device that stores its weights in eight bits and computes in floating point."""

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, device: str) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self._levels, self._scales = (tensor.to(device) for tensor in _quantise_weights(weight, 127, rotate=False))
        self._bias = None if bias is None else bias.to(device)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens, scales = inputs.reshape(-1, self.in_features).contiguous(), self._scales.to(inputs.dtype)
        if len(tokens) <= FEW_TOKENS and not tokens.is_cuda:
            outputs = torch._weight_int8pack_mm(tokens, self._levels, scales)
        else:
            outputs = (tokens @ self._levels.to(inputs.dtype).T).mul_(scales)
        return (outputs if self._bias is None else outputs.add_(self._bias)).view(*inputs.shape[:-1], -1)


class _SharedInputs(threading.local):
    """Quantises an input once, and reuses the result for the `count` layers that are given the same tensor."""

    def __init__(self, count: int) -> None:
        self._count, self._left = count, 0
        self._kept: tuple[torch.Tensor, ...] = ()

    def __call__(self, inputs: torch.Tensor) -> Quantised:
        """Return an input's eight-bit values and scales, reusing them if it is the same tensor as last time."""
        if not self._left or self._kept[0] is not inputs:
            self._kept, self._left = (inputs, *_quantise_inputs(inputs)), self._count
        _, levels, scales = self._kept
        self._left -= 1
        self._kept = self._kept if self._left else ()
        return levels, scales


def quantise(model: Any, device: str = "cpu", reread: Reread = lambda names: None) -> Any:
    """Replace a model's linear layers with eight-bit ones, and move it from the CPU to `device`.

    transformers maps a model's files into memory, where each weight that is read stays until the whole file is let
    go. `reread` is given a weight's names, and may return a copy that is freed once its layer has been converted.
    """
    names = defaultdict(list)
    for name, parameter in model.named_parameters(remove_duplicate=False):
        names[id(parameter)].append(name)

    def convert(name: str) -> None:
        """Replace the named linear layer with an eight-bit one."""
        linear = model.get_submodule(name)
        weight, bias = reread(names[id(linear.weight)]), None if linear.bias is None else linear.bias.detach()
        if weight is None or weight.shape != linear.weight.shape:
            weight = linear.weight.detach()
        fast = device == "cpu" and available()
        model.set_submodule(name, Int8Linear(weight, bias) if fast else Int8Weights(weight, bias, device))

    linear = {name: part.in_features for name, part in model.named_modules() if isinstance(part, torch.nn.Linear)}
    with ThreadPoolExecutor(min(torch.get_num_threads(), 8)) as pool:
        list(pool.map(convert, [name for name, width in linear.items() if width % BLOCK == 0]))
    for module, group in product(model.modules(), SAME_INPUT):
        layers = [layer for name in group if isinstance(layer := getattr(module, name, None), Int8Linear)]
        shared = _SharedInputs(len(layers))
        for layer in layers:
            layer.quantise_inputs = shared
    return _to_float_except_embeddings(model) if device == "cpu" else model.to(device, torch.bfloat16)


def _to_float_except_embeddings(model: Any) -> Any:
    """Convert a model to 32 bits. Embeddings stay in their file, from which only the rows in use are ever read."""
    tables = {part: part.weight.detach() for part in model.modules() if isinstance(part, torch.nn.Embedding)}
    for embedding in tables:
        del embedding.weight
    model.float()
    for embedding, table in tables.items():
        embedding.register_buffer("weight", table)
        embedding.register_forward_hook(lambda _module, _inputs, rows: rows.float())
    return model
