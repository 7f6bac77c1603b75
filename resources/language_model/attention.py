"""Attention over rows of different lengths packed into one forward pass, each with a cache of its own.

Nothing is padded, so one pass can mix a row that decodes one token with another that takes in a prompt or a run of
forced tokens, and a row can join or leave at any pass.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from resources.errors import BranchworkError

NAME = "branchwork_packed"
GROWTH = 128


class RowCache:
    """The keys and values of `tokens`, as one tensor of shape (2, 1, heads, capacity, width) for each layer."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.layers: dict[int, torch.Tensor] = {}

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self.layers.values())

    def fork(self, length: int) -> "RowCache":
        """A copy of the first `length` tokens."""
        copy = RowCache()
        copy.tokens = self.tokens[:length]
        copy.layers = {index: _grown(layer, length, length) for index, layer in self.layers.items()}
        return copy

    def extend(self, index: int, pair: torch.Tensor) -> torch.Tensor:
        start = len(self.tokens)
        end = start + pair.shape[3]
        layer = self.layers.get(index)
        if layer is None or layer.shape[3] < end:
            layer = self.layers[index] = _grown(pair if layer is None else layer, start, end)
        layer[:, :, :, start:end] = pair
        return layer[:, :, :, :end]


def _grown(layer: torch.Tensor, keep: int, needed: int) -> torch.Tensor:
    grown = layer.new_empty((*layer.shape[:3], needed + max(GROWTH, needed // 8), layer.shape[4]))
    grown[:, :, :, :keep] = layer[:, :, :, :keep]
    return grown


class Packing:
    """The rows of one forward pass: each cache, and how many new tokens it takes."""

    def __init__(self, rows: Sequence[tuple[RowCache, int]], cache_dtype: torch.dtype) -> None:
        self.rows, self.cache_dtype = rows, cache_dtype
        self._masks: dict[tuple[int, int, int | None], torch.Tensor] = {}

    def mask(self, past: int, count: int, window: int | None, device: torch.device) -> torch.Tensor | None:
        if count == 1 and (window is None or past < window):
            return None
        if (past, count, window) not in self._masks:
            distance = torch.arange(past, past + count, device=device)[:, None] - torch.arange(
                past + count, device=device
            )
            self._masks[past, count, window] = (distance >= 0) & (distance < (window or past + count))
        return self._masks[past, count, window]


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    if options.get("softcap") or options.get("s_aux") is not None:
        raise BranchworkError("This model's attention cannot run in process; serve it and set BRANCHWORK_MODEL_URL.")
    packing: Packing = options["packing"]
    counts = [count for _, count in packing.rows]
    pairs = torch.stack((key, value)).to(packing.cache_dtype).split(counts, dim=3)
    queries = query.to(packing.cache_dtype).split(counts, dim=2)
    outputs = []
    for (cache, count), row_query, pair in zip(packing.rows, queries, pairs, strict=True):
        keys, values = cache.extend(module.layer_idx, pair)
        mask = packing.mask(len(cache.tokens), count, options.get("sliding_window"), query.device)
        outputs.append(
            scaled_dot_product_attention(row_query, keys, values, mask, scale=options.get("scaling"), enable_gqa=True)
        )
    return torch.cat(outputs, dim=2).transpose(1, 2).to(query.dtype), None


AttentionInterface.register(NAME, _attend)


@contextmanager
def packed_attention(model: Any) -> Iterator[None]:
    """Switch a transformers model to packed attention for the length of the block."""
    if set(getattr(model.config, "layer_types", None) or ()) - {"full_attention", "sliding_attention"}:
        raise BranchworkError("This model's layers cannot run in process; serve it and set BRANCHWORK_MODEL_URL.")
    before, model.config._attn_implementation = model.config._attn_implementation, NAME
    try:
        yield
    finally:
        model.config._attn_implementation = before
