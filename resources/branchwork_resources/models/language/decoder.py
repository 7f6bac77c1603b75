"""Generating many replies at once with a transformers model, by continuous batching with a shared prefix cache."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from branchwork_resources.models.language.attention import Packing, Store, packed_attention
from branchwork_resources.models.language.blocks import BLOCK, BlockTree, Chain, shared_length
from branchwork_resources.models.language.interface import Reply, Request
from branchwork_resources.models.language.loading import usable_gpu_bytes
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.sampler import draw_together
from branchwork_resources.models.language.vocabulary import Vocabulary

PASS_TOKENS = 256
"""The most prompt tokens in one forward pass, so that a long prompt holds up neither memory nor the other rows."""
WORTH_SHARING = 4
"""A row waits for another's prompt to be computed if that saves it this many tokens."""
CACHE_BYTES = 3 * 2**29
"""The most that the cache takes of main memory. With the default model, that leaves a run within 12 GB."""


class Decoder:
    """Generates replies to many requests at once, from one thread. Each request is a row of the batch.

    `width` is the most rows at a time. `activate` is told which adapter the next forward pass is for.

    A `quantised` model turns the smallest difference in rounding into a different reply, so it gets the attention
    that gives the same bits however rows are batched.
    """

    def __init__(
        self,
        model: Any,
        vocabulary: Vocabulary,
        *,
        width: int = 32,
        quantised: bool = False,
        cache_blocks: int | None = None,
        activate: Callable[[str | None], None] = lambda adapter: None,
    ) -> None:
        self.model, self.vocabulary, self.width, self.activate = model, vocabulary, width, activate
        self.waiting: deque[Row] = deque()
        self.active: dict[Row, Chain] = {}
        self._quantised, self._dtype = quantised, torch.float16 if quantised else model.dtype
        self._capacity = cache_blocks or _blocks_that_fit(model, self._dtype, width)
        self.forget()

    @property
    def busy(self) -> bool:
        """Whether any request is waiting or being decoded."""
        return bool(self.waiting or self.active)

    def forget(self) -> None:
        """Drop every row and empty the cache."""
        self.waiting.clear()
        self.active.clear()
        self._store = Store(self._capacity, self._dtype)
        self._tree = BlockTree(self._capacity, self._store.copy)

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """Return the replies to these requests, generating them on the calling thread.

        The cache is emptied afterwards, so the weights may change between calls.
        """
        context_length = self.model.config.get_text_config().max_position_embeddings
        rows = [Row(request, self.vocabulary, context_length, None) for request in requests]
        self.waiting.extend(rows)
        while self.busy:
            self.step()
        self.forget()
        return [row.future.result() for row in rows]

    @torch.inference_mode()
    def step(self) -> None:
        """Advance every active row by one forward pass."""
        self._admit()
        taken = self._schedule()
        for adapter in dict.fromkeys(row.request.adapter for row in taken):
            self.activate(adapter)
            self._forward({row: new for row, new in taken.items() if row.request.adapter == adapter})
        for row in [row for row in self.active if row.reply or row.future.done()]:
            self._tree.close(self.active.pop(row))
            settle(row.future, row.reply)

    def _admit(self) -> None:
        """Start as many waiting rows as the width and the cache allow."""
        deferred: list[Row] = []
        while self.waiting and len(self.active) < self.width and len(deferred) < self.width:
            row = self.waiting.popleft()
            row.confine(self._capacity * BLOCK, "cache")
            if row.reply or row.future.done():
                settle(row.future, row.reply)
            elif self._should_wait(row):
                deferred.append(row)
            elif not self._start(row):
                deferred.append(row)
                break
        self.waiting.extendleft(reversed(deferred))

    def _should_wait(self, row: Row) -> bool:
        """Return whether another row is about to compute much more of this one's prompt than the cache has."""
        adapter, wanted = row.request.adapter, row.tokens[:-1]
        _, cached = self._tree.longest(adapter, wanted)
        reading = (p for p, chain in self.active.items() if p.request.adapter == adapter and chain.length <= cached)
        return any(shared_length(wanted, peer.tokens) >= cached + WORTH_SHARING for peer in reading)

    def _start(self, row: Row) -> bool:
        """Give a row its cache blocks, or return False if that would leave the others no room to go on."""
        chain = self._tree.open(row.request.adapter, row.tokens[:-1])
        spare = self._tree.free - (len(row.tokens) // BLOCK + 1 - len(chain.blocks))
        if self.active and spare < len(self.active):
            self._tree.close(chain)
            return False
        self._tree.reserve(chain, len(row.tokens) - chain.length)
        row.cached_tokens = chain.length if row.cached_tokens is None else row.cached_tokens
        self.active[row] = chain
        return True

    def _schedule(self) -> dict[Row, list[int]]:
        """Choose each active row's tokens for the next forward pass, and reserve cache for them.

        When the cache is full, the newest rows go back to waiting and start again later.
        """
        budget, taken = PASS_TOKENS, {}
        for row, chain in list(self.active.items()):
            new = row.tokens[chain.length : chain.length + max(budget, 1)]
            while row in self.active and not self._tree.reserve(chain, len(new)):
                newest, blocks = self.active.popitem()
                self._tree.close(blocks)
                self.waiting.appendleft(newest)
            if row in self.active:
                taken[row] = new
                budget -= len(new)
        return taken

    def _forward(self, taken: dict[Row, list[int]]) -> None:
        """Run the model on these rows' tokens, and sample the next token of each row that has read all of its own."""
        runs = [(self.active[row], len(new)) for row, new in taken.items()]
        positions = [chain.length + offset for chain, count in runs for offset in range(count)]
        ends = dict(zip(taken, np.cumsum([count for _, count in runs]) - 1, strict=True))
        ready = [row for row, new in taken.items() if self.active[row].length + len(new) == len(row.tokens)]
        device = self.model.device
        with packed_attention(self.model):
            output = self.model(
                input_ids=torch.tensor([[token for new in taken.values() for token in new]], device=device),
                position_ids=torch.tensor([positions], device=device),
                use_cache=False,
                logits_to_keep=torch.tensor([ends[row] for row in ready] or [0], device=device),
                packing=Packing(runs, self._store, device, exact=self._quantised),
            )
        for row, new in taken.items():
            self.active[row].record(new)
        logits = output.logits[0, : len(ready), : self.vocabulary.size]
        for index, row in enumerate(ready):
            if row.request.top_logprobs:
                row.list_likeliest(_array(logits[index]))
        if device.type == "cpu":
            for row, row_logits in zip(ready, _array(logits), strict=True):
                row.choose(row_logits)
        else:
            choose_together(ready, logits)


def choose_together(rows: Sequence[Row], logits: torch.Tensor) -> None:
    """Sample the next token of every row at once, on the device that holds the logits.

    On a GPU, copying the logits out and sampling each row in NumPy would take far longer than the model does.
    """
    draws = {index: draw for index, row in enumerate(rows) if (draw := row.next_draw())}
    chosen = draw_together(list(draws.values()), logits[list(draws)]) if draws else []
    for (index, draw), drawn in zip(draws.items(), chosen, strict=True):
        rows[index].take(draw, drawn, partial(_array, logits[index]))


def _array(logits: torch.Tensor) -> Any:
    """Convert logits to a float32 NumPy array."""
    return logits.float().cpu().numpy()


def _blocks_that_fit(model: Any, dtype: torch.dtype, width: int) -> int:
    """Return the cache's size in blocks: what fits in memory, up to 2,048 tokens a row or one whole context."""
    config = model.config.get_text_config()
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    head_width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    block_bytes = 2 * config.num_hidden_layers * heads * head_width * BLOCK * dtype.itemsize
    memory = usable_gpu_bytes(model.device) // 3 if model.device.type == "cuda" else CACHE_BYTES
    return max(1, min(memory // block_bytes, max(2048 * width, config.max_position_embeddings) // BLOCK))


def settle(future: Future[Reply], outcome: Reply | BaseException | None) -> None:
    """Give a future its outcome, unless it has one or its owner has cancelled it."""
    with suppress(InvalidStateError):
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        elif outcome:
            future.set_result(outcome)
