"""What the text itself shows about a name: where it stands, what kind of thing it is, and which words describe it."""

import heapq
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from lore_assets import prose
from lore_assets.extraction import lexicon
from lore_assets.mentions import Key, NameFinder, name_key
from lore_assets.store.entries import Kind
from lore_assets.store.lines import Line

QUOTES = 3
QUOTE_REACH = 130
"""A quote holds at most this many characters on each side of the name."""

_SPEECH = "|".join(sorted(lexicon.SPEECH))
_SPEAKS_BEFORE = re.compile(rf"[\"'’”] (?:{_SPEECH}) (?:the |his |her )?$")
_SPEAKS_AFTER = re.compile(rf" (?:{_SPEECH})\b")
_INSIDE = re.compile(r"\b(?:in|into|inside|across|through|throughout|within) (?:the )?$", re.IGNORECASE)
_TOWARDS = re.compile(r"\b(?:at|in|into|to|from|near) $", re.IGNORECASE)
_INTRODUCED = re.compile(r"\b(?:an?|called|named) (?:\w+ ){0,2}$", re.IGNORECASE)
_DESCRIBED = re.compile(r" (?:was|is|had|has|wore|stood|lay|sat|with)\b|, (?:an?|the|his|her|who|which|whose)\b")
_SPOKEN = re.compile(r"[\"“”‘]|’(?!\w)")


@dataclass(frozen=True, slots=True)
class Sighting:
    line: Line
    start: int
    end: int

    def before(self, reach: int = 40) -> str:
        return self.line.line_text[max(0, self.start - reach) : self.start]

    def after(self, reach: int = 40) -> str:
        return self.line.line_text[self.end : self.end + reach]

    def quote(self) -> str:
        """The sentence around the name, cut between words where it runs too far."""
        before, after = self.before(QUOTE_REACH), self.after(QUOTE_REACH)
        name = self.line.line_text[self.start : self.end]
        earlier, later = prose.sentences(before + name[0]), prose.sentences(name[-1] + after)
        before, after = earlier[-1][:-1], later[0][1:]
        if len(before) == QUOTE_REACH:
            before = before.split(" ", 1)[-1]
        if len(after) == QUOTE_REACH:
            after = after.rsplit(" ", 1)[0]
        return (before + name + after).strip()


def sightings(names: Sequence[str], lines: Iterable[Line]) -> dict[str, list[Sighting]]:
    finder = NameFinder([name] for name in names)
    seen: dict[str, list[Sighting]] = {name: [] for name in names}
    for line in lines:
        for mention in finder.find(line.line_text):
            seen[names[mention.owner]].append(Sighting(line, mention.start, mention.end))
    return seen


def core(name: str) -> Key:
    """The words that name the thing itself: `Queen` in `Queen of Hearts`. The last of them is its head."""
    key = name_key(name)
    return key[: key.index("of", 1)] if "of" in key[1:] else key


def shown_kind(name: str, seen: Sequence[Sighting]) -> Kind | None:
    """The kind, where the text leaves little doubt: it speaks, has a title or a telling noun, or has people in it."""
    words = core(name)
    by_noun = lexicon.NOUNS.get(words[-1])
    could_be_person = len(words) == 2 and name.istitle() and words[-1] in lexicon.SURNAMES
    if could_be_person and not any(s.before().lower().endswith("the ") for s in seen):
        by_noun = None
    spoken = sum(bool(_SPEAKS_BEFORE.search(s.before()) or _SPEAKS_AFTER.match(s.after())) for s in seen)
    if spoken and (by_noun is None or 10 * spoken >= len(seen)):
        return "character"
    if words[0] in lexicon.HONORIFICS - {"saint", "st"} or (words[0] in lexicon.RANKS and by_noun is None):
        return "character"
    if by_noun:
        return by_noun
    before = [s.before() for s in seen if not s.after().startswith(("'s", "’s"))]
    inside, towards = (sum(bool(cue.search(text)) for text in before) for cue in (_INSIDE, _TOWARDS))
    # People too are looked at and spoken to, so that sign needs many more cases.
    is_place = (inside >= 2 and 2 * inside >= len(seen)) or (towards >= 8 and 2 * towards >= len(seen))
    return "location" if is_place else None


def best_quotes(seen: Sequence[Sighting]) -> list[list[Any]]:
    """The first mention and the most descriptive others, as `[line ID, words]`.

    A tie goes to the earlier, so the quotes change, and the model is asked again, only when a better one is written.
    """
    others = {s.line.id: s for s in reversed(heapq.nlargest(4 * QUOTES, seen[1:], key=_descriptiveness))}
    others.pop(seen[0].line.id, None)
    best = sorted(others.values(), key=lambda s: (-_descriptiveness(s), s.line.line_number))[: QUOTES - 1]
    return [[s.line.id, s.quote()] for s in sorted([seen[0], *best], key=lambda s: s.line.line_number)]


def _descriptiveness(sighting: Sighting) -> int:
    before, after = sighting.before(60), sighting.after(60)
    described = 2 * bool(_DESCRIBED.match(after)) + bool(_INTRODUCED.search(before))
    return described + 2 * (not _SPOKEN.search(before + after)) + (len(before + after) >= 60)
