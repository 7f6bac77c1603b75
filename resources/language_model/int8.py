"""Eight-bit matrix products for x86 CPUs, where decoding is bound by the bytes of the weights."""

import platform
from functools import cache
from typing import Any

import torch

BLOCK = 64


def available() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()


@cache
def _hadamard() -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / BLOCK**0.5


def _rotate(values: torch.Tensor) -> torch.Tensor:
    return (values.reshape(-1, BLOCK) @ _hadamard()).reshape(values.shape)


class Int8Linear(torch.nn.Module):
    """A linear layer with a scale for each output channel and for each token.

    A few activations in a language model are far larger than the rest and would use up the eight bits. Rotating
    inputs and weights by the same orthogonal matrix spreads them out and leaves the product unchanged.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.in_features, self.out_features = linear.in_features, linear.out_features
        # Without VNNI, oneDNN adds pairs of products in 16 bits, which full-range weights would overflow.
        largest = 127 if torch.cpu._is_vnni_supported() else 63
        weight = _rotate(linear.weight.detach().float())
        self.scales = weight.abs().amax(dim=1).clamp_min(1e-12) / largest
        self.zeros = torch.zeros(self.out_features, dtype=torch.long)
        quantised = weight.div_(self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(quantised, [32, self.in_features])
        self.offset = None if linear.bias is None else linear.bias.detach().float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rotated = _rotate(inputs.reshape(-1, self.in_features))
        scale = rotated.abs().amax(dim=1, keepdim=True).clamp_min_(1e-12).div_(127)
        quantised = rotated.div_(scale).add_(128.5).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            quantised, 1.0, 128, self.packed, self.scales, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(scale)
        if self.offset is not None:
            outputs += self.offset
        return outputs.reshape(*inputs.shape[:-1], self.out_features)


def quantise(model: Any) -> Any:
    """Replace the model's linear layers in place, and keep the rest in 32 bits."""
    for name in [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]:
        if model.get_submodule(name).in_features % BLOCK == 0:
            model.set_submodule(name, Int8Linear(model.get_submodule(name)))
    return model.float()
