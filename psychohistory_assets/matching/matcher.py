"""Matching in stages: the same wording, then likeness and entailment, then an optional judge for what is unclear."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from psychohistory_assets.cases.case import wording
from psychohistory_assets.matching.catch_alls import is_catch_all, names
from psychohistory_assets.matching.entailment import Inference, infer
from psychohistory_assets.words import content_words, stems
from resources.embeddings import embedder
from resources.errors import BranchworkError
from resources.language_model import Field, Form, LanguageModel, Request, Sampling
from resources.language_model.pattern import one_of

Match = Literal["exact", "semantic", "llm"]
VERSION = "1"
ON_TOPIC, ALIKE = 0.35, 0.6
"""Cosines: below the first a pair is never a match, and above the second it may be one event told twice."""
LIKELY, SURE = 0.3, 0.9
_VERDICT = Form((Field("Same event", one_of("yes", "no")),))


@dataclass(frozen=True)
class Pair:
    """`rivals` are what was already known and what did not happen. To be true of those too is to predict nothing."""

    actual: str
    predicted: str
    rivals: tuple[str, ...] = ()


def match(pairs: Sequence[Pair], judge: LanguageModel | None = None) -> list[Match | None]:
    """How each prediction matches its actual event, if it does."""
    found: dict[Pair, Match] = {pair: "exact" for pair in pairs if wording(pair.actual) == wording(pair.predicted)}
    undecided = [pair for pair in dict.fromkeys(pairs) if pair not in found and _worth_reading(pair)]
    likeness = dict(zip(undecided, cosines([(pair.actual, pair.predicted) for pair in undecided]), strict=True))
    forward = _read([pair for pair in undecided if likeness[pair] >= ON_TOPIC])
    backward = _read([pair for pair in forward if forward[pair].contradiction < 0.5], backwards=True)
    compatible = [pair for pair in backward if backward[pair].contradiction < 0.5]
    for pair in compatible:
        if forward[pair].entailment >= LIKELY or _adds_detail(pair, likeness[pair], backward[pair]):
            found[pair] = "semantic"
    found |= dict.fromkeys(_true_but_for_names([pair for pair in compatible if pair not in found]), "semantic")
    if judge:
        found |= dict.fromkeys(_judged_same([pair for pair in compatible if pair not in found], judge), "llm")
    for pair in _true_of_a_rival([pair for pair, kind in found.items() if kind != "exact"]):
        del found[pair]
    return [found.get(pair) for pair in pairs]


def merge_repeats(masses: Mapping[str, float]) -> dict[str, float]:
    """One entry for each different event, with the mass of all its wordings. The order given does not matter."""
    events = sorted(masses, key=lambda event: (-round(masses[event], 12), event))
    first = {wording(event): event for event in reversed(events)}
    same_as = {event: first[wording(event)] for event in events}
    distinct = [event for event in events if same_as[event] == event]
    if len(distinct) > 1:
        vectors = embedder().embed(distinct)
        close = []
        for index in range(1, len(distinct)):
            likeness = vectors[:index] @ vectors[index]
            if likeness.max() >= ALIKE:
                close.append((distinct[int(likeness.argmax())], distinct[index]))
        both_ways = zip(infer(close), infer([(later, earlier) for earlier, later in close]), strict=True)
        for (earlier, later), verdicts in zip(close, both_ways, strict=True):
            if max(v.entailment for v in verdicts) >= SURE and max(v.contradiction for v in verdicts) < 0.5:
                same_as[later] = same_as[earlier]
    merged: dict[str, float] = {}
    for event in events:
        leader = same_as[same_as[event]]
        merged[leader] = merged.get(leader, 0) + masses[event]
    return merged


def cosines(pairs: Sequence[tuple[str, str]]) -> list[float]:
    if not pairs:
        return []
    texts = sorted({text for pair in pairs for text in pair})
    vectors = dict(zip(texts, embedder().embed(texts), strict=True))
    return [float(vectors[first] @ vectors[second]) for first, second in pairs]


def _worth_reading(pair: Pair) -> bool:
    is_rival = wording(pair.predicted) in map(wording, pair.rivals)
    return not is_rival and not is_catch_all(pair.predicted, pair.actual)


def _read(pairs: Sequence[Pair], *, backwards: bool = False) -> dict[Pair, Inference]:
    ordered = [(pair.predicted, pair.actual) if backwards else (pair.actual, pair.predicted) for pair in pairs]
    return dict(zip(pairs, infer(ordered), strict=True))


def _adds_detail(pair: Pair, likeness: float, backward: Inference) -> bool:
    """The prediction says what happened and a little more. A long one could entail every outcome by listing them."""
    extra = len(content_words(pair.predicted)) - len(content_words(pair.actual))
    listing = any(mark in pair.predicted and mark not in pair.actual for mark in (",", ";", ". ", " and "))
    return backward.entailment >= SURE and likeness >= ALIKE and extra <= 2 and not listing


def _true_but_for_names(pairs: Sequence[Pair]) -> list[Pair]:
    """A headline leaves out what its readers know: `Lula wins the runoff` does not say Brazil, yet means it."""
    shortened = {}
    for pair in pairs:
        added = [name for name in names(pair.predicted) if not stems(name) & stems(pair.actual)]
        dropped = [name for name in names(pair.actual) if not stems(name) & stems(pair.predicted)]
        text = " ".join(word for word in pair.predicted.split() if word.strip(",.") not in added)
        swapped = any(_follows(name, pair.actual) == _follows(added[0], pair.predicted) for name in dropped if added)
        if len(added) == 1 and not swapped and not is_catch_all(text, pair.actual):
            shortened[pair] = pair.actual, text
    verdicts = zip(shortened, infer(list(shortened.values())), strict=True)
    return [pair for pair, verdict in verdicts if verdict.entailment >= SURE]


def _follows(name: str, text: str) -> set[str]:
    return stems(" ".join(text.partition(name)[0].split()[-1:]))


def _true_of_a_rival(pairs: Sequence[Pair]) -> set[Pair]:
    tests = [(pair, rival) for pair in pairs for rival in pair.rivals]
    verdicts = infer([(rival, pair.predicted) for pair, rival in tests])
    return {pair for (pair, _), verdict in zip(tests, verdicts, strict=True) if verdict.entailment >= SURE}


def _judged_same(pairs: Sequence[Pair], judge: LanguageModel) -> list[Pair]:
    replies = judge.complete(map(_ask_judge, pairs))
    if failed := [reply for reply in replies if not reply.ok]:
        raise BranchworkError(f"The judge gave no verdict ({failed[0].error}); check its model, or score without it.")
    return [
        pair for pair, reply in zip(pairs, replies, strict=True) if _VERDICT.read(reply.text)["Same event"] == "yes"
    ]


def _ask_judge(pair: Pair) -> Request:
    question = (
        "Do two headlines report the same event, with the same people and the same result? "
        "A related event, or another step in the same story, is not the same event.\n\n"
        f"First: {pair.actual}\nSecond: {pair.predicted}"
    )
    return Request([{"role": "user", "content": question}], Sampling(temperature=0, max_tokens=32), _VERDICT)
