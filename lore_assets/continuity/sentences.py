"""Cut a line into sentences and clauses, and work out whom each is about.

These are guesses that only help to find sentences worth comparing. The judge has the last word.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, pairwise

import regex

from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.extraction import lexicon, people
from lore_assets.mentions import NameFinder, name_key
from lore_assets.name_model import NameModel

LONGEST_CLAUSE = EXCERPT_CHARACTERS = 300
FEWEST_WORDS = 3
REMEMBERED_SENTENCES = 4
"""A pronoun's name is looked for in this many sentences before its line."""

_CLAUSE_BREAK = regex.compile(
    r"[;:] |(?<=[.!?]) (?=\p{Lu})(?<!\b(?:Mrs?|Ms|Dr|St|\p{Lu})\. )"
    r"|, (?:and|but|for|so|yet) (?=(?:he|she|I|it|they|we|there|his|her|my|\p{Lu}\w+) )"
)
_CAPITALISED = regex.compile(r"(?:(?:Mrs?|Ms|Dr|St)\. )?\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+)*")
_NOT_NAMES = prose.FUNCTION_WORDS | (lexicon.NOT_NAMES - lexicon.HONORIFICS)
_PRONOUN = regex.compile(r"\b(?:(she|her)|he|his|him)\b", regex.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    """Part of a sentence, with a pronoun at its head replaced by a name. `excerpt` is the line's own text around it."""

    text: str
    names: tuple[str, ...]
    excerpt: str


@dataclass(frozen=True)
class Sentence:
    """A sentence as its line has it. `persons` are those whom it names, and those whom its pronouns may mean."""

    text: str
    previous: str
    persons: tuple[str, ...]
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class _Name:
    start: int
    end: int
    name: str
    is_person: bool


def is_same(one: str, other: str) -> bool:
    """Return whether two names could be one person's, as `Mara` and `Mara Voss` could."""
    first, second = people.parse(one), people.parse(other)
    return one == other or first.shortens(second) or second.shortens(first)


class Cast:
    """The story's names: those in its lore, and any capitalised words that the lore does not list yet."""

    def __init__(self, lore: Sequence[LoreEntry], name_model: NameModel) -> None:
        self._lore = [entry for entry in lore if not entry.entity_name.islower()]
        self._finder, self._name_model = NameFinder.of(self._lore), name_model
        self._entries = {entry.entity_name: entry for entry in self._lore}

    def search_words(self, name: str) -> list[str]:
        """Return the words by which to look for a name, which include those of its aliases."""
        forms = self._entries[name].names if name in self._entries else [name]
        return [word for form in forms for word in name_key(form) if word not in {*lexicon.HONORIFICS, "of", "the"}]

    def describing_lines(self, name: str) -> list[int]:
        """Return the IDs of the lines that the name's entry quotes."""
        return [line_id for line_id, _ in self._entries[name].quotes] if name in self._entries else []

    def sentences(self, line: str, before: str = "") -> list[Sentence]:
        """Cut a line into sentences. `before` is the text that precedes it, where a pronoun's name may be."""
        recent: list[str] = []
        previous = ""
        for previous in prose.sentences(prose.narration(before))[-REMEMBERED_SENTENCES:]:
            recent = self._persons(previous) + recent
        found = []
        speeches = prose.speeches(line)
        for start, end in prose.sentence_spans(line) if prose.is_prose(line) else ():
            clauses, persons = [], []
            for text, middle, narrated in _clauses(line, start, end, speeches):
                text = self._without_pronoun(text, recent)
                persons += (named := self._persons(text))
                recent = named + recent if narrated else recent
                if len(text.split()) >= FEWEST_WORDS and not text.endswith("?"):
                    names = tuple(name.name for name in self._names(text))
                    clauses.append(Clause(text[0].upper() + text[1:], names, _excerpt(line, middle)))
            sentence = line[start:end].strip()
            persons += recent[:2] if _PRONOUN.search(sentence) else []
            found.append(Sentence(sentence, previous.strip(), tuple(dict.fromkeys(persons)), tuple(clauses)))
            previous = sentence
        return found

    def _without_pronoun(self, clause: str, recent: Sequence[str]) -> str:
        """Replace a pronoun that comes before any name by the last-named person of its sex."""
        pronoun, names = _PRONOUN.search(clause), self._names(clause)
        if not pronoun or any(name.is_person and name.start < pronoun.start() for name in names):
            return clause
        sex = "female" if pronoun[1] else "male"
        meant = next((name for name in recent if (people.parse(name).sex or people.sex_of(name)) in (None, sex)), None)
        if meant is None or any(is_same(meant, other.name) for other in names):
            return clause
        following = "".join(clause[pronoun.end() :].split()[:1])
        owns = pronoun[0].lower() in ("his", "her") and prose.content_words(following)
        return f"{clause[: pronoun.start()]}{meant}{'’s' if owns else ''}{clause[pronoun.end() :]}"

    def _persons(self, text: str) -> list[str]:
        return [name.name for name in self._names(text) if name.is_person]

    def _names(self, text: str) -> list[_Name]:
        found = [
            _Name(mention.start, mention.end, entry.entity_name, entry.entity_type == "character")
            for mention in self._finder.find(text)
            for entry in [self._lore[mention.owner]]
        ]
        for match in _CAPITALISED.finditer(text):
            if not any(name.start < match.end() and match.start() < name.end for name in found):
                found += self._unlisted(match)
        return sorted(found, key=lambda name: name.start)

    def _unlisted(self, match: regex.Match[str]) -> list[_Name]:
        """Take capitalised words for a name, without a first word that has its capital only as it opens a sentence."""
        words = match[0].split()
        first = words[0].lower().rstrip(".")
        opens = not any(map(str.isalnum, match.string[: match.start()]))
        if (
            opens
            and first not in lexicon.TITLES
            and not people.sex_of(first)
            and self._name_model.is_common_word(first)
        ):
            del words[0]
        name = " ".join(dropwhile(lambda word: word.lower() in _NOT_NAMES, words))
        start = match.end() - len(name)
        is_place = regex.search(r"\b(?i:in|near|into) $", match.string[:start])
        return [_Name(start, match.end(), name, not is_place)] if name else []


def _clauses(line: str, start: int, end: int, speeches: Sequence[tuple[int, int]]) -> Iterator[tuple[str, int, bool]]:
    """Yield each clause of a sentence, about where in the line its middle is, and whether it is narration."""
    # Words in quotation marks that close without punctuation are a name or a turn of phrase.
    spoken = [(opening, closing) for opening, closing in speeches if not line[closing - 2 : closing - 1].isalpha()]
    cuts = [at for speech in spoken for at in speech if start < at < end]
    for left, right in pairwise([start, *cuts, end]):
        narrated = not any(opening <= left < closing for opening, closing in spoken)
        at = left
        for clause in _CLAUSE_BREAK.split(_plain(line[left:right])):
            for piece in prose.split(clause, LONGEST_CLAUSE):
                if bare := piece.strip(" ,.!—-" + prose.QUOTATION_MARKS):
                    yield bare, at + len(piece) // 2, narrated
                at += len(piece) + 2


def _excerpt(line: str, middle: int) -> str:
    """Return the whole words around a place in a line. A fact often spans clauses, or a speech and its speaker."""
    start = max(0, min(middle - EXCERPT_CHARACTERS // 2, len(line) - EXCERPT_CHARACTERS))
    words = _plain(line[start : start + EXCERPT_CHARACTERS]).split()
    return " ".join(words[bool(start) : -1 if start + EXCERPT_CHARACTERS < len(line) else None] or words)


def _plain(text: str) -> str:
    return " ".join(regex.sub(r"[*_]", "", text).split())
