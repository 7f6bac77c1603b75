"""Cutting a line into claims: short statements that say by name whom they are about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

import regex

from branchwork_resources.text import stem, words
from lore_assets import prose
from lore_assets.continuity.topics import IDLE, QUALITIES, topics_of
from lore_assets.entry import LoreEntry
from lore_assets.extraction import lexicon, people
from lore_assets.extraction.name_model import is_common_word
from lore_assets.mentions import NameFinder, name_key

NARRATOR = "I"
LONGEST_CLAIM = 400

_COPULAS = frozenset(("is", "are", "was", "were", "been", "of"))
_BREAK = regex.compile(
    r"[;:] |(?<=[.!?]) (?=\p{Lu})(?<!\b(?:Mrs?|Ms|Dr|St|\p{Lu})\. )"
    r"|, (?:and|but|for|so|yet) (?=(?:he|she|I|it|they|we|there|his|her|my|\p{Lu}\w+) )"
)
_CAPITALISED = regex.compile(r"(?:(?:Mrs?|Ms|Dr|St)\. )?\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+)*")
_PRONOUN = regex.compile(r"\b(?:(she|her)|he|his|him)\b", regex.IGNORECASE)
_FIRST_PERSON = regex.compile(r"\b(?:I|[Mm]y|me)\b")
_UNASSERTED = regex.compile(
    r"\?|\b(?:if|whether|suppose[ds]?|perhaps|maybe|wish(?:ed)?|dream(?:ed|t)|imagined|pretend\w*|lied|might)\b",
    regex.IGNORECASE,
)
_INTENDED = regex.compile(r"\b(?:shall|will|would|must|should)\b|['’]ll\b")
_CONDITION = regex.compile(r",? (?:as )?(?:if|though|whether) .*")


@dataclass(frozen=True)
class Name:
    start: int
    end: int
    name: str
    is_person: bool


@dataclass(frozen=True)
class Claim:
    """`sentence` is as the line has it. `text` is one clause of that, with each name in its entry's form."""

    sentence: str
    text: str
    names: tuple[str, ...]
    persons: tuple[str, ...]
    narrated: bool

    @cached_property
    def rest(self) -> str:
        """The text without its names."""
        text = self.text
        for name in sorted(set(self.names) - {NARRATOR}, key=len, reverse=True):
            text = text.replace(name, "it")
        return text

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(prose.content_stems(self.rest)) - IDLE

    @cached_property
    def topics(self) -> set[str]:
        return topics_of(self.rest)

    @cached_property
    def qualified(self) -> set[tuple[str, str]]:
        """Each thing with the sort of quality that it is given: `eye` and a colour, in `her eyes were grey`."""
        tokens, found = words(self.text), set()
        for at, token in enumerate(tokens):
            before = tokens[max(0, at - 5) : at]
            linked = [word for place, word in enumerate(before) if _COPULAS.intersection(before[place + 1 : place + 3])]
            following = takewhile(lambda word: word not in prose.FUNCTION_WORDS, tokens[at + 1 : at + 4])
            things = {stem(word) for word in (*linked, *following) if not topics_of(word) & QUALITIES} & self.stems
            # In `Room 12 was empty` the number counts nothing.
            counts = any(word.endswith("s") and stem(word) in things for word in tokens[at + 1 : at + 4])
            qualities = topics_of(token) & (QUALITIES if counts or linked else QUALITIES - {"#number"})
            found |= {(thing, quality) for thing in things for quality in qualities}
        return found

    def shared_names(self, other: "Claim") -> list[tuple[str, str]]:
        """Each name that both have, in this claim's form and the other's."""
        return [(mine, theirs) for mine in self.names for theirs in other.names if is_same(mine, theirs)]


def is_same(one: str, other: str) -> bool:
    first, second = people.parse(one), people.parse(other)
    return one == other or first.shortens(second) or second.shortens(first)


