"""The patterns that prose must follow, and the cleaning of prose that followed none.

They say how many sentences there are, and leave the words, in any script, to the model. A sentence has at most so many
words, which stops a run-on wherever the grammar is enforced. They admit no markup: the engine renders text as HTML and
gives double square brackets a meaning.
"""

import re
from functools import cache
from itertools import takewhile

from branchwork_resources.models.language.pattern import Pattern, chars, one_of, optional, repeat, sequence

LONGEST_SENTENCE, LONGEST_ROLE = 60, 14
_STOPS = ".!?…。！？؟।"
_QUOTES = '"“”«»„「」'
_HONORIFIC = sequence(one_of("Dr", "Mr", "Mrs", "Ms", "St", "Prof", "Lt", "M"), ". ")
_BEFORE_A_POINT = optional(one_of(_HONORIFIC, sequence(repeat(chars("0-9"), 1, 3), ".")))
_STOP = sequence(optional(" "), one_of(chars(_STOPS), "...", "?!"))
_END = sequence(_STOP, optional(chars("\"”’'」』“)")), optional(" »"))


def _letter(less: str) -> Pattern:
    return chars(rf"^<>\[\]* \n\r\t{less}{_STOPS}")


def _word(less: str = "", letters: int | None = None) -> Pattern:
    """The point in a title or a number ends no sentence. One with no double quotation marks opens no single ones.

    A model that has run out of words joins them, as far as `letters` lets it.
    """
    first = _letter(less and f"{less}'‘")
    return sequence(_BEFORE_A_POINT, first, repeat(_letter(less), 0, letters))


_WORD, _UNQUOTED, _SHORT = _word(), _word(_QUOTES), _word(_QUOTES, 30)


def phrase(most: int, word: Pattern = _WORD, first: Pattern | None = None, least: int = 1) -> Pattern:
    """Up to this many words, with no full stop."""
    return sequence(first or word, repeat(sequence(" ", word), least - 1, most - 1))


def _several(one: Pattern, least: int, most: int) -> Pattern:
    return one if most == 1 else sequence(one, repeat(sequence(optional(" "), one), least - 1, most - 1))


@cache
def sentences(least: int, most: int) -> Pattern:
    return _several(sequence(phrase(LONGEST_SENTENCE), _END), least, most)


@cache
def narration(least: int, most: int) -> Pattern:
    """Sentences of which none opens with a quotation mark. Talk has a line of its own, whose speaker is known."""
    return _several(sequence(phrase(LONGEST_SENTENCE, first=_UNQUOTED), _END), least, most)


@cache
def speech(least: int, most: int, language: str) -> Pattern:
    """Sentences in one pair of quotation marks. Free to go on after it, a model answers for the player."""
    said = _several(sequence(phrase(LONGEST_SENTENCE, _UNQUOTED), _STOP), least, most)
    # Wherever a space may come before the closing mark, a model that wanted one more sentence takes it.
    gap = [optional(" ")] if language == "fr" else []
    return sequence(chars('"“„「«'), *gap, said, *gap, chars('"”“」»'))


@cache
def note(most: int, least_words: int = 1) -> Pattern:
    """A line of a plan. A model that is made to end one with a full stop adds words until it has a sentence."""
    words, stop = phrase(LONGEST_SENTENCE, _UNQUOTED), sequence(optional(" "), chars(_STOPS))
    first = phrase(LONGEST_SENTENCE, _UNQUOTED, least=least_words)
    return sequence(first, *[optional(stop, " ", words)] * (most - 1), optional(stop))


NAME = phrase(3, _word(_QUOTES + "0-9_:,;()", 30))
ROLE = sequence(phrase(LONGEST_ROLE, _SHORT), optional("."))
TITLE = sequence(phrase(9, _SHORT), optional("."))


@cache
def action(least: int = 1) -> Pattern:
    """One clause, which ends its label's sentence. Allowed a capital or a comma, a model gives a speech or a list."""
    first = sequence(_letter(_QUOTES + "'‘(A-Z0-9"), repeat(_letter(",;"), 0))
    return sequence(phrase(24, _word(_QUOTES + ",;"), first, least), optional("."))


def plain(text: str) -> str:
    """Less any markup, and with a speech that was left open closed."""
    text = " ".join(re.sub(r"<[^<>]*>|[<>\[\]*`]", "", text).split())
    if text.count('"') % 2:
        text = re.sub("^([^“”„]*)[“”]$", r'\1"', text)
    return text + '"' * (text.count('"') % 2) + "”" * (text.count("“") > text.count("”") > 0)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_sentence(note: str) -> str:
    return capitalised(note) + "." * note[-1:].isalnum()


def as_name(words: str) -> str:
    """Less what follows it, as in `Elara the apothecary's`."""
    first, *rest = words.split() or [""]
    return " ".join([first, *takewhile(lambda word: word[0].isupper(), rest)])


def as_title(words: str) -> str:
    return capitalised(words.removesuffix("."))


def untagged(text: str) -> str:
    """Less the few words, such as `Mara says,`, that go before its first speech."""
    return re.sub(rf"^[^{_QUOTES}]{{1,60}}?(?::| says,| said,) (?=[{_QUOTES}])", "", text)


def opens_with_speech(text: str) -> bool:
    return text.startswith(tuple(_QUOTES))
