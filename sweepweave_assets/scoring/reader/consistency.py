"""Whether a passage denies the choice that led to it, or what the player has already been told.

A model of inference finds a contradiction in most pairs of a story's sentences, since things change and people lie. So
only the narrator's sentences are compared, only those on one subject, and only near certainty counts.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from branchwork_resources import text
from branchwork_resources.models.entailment import CAREFUL, Inference, Pair, infer
from sweepweave_assets.scoring.likeness import embed
from sweepweave_assets.scoring.reader.excerpt import Excerpt
from sweepweave_assets.scoring.reader.finding import Finding, quoted, ramp
from sweepweave_assets.scoring.reader.speech import narrated_sentences

COMPARED = {"scene": 3, "ending": 4, "reaction": 1}
"""Pairs of an earlier sentence and one of the passage's own, the most alike first."""
ALIKE = 0.33

_DENIAL = re.compile(r"\b(?:not|never|no|nobody|nothing|none|always)\b|n['’]t\b", re.IGNORECASE)


def _statements(prose: str) -> list[str]:
    return [sentence for sentence in narrated_sentences(prose) if len(text.words(sentence)) > 3]


def _choice_pairs(excerpt: Excerpt) -> list[Pair]:
    if excerpt.kind != "reaction" or not excerpt.choice or not excerpt.text.strip():
        return []
    return [(excerpt.choice, text.sentences(excerpt.text)[0]), (excerpt.text, excerpt.choice)]


def _fact_pairs(excerpts: Sequence[Excerpt]) -> Iterator[dict[Pair, float]]:
    """For each excerpt, the sentences to compare, and how alike they are."""
    read = [e for e in excerpts if e.before and e.kind in COMPARED]
    said = {prose: _statements(prose) for e in read for prose in (e.premise, *e.before, e.text)}
    vectors = embed(sentence for sentences in said.values() for sentence in sentences)
    for e in excerpts:
        if not e.before or e.kind not in COMPARED:
            yield {}
            continue
        earlier = [sentence for prose in (e.premise, *e.before) for sentence in said[prose]]
        alike = {(old, new): float(vectors[old] @ vectors[new]) for old in earlier for new in said[e.text]}
        nearest = sorted(alike, key=lambda pair: -alike[pair] - 0.1 * _denies(pair))[: COMPARED[e.kind]]
        yield {pair: alike[pair] for pair in nearest if alike[pair] >= ALIKE}


def _denies(pair: Pair) -> bool:
    return bool(_DENIAL.search(pair[1])) != bool(_DENIAL.search(pair[0]))


def _odds(inference: Inference) -> float:
    chance = min(max(inference.contradiction, 1e-4), 1 - 1e-4)
    return math.log(chance / (1 - chance))


def consistency(excerpts: Sequence[Excerpt]) -> list[list[Finding]]:
    facts, choices = list(_fact_pairs(excerpts)), list(map(_choice_pairs, excerpts))
    pairs = [pair for asked in (*facts, *choices) for pair in asked]
    odds = dict(zip(pairs, map(_odds, infer(pairs, CAREFUL, quick=True)), strict=True))
    return [list(_findings(*asked, odds)) for asked in zip(facts, choices, strict=True)]


def _findings(facts: dict[Pair, float], choice: list[Pair], odds: Mapping[Pair, float]) -> Iterator[Finding]:
    if choice:
        against = sum(odds[pair] for pair in choice)
        loss = 0.1 * ramp(against, 2, 9) + 0.5 * ramp(against, 9, 15)
        yield Finding("ignores_choice", loss, f"It goes against the choice {quoted(choice[0][0])}", against > 12)
    if facts:
        doubts = {
            pair: odds[pair] + 2 * (min(alike, 0.65) - 0.5) + 0.5 * _denies(pair) for pair, alike in facts.items()
        }
        (old, new), doubt = max(doubts.items(), key=lambda item: item[1])
        loss = 0.08 * ramp(doubt, 3, 6.5) + 0.45 * ramp(doubt, 6.5, 8.2)
        yield Finding("contradiction", loss, f"{quoted(new)} goes against {quoted(old)}", doubt > 7.95)
