"""The patterns that prose must follow, and the cleaning of prose that followed none.

They count sentences and never characters, so nothing is cut off. They admit no markup: the engine renders text as
HTML and gives double square brackets a meaning.
"""

import re

from resources.language_model.pattern import Pattern, chars, one_of, optional, repeat, sequence

_LETTERS = "a-zà-öø-ÿ"
_WORD = repeat(chars(f"A-Z{_LETTERS}0-9'’-"), 1)
_TITLED_WORD = sequence(optional(one_of("Dr", "Mr", "Mrs", "Ms", "St"), ". "), _WORD)
_NEXT_WORD = sequence(optional(chars(",;")), " ", _TITLED_WORD)
_FIRST_WORD = sequence(
    optional(one_of("Dr", "Mr", "Mrs", "Ms"), ". "), chars("A-Z"), repeat(chars(f"A-Z{_LETTERS}0-9'’-"), 0)
)
_STOP = chars(".!?")

SENTENCE = sequence(_FIRST_WORD, repeat(_NEXT_WORD, 2), _STOP)
SPEECH = sequence(
    '"',
    _FIRST_WORD,
    repeat(_NEXT_WORD, 1),
    _STOP,
    repeat(sequence(" ", _FIRST_WORD, repeat(_NEXT_WORD, 0), _STOP), 0, 2),
    '"',
)
TITLE = sequence(chars("A-Z"), _WORD, repeat(sequence(" ", _WORD), 0))
ROLE = sequence(one_of("a", "an", "the"), repeat(sequence(" ", _WORD), 1), optional("."))
ACTION = sequence(repeat(chars(_LETTERS), 2), repeat(sequence(" ", _TITLED_WORD), 2), ".")


def sentences(least: int, most: int, start: str | None = None) -> Pattern:
    """A paragraph, whose first words may be given."""
    first = (
        sequence(start, optional("'", repeat(chars("a-z"), 1, 2)), repeat(_NEXT_WORD, 2), _STOP) if start else SENTENCE
    )
    return sequence(first, repeat(sequence(" ", SENTENCE), least - 1, most - 1)) if most > 1 else first


def name(initial: str) -> Pattern:
    return sequence(initial, repeat(chars(_LETTERS), 2))


def plain(text: str) -> str:
    return " ".join(re.sub(r"<[^<>]*>|[<>\[\]*`]", " ", text).split())
