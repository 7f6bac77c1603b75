"""Matching in stages: the same wording, then likeness and entailment, then an optional judge for what is unclear."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

from psychohistory_assets.cases.case import wording
from psychohistory_assets.matching.catch_alls import added_words, catch_alls
from psychohistory_assets.matching.entailment import SURE, Inference, infer
from psychohistory_assets.matching.judge import judged_same
from psychohistory_assets.matching.vagueness import definiteness
from psychohistory_assets.words import content_words, main_verb, names, stems
from resources.embeddings import embedder
from resources.language_model import LanguageModel

Match = Literal["exact", "semantic", "llm"]
ON_TOPIC, ALIKE = 0.35, 0.55
"""Cosines: below the first a pair is never a match, and above the second it may be one event told twice."""
ENTAILED, DOUBTED, CONTRADICTED = 0.1, 0.1, 0.5
"""Probabilities: the least of entailment and the most of contradiction in a match, and what rules one out."""
MOST_ADDED_WORDS = 3
ANOTHER_HAPPENING = 1.0
"""Added words that are this definite tell of a second event, and not of a detail."""

_TALK = stems("threaten promise vow pledge propose seek urge warn consider hope signal expect")
_LISTING = re.compile(r"[,;:(]|\w{3}\. | and | but ")


@dataclass(frozen=True)
class Pair:
    """`rivals` are what was already known and what did not happen. To be true of those too is to predict nothing."""

    actual: str
    predicted: str
    rivals: tuple[str, ...] = ()


def match(pairs: Sequence[Pair], judge: LanguageModel | None = None) -> list[Match | None]:
    """How each prediction matches its actual event, if it does."""
    found: dict[Pair, Match] = {pair: "exact" for pair in pairs if wording(pair.actual) == wording(pair.predicted)}
    likeness = _worth_reading([pair for pair in dict.fromkeys(pairs) if pair not in found])
    forward = _uncontradicted(list(likeness))
    hopeful = [
        pair
        for pair, verdict in forward.items()
        if judge or verdict.entailment >= ENTAILED or likeness[pair] >= ALIKE or _less_the_added_name(pair)
    ]
    backward = _uncontradicted(hopeful, backwards=True)
    for pair in backward:
        follows = forward[pair].entailment >= ENTAILED or _adds_detail(pair, likeness[pair], backward[pair])
        if follows and forward[pair].contradiction < DOUBTED:
            found[pair] = "semantic"
    found |= dict.fromkeys(_true_but_for_a_name([pair for pair in backward if pair not in found]), "semantic")
    if judge:
        unclear = [pair for pair in backward if pair not in found]
        verdicts = judged_same([(pair.actual, pair.predicted) for pair in unclear], judge)
        found |= dict.fromkeys(compress(unclear, verdicts), "llm")
    for pair in _true_of_a_rival([pair for pair, kind in found.items() if kind != "exact"]):
        del found[pair]
    return [found.get(pair) for pair in pairs]


def cosines(pairs: Sequence[tuple[str, str]]) -> list[float]:
    if not pairs:
        return []
    texts = sorted({text for pair in pairs for text in pair})
    vectors = dict(zip(texts, embedder().embed(texts), strict=True))
    return [float(vectors[first] @ vectors[second]) for first, second in pairs]


def _worth_reading(pairs: Sequence[Pair]) -> dict[Pair, float]:
    """The cosine of each pair that is on topic and predicts something."""
    pairs = [pair for pair in pairs if not _names_a_rival(pair) and not _is_only_talk(pair)]
    likeness = dict(zip(pairs, cosines([(pair.actual, pair.predicted) for pair in pairs]), strict=True))
    near = [pair for pair in pairs if likeness[pair] >= ON_TOPIC]
    empty = catch_alls([pair.predicted for pair in near], [pair.actual for pair in near])
    return {pair: likeness[pair] for pair, is_empty in zip(near, empty, strict=True) if not is_empty}


def _names_a_rival(pair: Pair) -> bool:
    return wording(pair.predicted) in map(wording, pair.rivals)


def _is_only_talk(pair: Pair) -> bool:
    """The entailment model takes a deed to imply the threat or promise of it."""
    return main_verb(pair.predicted) in _TALK and not stems(pair.actual) & (_TALK | stems("announce say call plan"))


def _uncontradicted(pairs: Sequence[Pair], *, backwards: bool = False) -> dict[Pair, Inference]:
    ordered = [(pair.predicted, pair.actual) if backwards else (pair.actual, pair.predicted) for pair in pairs]
    verdicts = zip(pairs, infer(ordered), strict=True)
    return {pair: verdict for pair, verdict in verdicts if verdict.contradiction < CONTRADICTED}


def _adds_detail(pair: Pair, likeness: float, backward: Inference) -> bool:
    """The prediction says what happened and a little more. A long one could entail every outcome by listing them."""
    extra = len(content_words(pair.predicted)) - len(content_words(pair.actual))
    is_list = len(_LISTING.findall(pair.predicted)) > len(_LISTING.findall(pair.actual))
    if backward.entailment < SURE or likeness < ALIKE or extra > MOST_ADDED_WORDS or is_list:
        return False
    keeps_every_word = stems(pair.actual) <= stems(pair.predicted)
    return not keeps_every_word or definiteness([added_words(pair.predicted, pair.actual)])[0] < ANOTHER_HAPPENING


def _true_but_for_a_name(pairs: Sequence[Pair]) -> list[Pair]:
    """A headline leaves out what its readers know: `Lula wins the runoff` does not say Brazil, yet means it."""
    shortened = {pair: text for pair in pairs if (text := _less_the_added_name(pair))}
    verdicts = infer([(pair.actual, text) for pair, text in shortened.items()])
    return [pair for pair, verdict in zip(shortened, verdicts, strict=True) if verdict.entailment >= SURE]


def _less_the_added_name(pair: Pair) -> str | None:
    """None unless it adds just one name, and that not in the place of one of the actual event's."""
    added = [name for name in names(pair.predicted) if not stems(name) & stems(pair.actual)]
    dropped = [name for name in names(pair.actual) if not stems(name) & stems(pair.predicted)]
    if len(added) != 1 or any(_follows(name, pair.actual) == _follows(added[0], pair.predicted) for name in dropped):
        return None
    return " ".join(word for word in pair.predicted.split() if word.strip(",.") != added[0])


def _follows(name: str, text: str) -> set[str]:
    return stems(" ".join(text.partition(name)[0].split()[-1:]))


def _true_of_a_rival(pairs: Sequence[Pair]) -> set[Pair]:
    tests = [(pair, rival) for pair in pairs for rival in pair.rivals]
    verdicts = infer([(rival, pair.predicted) for pair, rival in tests])
    return {pair for (pair, _), verdict in zip(tests, verdicts, strict=True) if verdict.entailment >= SURE}
