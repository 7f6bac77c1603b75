"""Choose the sentences that say most about a name. An entry's description is based on these alone."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from lore_assets import prose
from lore_assets.mentions import Mention, NameFinder

Quote = list[Any]
"""A line's ID and one whole sentence of it."""

QUOTES = 3
HANDY_CHARACTERS = 350
MOST_CHARACTERS = 1200

_INTRODUCED = re.compile(r"\b(?:an?|called|named) (?:\w+ ){0,2}$", re.IGNORECASE)
_DESCRIBED = re.compile(r" (?:was|is|had|has|wore|stood|lay|sat|with)\b|, (?:an?|the|his|her|who|which|whose)\b")
_SPOKEN = re.compile(r"[\"“”‘]|’(?!\w)")


def best(names: Sequence[str], texts: Iterable[tuple[int, str]]) -> list[Quote]:
    """Return the most descriptive sentences that mention one of the names, at most one from each line.

    A tie goes to the earlier, so the quotes change, and the model is asked again, only when a better one is written.
    """
    finder = NameFinder([names])
    ranked = sorted(
        (-_descriptiveness(sentence, mention), line_id, sentence)
        for line_id, text in texts
        for sentence in prose.sentences(text)
        if len(sentence) <= MOST_CHARACTERS
        for mention in finder.find(sentence)[:1]
    )
    chosen: dict[int, str] = {}
    for _, line_id, sentence in ranked:
        chosen.setdefault(line_id, sentence)
    return [list(quote) for quote in chosen.items()][:QUOTES]


def as_description(quotes: Sequence[Quote]) -> str:
    """Return the best quote in quotation marks. It serves as the description until the model has written one."""
    if not quotes:
        return ""
    words = " ".join(quotes[0][1].split())
    if words.count("“") != words.count("”"):
        words = words.strip("“”")
    return f"“{words.replace('“', '‘').replace('”', '’')}”"


def _descriptiveness(sentence: str, mention: Mention) -> int:
    """Score how much a sentence is likely to say about a name in it. Narration that describes it scores highest."""
    described = 2 * bool(_DESCRIBED.match(sentence, mention.end)) + bool(_INTRODUCED.search(sentence[: mention.start]))
    return (
        described + 2 * (not _SPOKEN.search(sentence)) + (len(sentence) >= 60) - 2 * (len(sentence) > HANDY_CHARACTERS)
    )
