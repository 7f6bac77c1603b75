"""Matching in stages: the same wording, likeness and entailment, a second opinion, and an optional judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from branchwork_resources.models.entailment import SURE, Inference, infer
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.text import stem
from psychohistory_assets.cases.case import wording
from psychohistory_assets.scoring.matching.catch_alls import TALK, added_words, catch_alls
from psychohistory_assets.scoring.matching.judge import judged_same
from psychohistory_assets.scoring.matching.likeness import cosines
from psychohistory_assets.scoring.matching.second_opinion import second_opinion
from psychohistory_assets.scoring.matching.vagueness import definiteness
from psychohistory_assets.scoring.scored import Match
from psychohistory_assets.words import content_words, main_verb, names, stems, without_names

ON_TOPIC, ALIKE = 0.35, 0.55
"""Cosines: below the first a pair is never a match, and above the second it may be one event told twice."""
ENTAILED, HINTED = 0.3, 0.02
"""Entailment. A retelling that needs some knowledge of the world gets a few hundredths, and another event far less."""
DOUBTED, CONTRADICTED = 0.15, 0.5
"""Contradiction: the most in a match, and the most in a pair that is worth a second look."""
NEAR_COPY, AS_CLOSE = 0.75, 0.1
"""The cosine of a near copy, and how much further than the actual event a rival may be and still count."""
AGREED, CONVINCED = 0.5, 0.9
"""The second model's entailment that confirms a match, and that makes one alone."""
SIMILAR_NEWS = 0.2
MOST_ADDED_WORDS = 3
ANOTHER_HAPPENING = 1.0
"""Added words that are this definite tell of a second event, and not of a detail."""

_PLACING = {"from", "of", "throughout", "across"}
"""Words after which a part and its whole make different events."""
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
        if judge or verdict.entailment >= HINTED or likeness[pair] >= ALIKE or _less_the_added_name(pair)
    ]
    backward = _uncontradicted(hopeful, backwards=True)
    for pair in backward:
        follows = _retells(pair, forward[pair]) or _adds_detail(pair, likeness[pair], backward[pair])
        if follows and forward[pair].contradiction < DOUBTED:
            found[pair] = "semantic"
    found |= dict.fromkeys(_true_but_for_a_name([pair for pair in backward if pair not in found]), "semantic")
    doubted = [pair for pair in backward if pair in found and not _is_confirmed(pair)]
    missed = [pair for pair in hopeful if pair not in found and forward[pair].contradiction < DOUBTED]
    found = {pair: kind for pair, kind in found.items() if pair not in doubted}
    for pair, verdict in zip(missed, second_opinion([(pair.actual, pair.predicted) for pair in missed]), strict=True):
        if verdict.entailment >= CONVINCED:
            found[pair] = "semantic"
    turned = _turned_by_a_verb([pair for pair in hopeful if pair in found and likeness[pair] >= NEAR_COPY])
    for pair in {*turned, *(pair for pair in hopeful if pair in found and _swaps_a_name(pair))}:
        del found[pair]
    if judge:
        unclear = [pair for pair in backward if pair not in found]
        verdicts = judged_same([(pair.actual, pair.predicted) for pair in unclear], judge)
        found |= dict.fromkeys(compress(unclear, verdicts), "llm")
    for pair in _true_of_a_rival({pair: likeness[pair] for pair, kind in found.items() if kind != "exact"}):
        del found[pair]
    return [found.get(pair) for pair in pairs]


def _worth_reading(pairs: Sequence[Pair]) -> dict[Pair, float]:
    """The cosine of each pair that is on topic and predicts something."""
    pairs = [pair for pair in pairs if not _names_a_rival(pair) and not _is_only_talk(pair)]
    likeness = dict(zip(pairs, cosines([(pair.actual, pair.predicted) for pair in pairs]), strict=True))
    near = [pair for pair in pairs if likeness[pair] >= (ALIKE if _drops_every_name(pair) else ON_TOPIC)]
    empty = catch_alls([pair.predicted for pair in near], [pair.actual for pair in near])
    return {pair: likeness[pair] for pair, is_empty in zip(near, empty, strict=True) if not is_empty}


def _drops_every_name(pair: Pair) -> bool:
    """`Officers are charged` follows from the charging of anyone."""
    opens_with_one = stems(pair.predicted.partition(" ")[0]) & stems(pair.actual)
    return bool(names(pair.actual)) and not names(pair.predicted) and not opens_with_one


def _names_a_rival(pair: Pair) -> bool:
    return wording(pair.predicted) in map(wording, pair.rivals)


def _is_only_talk(pair: Pair) -> bool:
    """The entailment model takes a deed to imply the threat or promise of it."""
    return stem(main_verb(pair.predicted)) in TALK and not stems(pair.actual) & (TALK | stems("announce say call plan"))


def _uncontradicted(pairs: Sequence[Pair], *, backwards: bool = False) -> dict[Pair, Inference]:
    ordered = [(pair.predicted, pair.actual) if backwards else (pair.actual, pair.predicted) for pair in pairs]
    verdicts = zip(pairs, infer(ordered), strict=True)
    return {pair: verdict for pair, verdict in verdicts if verdict.contradiction < CONTRADICTED}


