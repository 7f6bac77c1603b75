"""Compare a polished text with its draft, word by word."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from branchwork_resources.models.entailment import infer
from branchwork_resources.text import sentence_spans, stem, word_set, word_spans, words
from lore_assets import prose

LEAST_KEPT = 0.6
"""The share of each sentence's and each speech's words that must remain, in their order."""
MOST_NEW = 0.25
LEAST_ENTAILMENT = 0.8

_NEGATIONS = word_set(
    """almost barely hardly nearly neither never no nobody none nor not nothing nowhere only rarely scarcely seldom
    unless without"""
)
_CONTRACTED = re.compile(r"\w+n't|cannot|(?:do|does|did|is|are|was|were|has|have|had|could|would|should|ca|wo)nt")
_PERSONS = {
    **dict.fromkeys(("he", "him", "his"), "he"),
    **dict.fromkeys(("she", "her", "hers"), "she"),
    **dict.fromkeys(("i", "me", "my"), "i"),
}
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\d+")
_TOKEN = re.compile(r"\w+\s*|[^\w]\s*")

Change = tuple[str, str]
"""`kept`, `removed` or `added`, and the text."""


class _Word(NamedTuple):
    start: int
    end: int
    stem: str
    has_content: bool


def changes(draft: str, rewrite: str) -> Iterator[Change]:
    """Yield the differences between a draft and its rewrite, as pieces that are kept, removed or added."""
    old, new = _TOKEN.findall(draft), _TOKEN.findall(rewrite)
    for action, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces = [("kept", old[a:b])] if action == "equal" else [("removed", old[a:b]), ("added", new[c:d])]
        yield from ((what, "".join(tokens)) for what, tokens in pieces if tokens)


def is_faithful(draft: str, rewrite: str) -> bool:
    """Return whether every sentence, speech, name, number and negation is kept, and little is added.

    A sentence whose wording has changed must also entail the draft's, and be entailed by it.
    """
    old, new = _split_words(draft), _split_words(rewrite)
    for one, other in ((draft, rewrite), (rewrite, draft)):
        if not _names_and_numbers(one) <= set(words(other)) | _names_and_numbers(other):
            return False
    blocks = SequenceMatcher(None, [w.stem for w in old], [w.stem for w in new], autojunk=False).get_opcodes()
    kept: set[int] = set()
    place: dict[int, range] = {}
    for action, a, b, c, d in blocks:
        if action == "equal" or (b - a == d - c and all(map(_is_respelt, old[a:b], new[c:d]))):
            kept.update(range(a, b))
        if action != "equal" and _count_negations(old[a:b]) != _count_negations(new[c:d]):
            return False
        if action == "insert" and d - c > 2 and sum(word.has_content for word in new[c:d]) > 1:
            return False
        place |= {at: range(c + at - a, c + at - a + 1) if action == "equal" else range(c, d) for at in range(a, b)}
    if len(new) - len(kept) > max(2, MOST_NEW * len(new)):
        return False
    for start, end in [*sentence_spans(draft), *prose.speeches(draft)]:
        within = [at for at, word in enumerate(old) if start <= word.start < end]
        if len(kept.intersection(within)) < LEAST_KEPT * len(within):
            return False
    reworded = list(_reworded(draft, rewrite, old, new, place))
    verdicts = infer([*reworded, *((after, before) for before, after in reworded)], quick=True)
    return all(verdict.entailment >= LEAST_ENTAILMENT for verdict in verdicts)


def _reworded(
    draft: str, rewrite: str, old: list[_Word], new: list[_Word], place: dict[int, range]
) -> Iterator[tuple[str, str]]:
    """Yield each sentence that has lost or gained a content word or a pronoun, with what it became."""
    first = 0
    for start, end in sentence_spans(draft):
        if within := [at for at, word in enumerate(old) if start <= word.start < end]:
            last = len(new) if within[-1] == len(old) - 1 else max(first, place[within[-1]].stop)
            became, first = new[first:last], last
            if _content_stems_and_pronouns([old[at] for at in within]) != _content_stems_and_pronouns(became):
                yield draft[start:end].strip(), rewrite[became[0].start : became[-1].end] if became else ""


def _split_words(text: str) -> list[_Word]:
    """Split a text into words with their positions and stems. A contraction such as `can't` becomes two words."""
    found = []
    for start, end in word_spans(text):
        word = text[start:end].casefold().replace("’", "'")
        if _CONTRACTED.fullmatch(word):
            verb = re.sub(r"n'?t$|not$", "", word)
            found += [_Word(start, end, stem({"ca": "can", "wo": "will"}.get(verb, verb)), False)]
            found += [_Word(start, end, "not", False)]
        else:
            found += [_Word(start, end, word if word in _NEGATIONS else stem(word), bool(prose.content_words(word)))]
    return found


def _names_and_numbers(text: str) -> set[str]:
    return {name.casefold() for name in _NAME_OR_NUMBER.findall(text)}


def _count_negations(some: list[_Word]) -> Counter[str]:
    return Counter(word.stem for word in some if word.stem in _NEGATIONS)


def _content_stems_and_pronouns(some: list[_Word]) -> set[str]:
    return {_PERSONS.get(word.stem, word.stem) for word in some if word.has_content or word.stem in _PERSONS}


def _is_respelt(before: _Word, after: _Word) -> bool:
    """Return whether two words are alike enough for one to be a respelling of the other."""
    return before.stem[0] == after.stem[0] and SequenceMatcher(None, before.stem, after.stem).ratio() >= 0.5
