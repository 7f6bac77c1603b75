"""Whether a question's notes speak for Yes or for No, by entailment. A small language model cannot tell."""

import re
from collections.abc import Sequence

import numpy as np

from branchwork_resources.models.entailment import CAREFUL, infer
from branchwork_resources.progress import track
from branchwork_resources.text import sentences
from psychohistory_assets.answering.pooling import Odds
from psychohistory_assets.cases.case import YES_NO, Seed

LONGEST_CLAIM = 240
LATEST = 2
"""How many of the notes are read. Each counts twice as much as the one before."""
SUREST = 0.9

_ASKING = re.compile(r"(^|(?<=, ))(will|is|are|does|do|has|have) ", re.IGNORECASE)


class Stance:
    untried, trial = 0.5, 256

    def can_read(self, seed: Seed, options: tuple[str, ...]) -> bool:
        return options == YES_NO and bool(seed.notes)

    def __call__(self, questions: Sequence[tuple[Seed, tuple[str, ...]]]) -> list[Odds]:
        return [_odds(seed) for seed, _ in track(questions, "Notes read", len(questions))]


def _odds(seed: Seed) -> Odds:
    claim = _ASKING.sub("", sentences(seed.event)[0], count=1).rstrip("?")[:LONGEST_CLAIM]
    pairs = [(note.partition(": ")[2], claim[:1].upper() + claim[1:]) for note in seed.notes[-LATEST:]]
    leans = np.array([verdict.entailment - verdict.contradiction for verdict in infer(pairs, CAREFUL)])
    lean = np.average(leans, weights=(abs(leans) + 0.01) * 2 ** np.arange(len(leans)))
    return 0.5 + (SUREST - 0.5) * np.array([lean, -lean])
