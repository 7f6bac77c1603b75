"""How well sentences read, by a small language model."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from resources.pretrained import best_device, locate, quiet_loading

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONGEST = 48
"""Tokens read of a sentence. A longer one is judged by its end."""
PACK = 192
"""Tokens in one pass of the model."""


@dataclass(frozen=True)
class Reading:
    """Both figures are in nats.

    `order` is how much likelier each word is in its place than its frequency alone would make it (the syntactic
    log-odds ratio of Pauls and Klein). Rare words cost nothing, and words in a random order come out near zero.
    `closure` is the log-probability that a sentence stops where this one does.
    """

    order: float
    closure: float


class _Reader:
    def __init__(self) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        quiet_loading()
        folder, device = locate(MODEL).folder, best_device()
        fast_halves = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        dtype = torch.bfloat16 if fast_halves else torch.float32
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(device).eval()
        self.start = self.tokenizer.encode("\n")
        pieces = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.stops = [index for index, piece in enumerate(pieces) if piece[0] in ".!?;"]
        # Byte-pair merges are numbered by frequency, so Zipf's law gives each token's share of ordinary text.
        ranks = np.array([30 if len(piece) == 1 else max(index - 250, 1) for index, piece in enumerate(pieces)])
        self.frequency = -np.log(ranks + 10.0) - np.log((1 / (ranks + 10.0)).sum())

    def read(self, bodies: Sequence[str]) -> list[Reading]:
        packs: list[list[list[int]]] = [[]]
        for tokens in self.tokenizer(list(bodies))["input_ids"]:
            if sum(map(len, packs[-1])) + len(tokens) > PACK and packs[-1]:
                packs.append([])
            packs[-1].append(self.start + tokens[-LONGEST:])
        return [reading for pack in packs for reading in self._read_pack(pack)]

    def _read_pack(self, pack: list[list[int]]) -> list[Reading]:
        """Read sentences laid end to end, each seeing only itself, so that nothing is spent on padding."""
        import torch

        device = self.model.device
        tokens = torch.tensor([token for row in pack for token in row], device=device)
        places = torch.tensor([place for row in pack for place in range(len(row))], device=device)
        owners = (places == 0).cumsum(0)
        mask = (owners[:, None] == owners[None, :]).tril()
        with torch.inference_mode():
            output = self.model(tokens[None], mask[None, None], places[None], use_cache=False)
            chances = output.logits[0].log_softmax(-1, dtype=torch.float32)
            following = chances.gather(1, tokens.roll(-1)[:, None])[:, 0].cpu().numpy()
            ends = np.cumsum([len(row) for row in pack])
            closures = chances[ends - 1][:, self.stops].logsumexp(-1).tolist()
        # The first word has nothing before it, so it says nothing about order.
        gains = [
            following[end - len(row) + 1 : end - 1] - self.frequency[row[2:]]
            for row, end in zip(pack, ends, strict=True)
        ]
        return [
            Reading(float(gain.mean()) if len(gain) else 0.0, closure)
            for gain, closure in zip(gains, closures, strict=True)
        ]


_reader = cache(_Reader)
_lock = threading.Lock()


@lru_cache(maxsize=256)
def read(bodies: tuple[str, ...]) -> list[Reading]:
    """Read one world's sentences, given without their final punctuation. No other world's share the pass."""
    if not bodies:
        return []
    with _lock:
        return _reader().read(bodies)
