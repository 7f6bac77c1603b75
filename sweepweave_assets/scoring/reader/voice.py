"""Whether a passage keeps to its story's language, person, tense and speakers. All but the first are counted words."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from branchwork_resources import text
from sweepweave_assets.scoring.reader.excerpt import Excerpt
from sweepweave_assets.scoring.reader.finding import Finding, quoted
from sweepweave_assets.scoring.reader.speech import names, narration, speeches, story

_PERSONS = {
    "en": {
        "first": r"\bI\b|\b(?i:me|my|myself)\b",
        "second": r"(?i)\b(?:you|your|yours|yourself)\b",
    },
    "fr": {"first": r"(?i)\b(?:je|me|moi|mon|ma|mes)\b|\b[jm]['’]", "second": r"(?i)\b(?:vous|votre|vos|tu|toi|tes)\b"},
    "de": {"first": r"(?i)\b(?:ich|mich|mir|mein\w*)\b", "second": r"(?i)\b(?:du|dich|dir|dein\w*)\b"},
}
_ANYONE = re.compile(r"(?i)\b(?:if|when) you\b[^.!?]*")  # "If you see mist in March" may be said to anyone.
_IRREGULAR = (
    "said|told|took|gave|went|came|saw|sat|stood|held|made|knew|thought|found|left|ran|kept|drew|spoke|began|felt"
    "|got|fell|threw|wrote|brought|caught|heard|shook|rose|sang|ate|drank|sent|met|led|lost|broke|slid|sank|swore"
)
_SUBJECT = r"(?:\b(?i:he|she|it|they|we|you|i)|\b[A-Z][a-z]+) "
_TENSES = {
    "en": {
        "past": rf"\b(?:was|were|had|did)\b|{_SUBJECT}(?:{_IRREGULAR}|[a-z]+[a-df-z]ed)\b",
        "present": (
            r"\b(?:is|are|am|has|does|says|asks)\b|\b(?i:he|she|it) (?!was\b)[a-z]{2,}s\b"
            r"|\b(?!Th|H[ei][rs]|Your|My|Its|Two|Some|All|No)[A-Z][a-z]+ (?!was\b|his\b)[a-z]{2,}[^s\W]s\b"
            rf"|\b(?:You|I) (?!(?:{_IRREGULAR}|was|were|had|did|[cw]ould|never|put|set|let|cut|read|shut"
            r"|\w+(?:ed|ly))\b)\w+"
        ),
    },
    "fr": {
        "past": r"\b(?:(?!(?:f|l|s|pl|tr|extr|portr|parf|souh)ait\b)\w+[^r\W]ai(?:t|ent)|\w+èrent|fut|eut|fit|prit)\b",
        "present": r"\b(?:est|sont|êtes|suis|avez|fait|va|peut|veut|doit)\b|\b(?i:vous) \w+[^i\W]ez\b",
    },
    "de": {
        "past": r"\b(?:war|waren|warst|hatte|hatten|sagte|ging)\b",
        "present": r"\b(?:ist|sind|bist|hat|sagt|geht)\b",
    },
}
_PLAYER_SPEAKS = re.compile(
    r"\b(?:[Yy]ou|I) (?:say|said|ask|tell|told|whisper|call|shout|repl|answer|add|murmur|cr[yi])"
)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@lru_cache(maxsize=4096)
def _languages(prose: str) -> dict[str, float]:
    return dict(_identifier().rank(prose))


def language_of(prose: str) -> str:
    return next(iter(_languages(prose)))


def strays(prose: str, language: str) -> bool:
    """Only what is plain counts: short texts and near languages confuse the identifier, and some it does not know."""
    chances = _languages(prose)
    return len(text.words(prose)) >= 8 and max(chances.values()) > 0.8 and chances.get(language, 1) < 0.005


def _counts(patterns: dict[str, dict[str, str]], prose: str, language: str) -> Counter[str]:
    told = narration(prose)
    return +Counter({name: len(re.findall(pattern, told)) for name, pattern in patterns.get(language, {}).items()})


def persons(prose: str, language: str) -> Counter[str]:
    """The narrator's pronouns, by person. Empty for a language whose words are not listed here."""
    return _counts(_PERSONS, _ANYONE.sub("", narration(prose)), language)


def tenses(prose: str, language: str) -> Counter[str]:
    return _counts(_TENSES, prose, language)


def knows(language: str) -> bool:
    return language in _PERSONS


def voice(excerpt: Excerpt, language: str) -> Iterator[Finding]:
    prose = story(excerpt)
    if excerpt.language and strays(prose, excerpt.language):
        yield Finding("wrong_language", 0.9, f"It is in {language_of(prose)}, and not in {excerpt.language}.", True)
        return
    if excerpt.kind == "option":
        return
    if excerpt.person and knows(language):
        used, player = persons(prose, language), excerpt.cast[0] if excerpt.cast else ""
        others = [person for person in used if person != excerpt.person]
        if others or (excerpt.person != "third" and player and not used and names(narration(prose), player)):
            reason = f"It is told in the {(others or ['third'])[0]} person, and the story in the {excerpt.person}."
            sure = used.total() - used[excerpt.person] > used[excerpt.person] or not others
            yield Finding("wrong_person", 0.45 if sure else 0.2, reason, sure)
    if excerpt.tense:
        used = tenses(prose, language)
        if (astray := used.total() - used[excerpt.tense]) > 2 * used[excerpt.tense]:
            # A story in the present recalls its past, and an ending looks ahead from it.
            sure = astray >= 3 and not used[excerpt.tense] and excerpt.kind != "ending"
            yield Finding("wrong_tense", min(0.45, 0.12 * astray), f"It leaves the {excerpt.tense} tense.", sure)
    yield from _speakers(prose, excerpt.cast)


def _speakers(prose: str, cast: tuple[str, ...]) -> Iterator[Finding]:
    """Where the narrator names one character alone, it is they who speak, and nobody calls themselves by name."""
    told = narration(prose)
    present = [name for name in cast if name and names(told, name)]
    if len(present) != 1 or _PLAYER_SPEAKS.search(told) or present[0] == cast[0]:
        return
    surname = present[0].split()[-1]
    for speech in speeches(prose):
        if names(speech, surname) and not re.search(
            rf"(?:I am|I['’]m|name is|name['’]s|[Cc]all me|This is) [\w ]*{re.escape(surname)}", speech
        ):
            yield Finding(
                "wrong_speaker", 0.5, f"{present[0]} speaks to or of {present[0]}: {quoted(speech[1:-1])}", True
            )
            return
