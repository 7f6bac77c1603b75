"""How well sentences read, by a small language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from branchwork_resources.models.memo import memoized
from branchwork_resources.models.pretrained import best_device, loading, locate
from sweepweave_assets.scoring.frequency import log_frequencies

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LONGEST = 32
"""Tokens read of a sentence. A longer one is judged by its end."""
PACK = 192
"""Tokens in one pass of the model."""
GAINS = (-3, 5)
"""The most nats that one word can lose or gain, so that no name or stock phrase carries a sentence."""


@dataclass(frozen=True)
class Reading:
    """What the model makes of a sentence, in nats.

    `order` is how much likelier each word is in its place than its frequency alone would make it (the syntactic
    log-odds ratio), as a mean over `words`. Rare words cost nothing, and words in a random order come out near zero.
    Only a word's first token counts: the rest of a long word is easy to predict wherever it stands.
    `closure` is the log-probability that a sentence stops where this one does.
    """

    order: float
    words: int
    closure: float


class _Reader:
    def __init__(self) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        folder, device = locate(MODEL).folder, best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        # Full precision, so that a world gets the same score on every machine and whatever is read beside it.
        with loading():
            self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).to(device).eval()
        self.start = self.tokenizer.encode("\n")
        pieces = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.stops = [index for index, piece in enumerate(pieces) if piece[0] in ".!?;"]
        self.opens_word = np.array([not piece.isascii() for piece in pieces])  # A space is spelt Ġ.
        self.frequency = log_frequencies(pieces)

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
            chances = output.logits[0].log_softmax(-1)
            following = chances.gather(1, tokens.roll(-1)[:, None])[:, 0].cpu().numpy()
            ends = np.cumsum([len(row) for row in pack])
            closures = chances[ends - 1][:, self.stops].logsumexp(-1).tolist()
        readings = []
        for row, end, closure in zip(pack, ends, closures, strict=True):
            # The first word has nothing before it, so it says nothing about order.
            later = row[len(self.start) + 1 :]
            gains = (following[end - 1 - len(later) : end - 1] - self.frequency[later])[self.opens_word[later]]
            readings.append(Reading(float(gains.clip(*GAINS).mean()) if len(gains) else 0.0, len(gains), closure))
        return readings


_reader = cache(_Reader)


@memoized
def read(bodies: Sequence[str]) -> list[Reading]:
    """Read sentences, given without their final punctuation. Each is read on its own."""
    return _reader().read(bodies)
