"""Patterns that constrain the writer's prose, and functions that clean up a line of a reply.

The patterns say how many sentences there are, and leave the words, in any script, to the model. The number of words in
a sentence is limited, which stops a run-on wherever the grammar is enforced. They admit no markup: the engine renders
text as HTML and gives double square brackets a meaning.
"""

import re
from functools import cache
from itertools import takewhile

from branchwork_resources.models.language.pattern import Pattern, chars, one_of, optional, repeat, sequence

LONGEST_SENTENCE, LONGEST_CLAUSE, LONGEST_ROLE = 60, 30, 14
_STOPS = ".!?…。！？؟।"
_QUOTES = '"“”«»„「」'
_HONORIFIC = sequence(one_of("Dr", "Mr", "Mrs", "Ms", "St", "Prof", "Lt", "M"), ". ")
_BEFORE_A_POINT = optional(one_of(_HONORIFIC, sequence(repeat(chars("0-9"), 1, 3), ".")))
_STOP = sequence(optional(" "), one_of(chars(_STOPS), "...", "?!"))
_END = sequence(_STOP, optional(chars("\"”’'」』“)")), optional(" »"))


def _letter(excluded: str) -> Pattern:
    """Return a pattern for one character of a word: no space, markup, end of sentence or `excluded` character."""
    return chars(rf"^<>\[\]* \n\r\t{excluded}{_STOPS}")


def _word(excluded: str = "", letters: int | None = None) -> Pattern:
    """Return the pattern of a word that has none of the characters in `excluded`, and about `letters` at most.

    The full stop in `Dr.` or `3.5` does not end a sentence. Where any characters are excluded, the word cannot start
    with a single quotation mark either. The limit stops a model that has run out of words from joining them.
    """
    first = _letter(excluded and f"{excluded}'‘")
    return sequence(_BEFORE_A_POINT, first, repeat(_letter(excluded), 0, letters))


_WORD, _SHORT = _word(), _word(_QUOTES, 30)


def phrase(most: int, word: Pattern = _WORD) -> Pattern:
    """Return the pattern of up to `most` words, with no full stop."""
    return sequence(word, repeat(sequence(" ", word), 0, most - 1))


def _several(one: Pattern, least: int, most: int) -> Pattern:
    """Return a pattern for `least` to `most` repeats of another, with an optional space between them."""
    return one if most == 1 else sequence(one, repeat(sequence(optional(" "), one), least - 1, most - 1))


@cache
def sentences(least: int, most: int) -> Pattern:
    """Return the pattern of `least` to `most` whole sentences."""
    return _several(sequence(phrase(LONGEST_SENTENCE), _END), least, most)


@cache
def note(most: int) -> Pattern:
    """Return the pattern of a line of a plan, which has up to `most` sentences.

    It needs no final full stop, since a model that must end with one adds words to make a sentence.
    """
    words, stop = phrase(LONGEST_SENTENCE), sequence(optional(" "), chars(_STOPS))
    return sequence(words, *[optional(stop, " ", words)] * (most - 1), optional(stop))


NAME = phrase(3, _word(_QUOTES + "0-9_:,;()", 30))
ROLE = sequence(phrase(LONGEST_ROLE, _SHORT), optional("."))
TITLE = sequence(phrase(9, _SHORT), optional("."))
CLAUSE = sequence(phrase(LONGEST_CLAUSE, _SHORT), optional(_END))
"""The pattern of an option or a fact, on one line."""
SHORT_CLAUSE = sequence(phrase(12, _word(_QUOTES + ",;:()–—", 30)), optional(_END))
"""The pattern of a few words with no commas, dashes or brackets, since a small model invents things in asides."""
ANY_LINE = repeat(chars("^\\n"), 1)


def plain(text: str) -> str:
    """Remove any markup, and close a speech that was left open."""
    text = " ".join(re.sub(r"<[^<>]*>|[<>\[\]*`]", "", text).split())
    if text.count('"') % 2:
        text = re.sub("^([^“”„]*)[“”]$", r'\1"', text)
    return text + '"' * (text.count('"') % 2) + "”" * (text.count("“") > text.count("”") > 0)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_sentence(note: str) -> str:
    """Return a text with a capital letter, and with a full stop if it ends in a letter or a digit."""
    return capitalised(note) + "." * note[-1:].isalnum()


def as_name(words: str) -> str:
    """Return a name without the words that follow it, as in `Elara the apothecary's`."""
    first, *rest = words.split() or [""]
    return " ".join([first, *takewhile(lambda word: word[0].isupper(), rest)])


def as_title(words: str) -> str:
    """Capitalise a title's first letter, and drop its final full stop."""
    return capitalised(words.removesuffix("."))


def as_statement(words: str) -> str:
    """Return a fact as it is named in the file and quoted in labels, which cannot hold a colon."""
    return capitalised(plain(words).replace(":", ",").rstrip(".。"))


def as_role(words: str) -> str:
    """Drop the final full stop from the words that describe a character's role."""
    return words.removesuffix(".")


def as_option(words: str) -> str:
    """Return an option as a sentence, without a last clause such as `, saying,` that leads into a speech."""
    return as_sentence(re.sub(r"(?:,[^,]*)?[,:]$", "", words))
