"""Predictions that are worded so as to come true whatever happens. What happened entails them, so it cannot tell."""

import re

from psychohistory_assets.cases.case import wording
from psychohistory_assets.words import content_words, stem, stems, word_set

_HEDGES = word_set("might could possibly perhaps maybe potentially whether either otherwise somehow")
_UNNAMED = word_set("something someone somebody somewhere anything anyone anybody whatever things stuff")
_OPEN_ENDED = {
    stem(word)
    for word in word_set("""
        happen occur unfold transpire develop development event incident situation circumstance matter affair news
        headline story attention spotlight update change alter shift move movement fluctuate vary volatile volatility
        adjust adjustment evolve act action activity measure decide decision choice respond response react reaction
        affect impact effect influence consequence implication repercussion fallout aftermath outcome result verdict
        winner involve address comment statement announcement stance consider weigh discuss handle
    """)
}
_LIGHT = {
    stem(word)
    for word in word_set("""
        make made take took taken get got give gave see seen saw come came go goes went put set hold held face issue
        announce report say said tell show reach experience undergo continue remain keep deal rule ruling position
        place step new next further more some any other another certain various several major big significant
        important notable public official political economic legal financial policy plan figure number time people
        later soon again eventually way kind sort part role note
    """)
}
_RANGE = r"(?:more|less|fewer|above|below|higher|lower|later|earlier|greater|over|under|so)\b"
_CHOICE = re.compile(rf"(\w+) (?:or|vs|versus) (?!{_RANGE})(\w+)")
_SLASH = re.compile(r"[^\W\d]{2,}\s*[/|]\s*[^\W\d]{2,}")
_ASIDE = re.compile(r" (?:after|following|amid|because|due|despite|citing|in response|as a result) ")
_NAME = re.compile(r"(?<=\s)[A-Z][\w'’-]*")


def is_catch_all(predicted: str, actual: str = "") -> bool:
    """Whether it hedges or names no definite happening. Words that the actual event uses are not held against it."""
    return _hedges(predicted, actual) or _is_open_ended(predicted, actual) or _says_too_little(predicted, actual)


def names(text: str) -> list[str]:
    """Capitalised words, except the first and except in a headline that capitalises nearly all."""
    found = _NAME.findall(text)
    return found if re.search(r"\s[a-z]{4}", text) else []


def _hedges(predicted: str, actual: str) -> bool:
    said, known = wording(predicted), wording(actual)
    return bool(
        set(said.split()).difference(known.split()) & (_HEDGES | _UNNAMED)
        or (re.search(r"\bmay\b", predicted) and not re.search(r"\bmay\b", actual))
        or any(choice[0] not in known for choice in _CHOICE.finditer(said))
        or any(choice.casefold() not in actual.casefold() for choice in _SLASH.findall(predicted))
    )


def _is_open_ended(predicted: str, actual: str) -> bool:
    """`The board decides` is open-ended; `the board decides to sell` and `shares fall after the decision` are not."""
    words = _ASIDE.split(wording(predicted))[0].split()
    allowed = stems(actual) | stems(" ".join(names(predicted)))
    marks = [index for index, word in enumerate(words) if stem(word) in _OPEN_ENDED - allowed]
    if not marks:
        return False
    rest = words[marks[-1] + 1 :]
    spelt_out = rest[:1] in (["to"], ["by"], ["that"], ["in"], ["not"]) and _informative(" ".join(rest), predicted)
    is_verb = words[marks[-1]] not in ("response", "reaction") and not words[marks[-1]].startswith(("respond", "react"))
    return not (spelt_out and (is_verb or rest[0] == "by"))


def _says_too_little(predicted: str, actual: str) -> bool:
    """It has nothing but names and light words, or it repeats the actual event's topic and drops what happened."""
    subject = stems(predicted.split(" ", 1)[0])
    said = _informative(predicted, predicted) - subject
    if not actual:
        return len(content_words(predicted)) < 2 or not (said or stems(predicted) & _LIGHT)
    happened = _informative(actual, actual) - stems(actual.split(" ", 1)[0])
    if said - stems(actual):
        return False
    kept = said & happened
    if 2 * len(kept) > len(happened) or (not happened and stems(actual) <= stems(predicted)):
        return False
    if len(stems(predicted) & stems(actual)) >= max(len(stems(actual)) / 2, 5):
        return False
    verb = _verb(actual)
    return len(content_words(predicted)) < 2 or (verb not in stems(predicted) and len(kept) < 3)


def _informative(text: str, within: str) -> set[str]:
    return stems(text) - _LIGHT - _OPEN_ENDED - stems(" ".join(names(within)))


def _verb(headline: str) -> str | None:
    """A headline's verb is most often its first word in lower case that ends in -s or -ed."""
    found = (word for word in re.findall(r"(?<=\s)[a-z]+(?:s|ed)\b", headline) if content_words(word))
    return next(map(stem, found), None)