class Cast:
    """The story's names: those of its lore, and any capitalised words that the lore has not caught up with."""

    def __init__(self, lore: Sequence[LoreEntry]) -> None:
        self._lore = [entry for entry in lore if not entry.entity_name.islower()]
        self._finder = NameFinder.of(self._lore)
        self._forms = {entry.entity_name: entry.names for entry in self._lore}

    def forms(self, name: str) -> list[str]:
        """Words by which to look for the name."""
        parts = (word for form in self._forms.get(name, [name]) for word in name_key(form))
        return [word for word in parts if word not in lexicon.HONORIFICS and word not in ("of", "the")]

    def claims(self, line: str, previous: str = "") -> list[Claim]:
        """`previous` is the text before, where a pronoun's name may be."""
        recent: list[str] = []
        for sentence in prose.sentences(prose.narration(previous))[-4:]:
            recent = [name.name for name in self._names(sentence) if name.is_person] + recent
        found = []
        for sentence, clause, narrated in _clauses(line):
            claim = self._claim(sentence, clause, narrated, recent)
            recent = [*claim.persons, *recent] if narrated else recent
            asserted = not _UNASSERTED.search(clause) and (narrated or not _INTENDED.search(clause))
            if asserted and len(clause) <= LONGEST_CLAIM and " " in clause:
                found.append(claim)
        return found

    def _claim(self, sentence: str, clause: str, narrated: bool, recent: list[str]) -> Claim:
        names = self._names(clause)
        pronoun = _PRONOUN.search(clause)
        if pronoun and not any(name.is_person and name.start < pronoun.start() for name in names):
            sex = "female" if pronoun[1] else "male"
            meant = (name for name in recent if (people.parse(name).sex or people.sex_of(name)) in (None, sex))
            if (name := next(meant, None)) and not any(is_same(name, other.name) for other in names):
                following = clause[pronoun.end() :].split()[:1]
                owns = pronoun[0].lower() in ("his", "her") and prose.content_words("".join(following))
                clause = f"{clause[: pronoun.start()]}{name}{'’s' if owns else ''}{clause[pronoun.end() :]}"
                names = self._names(clause)
        for found in reversed(names):
            clause = clause[: found.start] + found.name + clause[found.end :]
        narrator = [NARRATOR] if narrated and _FIRST_PERSON.search(clause) else []
        every = tuple(dict.fromkeys([*(name.name for name in names), *narrator]))
        persons = tuple(dict.fromkeys(name.name for name in names if name.is_person))
        return Claim(sentence, clause[0].upper() + clause[1:], every, persons, narrated)

    def _names(self, text: str) -> list[Name]:
        found = [
            Name(mention.start, mention.end, entry.entity_name, entry.entity_type == "character")
            for mention in self._finder.find(text)
            for entry in [self._lore[mention.owner]]
        ]
        for match in _CAPITALISED.finditer(text):
            overlaps = [name for name in found if name.start < match.end() and match.start() < name.end]
            name = _unlisted(match)
            # `Ivo Voss` is not Mara, though `Voss` is her alias.
            if name and all(_is_wider(name, other) for other in overlaps):
                found = [*(other for other in found if other not in overlaps), name]
        return sorted(found, key=lambda name: name.start)


def _is_wider(name: Name, listed: Name) -> bool:
    covers = name.start <= listed.start and listed.end <= name.end and name.end - name.start > listed.end - listed.start
    return covers and not is_same(name.name, listed.name)


def _unlisted(match: regex.Match[str]) -> Name | None:
    name, before = match[0], match.string[: match.start()]
    first, _, rest = name.partition(" ")
    word = first.lower().rstrip(".")
    opens = not any(map(str.isalnum, before))
    plain = word in prose.FUNCTION_WORDS or word in lexicon.NOT_NAMES - lexicon.HONORIFICS
    if plain or (opens and word not in lexicon.TITLES and not people.sex_of(word) and is_common_word(word)):
        name = rest
    is_place = (
        regex.search(r"\b(?:at|in|near|into) $", before)
        or lexicon.NOUNS.get(name.lower().rpartition(" ")[2]) == "location"
    )
    return Name(match.end() - len(name), match.end(), name, not is_place) if name else None


def _clauses(line: str) -> Iterator[tuple[str, str, bool]]:
    """Each clause with its sentence, and whether it is the narrator's."""
    # Words in quotation marks that close without a stop are a name or a turn of phrase.
    speeches = [(start, end) for start, end in prose.speeches(line) if not line[end - 2 : end - 1].isalpha()]
    for start, end in prose.sentence_spans(line):
        marks = [at for speech in speeches for at in speech if start < at < end]
        for left, right in pairwise([start, *marks, end]):
            narrated = not any(opening <= left < closing for opening, closing in speeches)
            for clause in _BREAK.split(" ".join(regex.sub(r"[*_]", "", line[left:right]).split())):
                if clause := clause.strip(" ,.!—-\"“”‘’«»'"):
                    yield line[start:end].strip(), clause if "?" in clause else _CONDITION.sub("", clause), narrated
