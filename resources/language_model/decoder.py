"""Continuous batching over a transformers model: rows join as others finish, and share the prefixes they can."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from resources.language_model.attention import Packing, RowCache, packed_attention
from resources.language_model.interface import OnText, Reply, Request
from resources.language_model.row import Row
from resources.language_model.vocabulary import Vocabulary

PASS_TOKENS = 512
"""The most tokens in one forward pass, so that a long prompt holds up neither memory nor the other rows."""
WORTH_SHARING = 24
"""A row waits for another's prompt to be computed if that saves it this many tokens."""
ACTIVE_BYTES = 4 * 2**30
"""No row joins while the caches of those being decoded are larger than this."""
RETAINED_BYTES = 3 * 2**29
"""The caches of finished rows are kept for their prefixes, up to this size."""


class Decoder:
    """Not thread-safe. `activate` is told which adapter the next forward pass is for."""

    def __init__(
        self,
        model: Any,
        vocabulary: Vocabulary,
        *,
        width: int = 32,
        cache_dtype: torch.dtype | None = None,
        activate: Callable[[str | None], None] = lambda adapter: None,
    ) -> None:
        self.model, self.vocabulary, self.width, self.activate = model, vocabulary, width, activate
        self.cache_dtype = cache_dtype or model.dtype
        self.waiting: deque[Row] = deque()
        self.active: list[Row] = []
        self._retained: deque[tuple[str | None, RowCache]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self.active)

    def row(self, request: Request, on_text: OnText | None = None) -> Row:
        return Row(request, self.vocabulary, self.model.config.max_position_embeddings, on_text)

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """Decode on this thread. No cache outlives the call, so the weights may change between calls."""
        rows = [self.row(request) for request in requests]
        self.waiting.extend(rows)
        while self.busy:
            self.step()
        self._retained.clear()
        return [row.future.result() for row in rows]

    def step(self) -> None:
        """Advance every active row by one forward pass."""
        self._admit()
        for adapter in dict.fromkeys(row.request.adapter for row in self.active):
            self.activate(adapter)
            self._forward([row for row in self.active if row.request.adapter == adapter])
        finished = [row for row in self.active if row.reply or row.future.cancelled()]
        self.active = [row for row in self.active if row not in finished]
        for row in finished:
            self._retained.append((row.request.adapter, row.cache))
            settle(row.future, row.reply)
        while finished and sum(cache.nbytes for _, cache in self._retained) > RETAINED_BYTES:
            self._retained.popleft()

    def _admit(self) -> None:
        deferred: list[Row] = []
        while self.waiting and len(self.active) < self.width and len(deferred) < self.width:
            if sum(row.cache.nbytes for row in self.active) > ACTIVE_BYTES:
                break
            row = self.waiting.popleft()
            if row.reply or row.future.cancelled():
                settle(row.future, row.reply)
            elif self._seed_cache(row):
                self.active.append(row)
            else:
                deferred.append(row)
        self.waiting.extendleft(reversed(deferred))

    def _seed_cache(self, row: Row) -> bool:
        """Start the row from the longest prefix already computed, unless a longer one is about to be."""
        adapter, wanted = row.request.adapter, np.array(row.tokens[:-1])
        peers = [peer for peer in self.active if peer.request.adapter == adapter]
        caches = [peer.cache for peer in peers] + [cache for owner, cache in self._retained if owner == adapter]
        length, source = max(((_shared(wanted, c.tokens), c) for c in caches), key=lambda p: p[0], default=(0, None))
        if any(_shared(wanted, peer.tokens) >= length + WORTH_SHARING for peer in peers):
            return False
        if source and length:
            with torch.inference_mode():
                row.cache, row.cached_tokens = source.fork(length), length
        return True

    @torch.inference_mode()
    def _forward(self, rows: list[Row]) -> None:
        budget = PASS_TOKENS
        taken: list[tuple[Row, list[int]]] = []
        for row in rows:
            start = len(row.cache.tokens)
            new = row.tokens[start : start + max(budget, 1)]
            budget -= len(new)
            taken.append((row, new))
        tokens = [token for _, new in taken for token in new]
        positions = [len(row.cache.tokens) + offset for row, new in taken for offset in range(len(new))]
        ends = np.cumsum([len(new) for _, new in taken]) - 1
        ready = [i for i, (row, new) in enumerate(taken) if len(row.cache.tokens) + len(new) == len(row.tokens)]
        device = self.model.device
        with packed_attention(self.model):
            output = self.model(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.tensor([positions], device=device),
                use_cache=False,
                logits_to_keep=torch.tensor(ends[ready or [0]], device=device),
                packing=Packing([(row.cache, len(new)) for row, new in taken], self.cache_dtype),
            )
        for row, new in taken:
            row.cache.tokens.extend(new)
        logits = output.logits[0, :, : len(self.vocabulary.tokenizer)].float().cpu().numpy()
        for index, row_logits in zip(ready, logits, strict=False):
            taken[index][0].choose(row_logits)


def _shared(wanted: np.ndarray, tokens: list[int]) -> int:
    length = min(len(wanted), len(tokens))
    differing = np.flatnonzero(wanted[:length] != tokens[:length])
    return int(differing[0]) if len(differing) else length


def settle(future: Future[Reply], outcome: Reply | BaseException | None) -> None:
    """Give a future its outcome, unless its owner has cancelled it."""
    with suppress(InvalidStateError):
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        elif outcome:
            future.set_result(outcome)