def _retells(pair: Pair, forward: Inference) -> bool:
    """A mere hint is enough for a plain, short prediction that says something similar of its subject."""
    if forward.entailment >= ENTAILED:
        return True
    if forward.entailment < max(HINTED, forward.contradiction) or _extra_words(pair) > 0 or _is_list(pair):
        return False
    return cosines([(without_names(pair.actual), without_names(pair.predicted))])[0] >= SIMILAR_NEWS


def _is_confirmed(pair: Pair) -> bool:
    """Among real predictions true matches are rare, so the first model's slips would outnumber them."""
    readings = [(pair.actual, pair.predicted), (pair.predicted, pair.actual), (pair.actual, _less_the_added_name(pair))]
    verdicts = (second_opinion([(premise, claim)])[0] for premise, claim in readings if claim)
    return any(verdict.entailment >= AGREED for verdict in verdicts)


def _extra_words(pair: Pair) -> int:
    return len(content_words(pair.predicted)) - len(content_words(pair.actual))


def _is_list(pair: Pair) -> bool:
    return len(_LISTING.findall(pair.predicted)) > len(_LISTING.findall(pair.actual))


def _adds_detail(pair: Pair, likeness: float, backward: Inference) -> bool:
    """The prediction says what happened and a little more. A long one could entail every outcome by listing them."""
    if backward.entailment < SURE or likeness < ALIKE or _extra_words(pair) > MOST_ADDED_WORDS or _is_list(pair):
        return False
    keeps_every_word = stems(pair.actual) <= stems(pair.predicted)
    return not keeps_every_word or definiteness([added_words(pair.predicted, pair.actual)])[0] < ANOTHER_HAPPENING


def _true_but_for_a_name(pairs: Sequence[Pair]) -> list[Pair]:
    """A headline leaves out what its readers know: `Lula wins the runoff` does not say Brazil, yet means it."""
    shortened = {pair: text for pair in pairs if (text := _less_the_added_name(pair))}
    verdicts = infer([(pair.actual, text) for pair, text in shortened.items()])
    return [pair for pair, verdict in zip(shortened, verdicts, strict=True) if verdict.entailment >= SURE]


def _less_the_added_name(pair: Pair) -> str | None:
    """None unless it adds just one name, and that not in the place of one of the actual event's, to a sentence."""
    added, dropped = _own_names(pair.predicted, pair.actual), _own_names(pair.actual, pair.predicted)
    # An owner is another party to the event, and no mere setting of it.
    if not main_verb(pair.predicted) or len(added) != 1 or added[0].endswith(("'s", "’s")):
        return None
    if any(_follows(name, pair.actual) == _follows(added[0], pair.predicted) for name in dropped):
        return None
    return " ".join(word for word in pair.predicted.split() if word.strip(",.") != added[0])


def _swaps_a_name(pair: Pair) -> bool:
    """To an entailment model, leaving a city is leaving its country."""
    places = {_follows(name, pair.actual) for name in _own_names(pair.actual, pair.predicted)} & _PLACING
    return any(_follows(name, pair.predicted) in places for name in _own_names(pair.predicted, pair.actual))


def _own_names(text: str, other: str) -> list[str]:
    return [name for name in names(text) if not stems(name) & stems(other)]


def _follows(name: str, text: str) -> str:
    """The word before the name, articles aside."""
    return next((word for word in text.partition(name)[0].lower().split()[::-1] if word != "the"), "")


def _turned_by_a_verb(near_copies: Sequence[Pair]) -> list[Pair]:
    """Among many shared words the entailment model can overlook `shelves` for `passes`, so the verbs are read alone."""
    verbs = {pair: (main_verb(pair.actual), main_verb(pair.predicted)) for pair in near_copies}
    swapped = {
        pair: (f"He {was} it", f"He {said} it")
        for pair, (was, said) in verbs.items()
        if was and said and stem(was) not in stems(pair.predicted) and stem(said) not in stems(pair.actual)
    }
    verdicts = {pair: infer([(was, said), (said, was)]) for pair, (was, said) in swapped.items()}
    return [pair for pair in swapped if any(verdict.contradiction >= DOUBTED for verdict in verdicts[pair])]


def _true_of_a_rival(likeness: Mapping[Pair, float]) -> set[Pair]:
    """A rival that is much less like the prediction than the actual event is has only led up to it."""
    every = [(pair, rival) for pair in likeness for rival in pair.rivals]
    closeness = zip(every, cosines([(rival, pair.predicted) for pair, rival in every]), strict=True)
    tests = [(pair, rival) for (pair, rival), cosine in closeness if cosine >= likeness[pair] - AS_CLOSE]
    verdicts = infer([(rival, pair.predicted) for pair, rival in tests])
    return {pair for (pair, _), verdict in zip(tests, verdicts, strict=True) if verdict.entailment >= SURE}
