"""How likely a small language model finds each word of a passage, after what came before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from branchwork_resources.models.memo import memoized
from branchwork_resources.models.pretrained import best_device, loading, locate
from sweepweave_assets.scoring.frequency import log_frequencies

MODEL = "HuggingFaceTB/SmolLM2-360M"
LONGEST = 320
"""Tokens read of one part."""
PACK, PACK_ON_A_GPU = 640, 4096
"""Tokens in one pass of the model."""

Parts = tuple[str, ...]
"""Paragraphs in the order in which they are read. The last is the one that is measured."""


@dataclass(frozen=True)
class Likelihood:
    """For each token of a passage: its ID, its log-probability, and the log of its share of ordinary text."""

    tokens: NDArray[np.int32]
    logprobs: NDArray[np.float32]
    frequencies: NDArray[np.float32]
    opens_word: NDArray[np.bool_]


class _Model:
    def __init__(self) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        from branchwork_resources.models.language import int8

        folder, self.device = locate(MODEL).folder, best_device()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        with loading():
            model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16).eval()
        self.model = (
            int8.quantise(model) if self.device == "cpu" and int8.available() else model.float().to(self.device)
        )
        pieces = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        self.opens_word = np.array([piece[0] == "Ġ" and piece[1:2].isalpha() for piece in pieces])
        self.frequency = log_frequencies(pieces).astype(np.float32)

    def read(self, requests: Sequence[Parts]) -> list[Likelihood]:
        texts = list({part for request in requests for part in request})
        encoded = self.tokenizer(texts, split_special_tokens=True)["input_ids"]
        gap = self.tokenizer.encode("\n\n")
        tokens = {text: row[:LONGEST] + gap for text, row in zip(texts, encoded, strict=True)}
        found = {}
        for pack in self._packs(sorted(requests), tokens):
            for request, logprobs in zip(pack, self._read_pack(pack, tokens), strict=True):
                ids = np.array(tokens[request[-1]][: -len(gap)], np.int32)
                found[request] = Likelihood(ids, logprobs[: len(ids)], self.frequency[ids], self.opens_word[ids])
        return [found[request] for request in requests]

    def _packs(self, requests: Sequence[Parts], tokens: dict[str, list[int]]) -> Iterator[list[Parts]]:
        pack: list[Parts] = []
        laid: dict[Parts, int] = {}
        for request in requests:
            sizes = {request[: end + 1]: len(tokens[part]) for end, part in enumerate(request)}
            if pack and sum((laid | sizes).values()) > (PACK if self.device == "cpu" else PACK_ON_A_GPU):
                yield pack
                pack, laid = [], {}
            pack.append(request)
            laid |= sizes
        yield pack

    def _read_pack(self, pack: Sequence[Parts], tokens: dict[str, list[int]]) -> list[NDArray[np.float32]]:
        """Requests that begin alike share those tokens: the pack is a tree, in which a token sees its own branch."""
        import torch

        laid: list[int] = []
        places: list[int] = []
        branches: dict[Parts, list[int]] = {(): []}
        for request in pack:
            for end, part in enumerate(request):
                if request[: end + 1] not in branches:
                    stem, size = branches[request[:end]], len(tokens[part])
                    branches[request[: end + 1]] = [*stem, *range(len(laid), len(laid) + size)]
                    places += range(len(stem), len(stem) + size)
                    laid += tokens[part]
        mask = np.zeros((len(laid), len(laid)), bool)
        for request in pack:
            mask[np.ix_(branches[request], branches[request])] = True
        ids, positions, seen = (torch.tensor(x, device=self.device)[None] for x in (laid, places, np.tril(mask)[None]))
        found = []
        with torch.inference_mode():
            states = self.model.model(ids, seen, positions, use_cache=False).last_hidden_state[0]
            for request in pack:
                branch = branches[request][-len(tokens[request[-1]]) - 1 :]
                chances = self.model.lm_head(states[branch[:-1]]).log_softmax(-1)
                found.append(chances.gather(1, ids[0, branch[1:], None])[:, 0].cpu().numpy())
        return found


_model = cache(_Model)


@memoized
def likelihoods(requests: Sequence[Parts]) -> list[Likelihood]:
    """Each request has at least two parts."""
    return _model().read(requests)
