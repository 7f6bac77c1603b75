"""Telling what the narrator says from what the characters do."""

import re
from collections.abc import Sequence

from branchwork_resources import text
from sweepweave_assets.scoring.reader.excerpt import Excerpt

_SPEECH = re.compile(
    r"""
    "[^"\n]*"? | „[^“”\n]*[“”]? | “[^”\n]*”? | «[^»\n]*»? | 「[^」\n]*」? | ^[—–].*
    | (?<!\w)[‘'](?=\w)(?:[^‘'’\n]|['’](?=\w))*[.,!?…—]['’]
    """,
    re.VERBOSE | re.MULTILINE,
)
_TITLES = frozenset(["the", "old", "young", "mrs", "miss", "madame", "monsieur", "sir", "lady", "lord", "doctor"])


def speeches(prose: str) -> list[str]:
    return _SPEECH.findall(prose)


def narration(prose: str) -> str:
    return _SPEECH.sub(" ", prose)


def narrated_sentences(prose: str) -> list[str]:
    """The sentences in which nobody speaks."""
    return [sentence for sentence in text.sentences(prose) if narration(sentence) == sentence]


def story(excerpt: Excerpt) -> str:
    """The text less an opening's first line, which may tell the player whom they play."""
    first, _, rest = excerpt.text.strip().partition("\n")
    framed = excerpt.kind == "scene" and not excerpt.before and rest and len(text.sentences(first)) == 1
    return rest if framed else excerpt.text


def _spellings(name: str) -> str:
    """A pattern for a name, or any distinctive word of it."""
    parts = [part for part in name.split() if len(part) > 2 and part.casefold() not in _TITLES]
    return rf"(?<!\w)(?:{'|'.join(map(re.escape, [name, *parts]))})(?!\w)"


def names(prose: str, name: str) -> bool:
    return bool(name.strip() and re.search(_spellings(name), prose))


def nameless(prose: str, cast: Sequence[str]) -> str:
    for name in filter(str.strip, cast):
        prose = re.sub(_spellings(name), "someone", prose)
    return prose
