"""Tell whether a line's words are the writer's own or came from a suggestion."""

from functools import lru_cache
from itertools import pairwise

from branchwork_resources.text import words
from lore_assets import prose

FEW_WORDS = 4
TELLING_PAIRS = 5
"""Two texts that share this many pairs of neighbouring words do not share them by chance."""


@lru_cache(10_000)
def draws_on(text: str, suggestion: str) -> bool:
    """Return whether enough of the suggestion's wording is left in the text to say that the model had a part in it."""
    written, offered = words(text), words(suggestion)
    if min(len(written), len(offered)) < 2:
        return not set(written).isdisjoint(offered)
    if max(len(written), len(offered)) <= FEW_WORDS:
        return 2 * len(set(written) & set(offered)) >= max(len(written), len(offered))
    own, suggested = _word_pairs(written), _word_pairs(offered)
    shared = len(own & suggested)
    return shared >= TELLING_PAIRS or (shared > 0 and 4 * shared >= min(len(own), len(suggested)))


def share_of(paragraph: str, suggestion: str | None) -> str | None:
    """Return the part of a suggestion that belongs to one of several paragraphs, or None if no part does."""
    if suggestion is None:
        return None
    if f" {' '.join(paragraph.split())} " in f" {' '.join(suggestion.split())} ":
        return paragraph
    return suggestion if draws_on(paragraph, suggestion) else None


def _word_pairs(text: list[str]) -> set[tuple[str, str]]:
    """Return the pairs of neighbouring words, except those made only of words such as `of` and `the`."""
    return {pair for pair in pairwise(text) if not prose.FUNCTION_WORDS.issuperset(pair)}
