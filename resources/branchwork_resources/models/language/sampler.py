"""Choosing the next token: a row at a time on a CPU, and all rows at once on a GPU."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from branchwork_resources.models.language.interface import Sampling

PHRASE = 3
"""Copying is penalised from the token after this many that already stand together."""
STEEPEST = 4.0
"""A steeper penalty does not end a copy: the model goes on with it, misspelling each word."""
NEGLIGIBLE = 16.0
"""Tokens this far below the best in log-probability are dropped before sorting."""

Drawn = tuple[int, float]
"""A token, and its log-probability at the sampling temperature with no grammar or bias."""


@dataclass(frozen=True)
class Draw:
    """Everything that decides a row's next token, other than the logits.

    `allowed` has a bit for each token that the grammar permits, and `luck` is a random number from 0 to 1.
    """

    sampling: Sampling
    allowed: bytes | None
    bias: Mapping[int, float]
    luck: float

    def among(self, logits: NDArray[np.float32]) -> Drawn:
        """Sample a token from these logits, and return it with its log-probability."""
        scores = logits / (self.sampling.temperature or 1.0)
        scores -= scores.max()
        log_total = float(np.log(np.exp(scores).sum()))
        biased = scores.copy()
        biased[list(self.bias)] += np.fromiter(self.bias.values(), np.float32)
        if self.allowed is not None:
            mask = np.unpackbits(np.frombuffer(self.allowed, np.uint8), count=len(biased), bitorder="little")
            biased = np.where(mask, biased, -np.inf)
        token = self._from_nucleus(biased) if self.sampling.temperature else int(biased.argmax())
        return token, float(scores[token]) - log_total

    def _from_nucleus(self, scores: NDArray[np.float32]) -> int:
        """Sample a token from the likeliest ones whose probabilities add up to `top_p`."""
        best = scores.max()
        candidates = np.flatnonzero(scores > best - NEGLIGIBLE)
        candidates = candidates[np.argsort(-scores[candidates])]
        mass = np.cumsum(np.exp(scores[candidates] - best, dtype=np.float64))
        last = np.searchsorted(mass, self.sampling.top_p * mass[-1])
        return int(candidates[np.searchsorted(mass, self.luck * mass[last])])


def draw_together(draws: Sequence[Draw], logits: torch.Tensor) -> list[Drawn]:
    """Sample a token for each row of the logits as `Draw.among` does, without copying them from their device."""
    size, device = logits.shape[1], logits.device
    numbers = [(d.sampling.temperature or 1.0, d.sampling.top_p, d.luck * bool(d.sampling.temperature)) for d in draws]
    temperature, top_p, luck = torch.tensor(numbers, device=device).split(1, dim=1)
    scores = (logits.float() / temperature).log_softmax(dim=1)
    biased = scores.clone()
    if places := [row * size + token for row, draw in enumerate(draws) for token in draw.bias]:
        amounts = [float(amount) for draw in draws for amount in draw.bias.values()]
        biased.view(-1).index_add_(0, torch.tensor(places, device=device), torch.tensor(amounts, device=device))
    width = -(-size // 8)
    masks = bytearray().join(b"\xff" * width if d.allowed is None else d.allowed[:width] for d in draws)
    bits = torch.frombuffer(masks, dtype=torch.uint8).to(device).view(len(draws), width, 1)
    allowed = (bits & (1 << torch.arange(8, device=device)).to(torch.uint8)).flatten(1)[:, :size]
    ranked, tokens = biased.masked_fill_(allowed == 0, -torch.inf).sort(dim=1, descending=True)
    gaps = ranked - ranked[:, :1]
    kept = gaps > -NEGLIGIBLE
    mass = (gaps.exp() * kept).cumsum(dim=1)
    # A parallel sum may round so that it still rises past the last token that is kept.
    final = kept.sum(dim=1, keepdim=True) - 1
    last = torch.searchsorted(mass, top_p * mass.gather(1, final)).minimum(final)
    chosen = tokens.gather(1, torch.searchsorted(mass, luck * mass.gather(1, last)).minimum(last))
    return list(zip(chosen[:, 0].tolist(), scores.gather(1, chosen)[:, 0].tolist(), strict=True))


class Sampler:
    """Makes the random draws of one row. It has its own seed, so a reply does not depend on the other rows."""

    def __init__(self, sampling: Sampling, seed: int) -> None:
        self.sampling = sampling
        self._random = np.random.default_rng(seed)
        self._followers: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        self._indexed = PHRASE

    def draw(self, allowed: bytes | None, context: Sequence[int], bias: Mapping[int, float]) -> Draw:
        """Return the draw for the next token, with the penalty for copying added to `bias`."""
        biases = dict(bias)
        for token, length in self._copies(context).items() if self.sampling.copy_penalty else ():
            penalty = self.sampling.copy_penalty * min(1.75 ** (length - PHRASE), STEEPEST)
            biases[token] = biases.get(token, 0.0) - penalty
        return Draw(self.sampling, allowed, biases, self._random.random())

    def _copies(self, context: Sequence[int]) -> dict[int, int]:
        """Return the tokens that would go on copying a phrase of the context, each with that phrase's length."""
        for position in range(self._indexed, len(context)):
            self._followers[tuple(context[position - PHRASE : position])].append(position)
        self._indexed = max(self._indexed, len(context))
        longest: dict[int, int] = {}
        for position in self._followers.get(tuple(context[-PHRASE:]), ()):
            length = PHRASE
            while length < min(position, 2 * PHRASE) and context[position - length - 1] == context[-length - 1]:
                length += 1
            longest[context[position]] = max(length, longest.get(context[position], 0))
        return longest
