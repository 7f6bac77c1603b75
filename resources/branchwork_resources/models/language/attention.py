"""Computing attention for requests (rows) of different lengths in one forward pass, from a shared key-value cache.

Nothing is padded, so one pass can mix a row that decodes one token with another that takes in a prompt or a run of
forced tokens, and a row can join or leave at any pass.
"""

import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.blocks import BLOCK, Chain
from branchwork_resources.models.language.families import require_attention

NAME = "branchwork_packed"
LONG_RUN = 8
"""More new tokens than this in one row are worth gathering its blocks for a fused kernel."""
GROUP_PAIRS = {"cpu": 192}
"""On a CPU, tokens attend in groups of about this many token and block pairs, whose scores stay in its cache."""


class Store:
    """The cache's tensors of keys and values, for every layer and block.

    Keys have the shape (block, head, width, token), and values (block, head, token, width).
    """

    def __init__(self, capacity: int, dtype: torch.dtype) -> None:
        self.capacity, self.dtype = capacity, dtype
        self._layers: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def layer(self, index: int, key: torch.Tensor, value: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a layer's cached keys and values, allocating them at first use to suit `key` and `value`."""
        if index not in self._layers:
            shapes = (key.shape[1], key.shape[2], BLOCK), (value.shape[1], BLOCK, value.shape[2])
            self._layers[index] = self._zeros(shapes[0], key.device), self._zeros(shapes[1], key.device)
        return self._layers[index]

    def copy(self, source: int, target: int) -> None:
        """Copy the keys and values of one block to another, in every layer."""
        for tensor in (tensor for layer in self._layers.values() for tensor in layer if source != target):
            tensor[target] = tensor[source]

    def _zeros(self, block: tuple[int, ...], device: torch.device) -> torch.Tensor:
        """Allocate zeroed cache blocks. On a CPU they take up memory only once they are written."""
        shape = self.capacity, *block
        if device.type != "cpu":
            return torch.zeros(shape, dtype=self.dtype, device=device)
        # Mapped pages take no memory until they are written to. An allocator may clear all of its own at once.
        pages = mmap.mmap(-1, math.prod(shape) * self.dtype.itemsize, access=mmap.ACCESS_COPY)
        return torch.frombuffer(pages, dtype=self.dtype).view(shape)


class _RunAttention:
    """Computes attention for many new tokens of one row, with torch's fused kernel."""

    def __init__(self, tokens: range, chain: Chain, device: torch.device) -> None:
        self.tokens = torch.tensor(tokens, device=device)
        self._blocks = torch.tensor([block.index for block in chain.blocks], device=device)
        positions = torch.arange(BLOCK * len(chain.blocks), device=device)
        self._mask = _masks(positions[chain.length : chain.length + len(tokens), None] - positions)

    def attend(self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, window: int | None) -> torch.Tensor:
        """Compute attention for a long run of one row's tokens, over that row's cached keys and values."""
        key = keys[self._blocks].permute(1, 0, 3, 2).flatten(1, 2).to(query.dtype).contiguous()
        value = values[self._blocks].transpose(0, 1).flatten(1, 2).to(query.dtype)
        mask = self._mask(window).to(query.dtype)
        query = query.transpose(0, 1)
        output = scaled_dot_product_attention(query[None], key[None], value[None], mask, scale=1, enable_gqa=True)
        return output[0].transpose(0, 1)


class _GroupAttention:
    """Computes attention for single tokens of any rows, by pairing each token with every block that it can see.

    A vector times a matrix is a weighted sum of the matrix's rows, which `embedding_bag` computes for all pairs in
    one call, straight from the blocks. A token's result does not depend on which others are in its group.
    """

    def __init__(self, members: Sequence[tuple[int, int, Chain]], device: torch.device) -> None:
        self.tokens = torch.tensor([token for token, _, _ in members], device=device)
        pairs = sorted(
            (place, block.index, member, position - BLOCK * place)
            for member, (_, position, chain) in enumerate(members)
            for place, block in enumerate(chain.blocks[: position // BLOCK + 1])
        )
        _, self._blocks, self._owners, distances = torch.tensor(pairs, device=device).T.contiguous()
        self._mask = _masks(distances[:, None, None] - torch.arange(BLOCK, device=device))
        self._indices: dict[tuple[int, ...], torch.Tensor] = {}

    def attend(self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, window: int | None) -> torch.Tensor:
        """Compute attention for tokens from many rows at once, each over its own row's cached blocks."""
        owners = self._owners
        scores = self._product(query.to(keys.dtype).index_select(0, owners), keys).add_(self._mask(window))
        peaks = scores.amax(dim=2)
        top = peaks.new_full(query.shape[:2], -math.inf).scatter_reduce_(
            0, owners[:, None].expand_as(peaks), peaks, "amax"
        )
        weights = scores.sub_(top[owners, :, None]).clamp_min_(-60).exp_()
        totals = torch.zeros_like(top).index_add_(0, owners, weights.sum(dim=2))
        parts = self._product(weights.to(values.dtype), values)
        output = parts.new_zeros((len(query), *parts.shape[1:])).index_add_(0, owners, parts)
        return output.div_(totals[:, :, None]).to(query.dtype)

    def _product(self, vectors: torch.Tensor, matrices: torch.Tensor) -> torch.Tensor:
        """Multiply each pair's vector for each head by that head's matrix in the pair's block."""
        (pairs, heads, height), stored_heads = vectors.shape, matrices.shape[1]
        if (shape := (heads, stored_heads, height)) not in self._indices:
            head = torch.arange(heads, device=vectors.device) // (heads // stored_heads)
            first = ((self._blocks[:, None] * stored_heads + head) * height).int()
            self._indices[shape] = first.view(-1, 1) + torch.arange(height, device=vectors.device, dtype=torch.int32)
        sums = embedding_bag(
            self._indices[shape], matrices.flatten(0, 2), mode="sum", per_sample_weights=vectors.flatten(0, 1)
        )
        return sums.view(pairs, heads, -1).float()


def _masks(distances: torch.Tensor) -> Callable[[int | None], torch.Tensor]:
    """Return a function from a sliding window, or None, to the causal mask to add to the attention scores."""
    return cache(lambda window: torch.where((distances >= 0) & (distances < (window or math.inf)), 0.0, -math.inf))


class Packing:
    """Says where each new token of a forward pass is cached, and which tokens have their attention computed together.

    `rows` gives each row's chain of blocks and its number of new tokens.

    With `exact`, every token goes the same way through attention however the rows are batched and cached.
    """

    def __init__(self, rows: Sequence[tuple[Chain, int]], store: Store, device: torch.device, *, exact: bool) -> None:
        self.store = store
        self.parts: list[_RunAttention | _GroupAttention] = []
        places: list[tuple[int, int]] = []
        members: list[tuple[int, int, Chain]] = []
        pairs = 0
        for chain, count in rows:
            long = count > LONG_RUN and not exact
            if long:
                self.parts.append(_RunAttention(range(len(places), len(places) + count), chain, device))
            for position in range(chain.length, chain.length + count):
                if not long:
                    members.append((len(places), position, chain))
                    pairs += position // BLOCK + 1
                places.append((chain.blocks[position // BLOCK].index, position % BLOCK))
                if pairs >= GROUP_PAIRS.get(device.type, math.inf):
                    self.parts.append(_GroupAttention(members, device))
                    members, pairs = [], 0
        if members:
            self.parts.append(_GroupAttention(members, device))
        self.blocks, self.offsets = torch.tensor(places, device=device).T


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, _mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """Cache the new keys and values, and return the attention's output. transformers calls this for each layer."""
    if options.get("softcap") or options.get("s_aux") is not None:
        raise BranchworkError("This model's attention cannot run in process; serve it and set BRANCHWORK_MODEL_URL.")
    packing: Packing = options["packing"]
    query, key, value = (tensor[0].transpose(0, 1) for tensor in (query, key, value))
    query = query * (options.get("scaling") or query.shape[2] ** -0.5)
    keys, values = packing.store.layer(module.layer_idx, key, value)
    keys[packing.blocks, :, :, packing.offsets] = key.to(keys.dtype)
    values[packing.blocks, :, packing.offsets] = value.to(values.dtype)
    output = query.new_empty((*query.shape[:2], value.shape[2]))
    for part in packing.parts:
        output[part.tokens] = part.attend(query[part.tokens], keys, values, options.get("sliding_window"))
    return output[None], None


AttentionInterface.register(NAME, _attend)


@contextmanager
def packed_attention(model: Any) -> Iterator[None]:
    """Switch a transformers model to packed attention for the length of the block."""
    config = model.config.get_text_config()
    require_attention(config)
    before, config._attn_implementation = config._attn_implementation, NAME
    try:
        yield
    finally:
        config._attn_implementation = before
