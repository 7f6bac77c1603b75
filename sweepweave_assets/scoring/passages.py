"""A passage's text as a player sees it, and its words and phrases."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

from branchwork_resources import text
from sweepweave_assets.storyworld import Encounter

PHRASE = 4
"""The number of words in a phrase, wherever repeated phrases are counted."""
LONGEST_QUOTATION = 240
"""A quotation of more characters than this loses its middle."""
T = TypeVar("T")
STOPS = ".!?…。！？؟۔।॥։።"
CLOSERS = "\"'”’“»«›」』)）]*_"
_MARKUP = re.compile(r"</?(?:[abipu]|br|hr|em|strong|span|div|img|h[1-6]|[ou]l|li|blockquote)\b[^<>]{0,500}>", re.I)
_PAGE_TURN = re.compile(r"\[\[[^\[\]]{0,200}\|continue\]\]")


def words(prose: str) -> list[str]:
    """Return the words in lower case, without numbers."""
    return [word for word in text.words(prose) if not word[0].isdigit()]


def phrases(found: Sequence[T]) -> list[tuple[T, ...]]:
    """Return every run of `PHRASE` words."""
    return [tuple(found[start : start + PHRASE]) for start in range(len(found) - PHRASE + 1)]


def name_words(names: Iterable[str]) -> set[str]:
    """Return the words by which these characters can be recognised."""
    return {word for name in names for word in words(name) if len(word) > 2 and word != "the"}


def plain(written: str) -> str:
    """Return the text as the engine's page shows it, without markup."""
    shown = html.unescape(_MARKUP.sub(" ", _PAGE_TURN.sub("\n", written)))
    return "\n".join(" ".join(line.split()) for line in shown.splitlines() if line.strip())


def told(encounter: Encounter) -> str:
    """Return an encounter's plain text, without an ending's closing line, such as "The End"."""
    story, _, last = (whole := plain(encounter.text)).rpartition("\n")
    return story if story and not encounter.options and len(last.split()) <= 3 and len(last) <= 20 else whole


def quoted(prose: str) -> str:
    """Return prose in quotation marks, on one line and short enough for a message."""
    line = " ".join(prose.split())
    return f'"{line}"' if len(line) <= LONGEST_QUOTATION else f'"{line[:160]} … {line[-70:]}"'
