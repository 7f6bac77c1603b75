"""Splitting text in any script into sentences, words and stems, with Wikimedia's sentencex, ICU and Snowball."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import sentencex
import Stemmer
from icu4py.breakers import WordBreaker

LIBRARIES = ("icu4py", "pystemmer", "sentencex")
"""Their versions are part of the version of whatever is computed from this package."""

Span = tuple[int, int]

_LINE = re.compile(r"[^\n]+")
_CLOSING_EMPHASIS = re.compile(r"(?<=[.!?…])[*_]+")
_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can hold one, and the libraries cannot.
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_LANGUAGES = {"ARABIC": "arabic", "CYRILLIC": "russian", "DEVANAGARI": "hindi", "GREEK": "greek", "TAMIL": "tamil"}


def sentence_spans(text: str) -> list[Span]:
    """Return the start and end of each sentence, with the space that follows it. Together they cover the text.

    A line break always ends a sentence. A stop within a quotation does not, so a speech stays with its speaker.
    """
    starts = []
    for line in _LINE.finditer(_SURROGATE.sub("\ufffd", text)):
        unmarked = _CLOSING_EMPHASIS.sub(lambda marks: " " * len(marks[0]), line[0])
        for found in sentencex.get_sentence_boundaries("en", unmarked):
            piece = unmarked[found["start_index"] : found["end_index"]]
            if piece.strip():
                starts.append(line.start() + found["end_index"] - len(piece.lstrip()))
    return list(pairwise([0, *starts[1:], len(text)])) if text else []


def sentences(text: str) -> list[str]:
    """Split text into sentences, without the space around them."""
    return [sentence for start, end in sentence_spans(text) if (sentence := text[start:end].strip())]


def word_spans(text: str) -> Iterator[Span]:
    """Yield the start and end of each word or number.

    `Odile's` is one word and `well-known` is two. Chinese and Thai are split with a dictionary.
    """
    # Its own offsets count UTF-16 units, not characters.
    spans = pairwise(accumulate(map(len, _pieces(text)), initial=0))
    return (span for span in spans if _LETTER_OR_DIGIT.search(text, *span))


def words(text: str) -> list[str]:
    """Split text into case-folded words and numbers, with apostrophes and accents normalised."""
    text = unicodedata.normalize("NFC", text.casefold()).replace("’", "'")
    return list(filter(_LETTER_OR_DIGIT.search, _pieces(text)))


def word_set(listed: str) -> frozenset[str]:
    """Split a string at white space into a set, so that a long list of words can be written as one string."""
    return frozenset(listed.split())


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    """Return the stem of a case-folded word, such as `count` for `counted`. The Latin script is taken for English."""
    script = unicodedata.name(word[:1] or " ", "").partition(" ")[0]
    return _stemmer(_LANGUAGES.get(script, "english")).stemWord(word)


def stems(text: str) -> list[str]:
    """Return the stem of each word in a text."""
    return [stem(word) for word in words(text)]


def _pieces(text: str) -> WordBreaker:
    """Return an iterator over a text's words, and the spaces and punctuation between them."""
    return WordBreaker(_SURROGATE.sub(" ", text).replace("_", " "), "en")


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)  # Its own cache is not safe among threads.
