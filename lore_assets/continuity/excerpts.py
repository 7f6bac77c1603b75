"""Cut a line into excerpts that are short enough to compare, and find whom each one is about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

import regex

from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.extraction import lexicon, people
from lore_assets.mentions import NameFinder, name_key
from lore_assets.name_model import NameModel

EXCERPT_CHARACTERS = 220
CHARACTERS_BEFORE, CHARACTERS_AFTER = 100, 140

_CLAUSE_BREAK = regex.compile(r"(?<=[,;:.!?]['\"’”)]?) ")
_CAPITALISED = regex.compile(r"(?:(?:Mrs?|Ms|Dr|St)\. )?\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+)*")
_NOT_NAMES = prose.FUNCTION_WORDS | (lexicon.NOT_NAMES - lexicon.HONORIFICS)
_QUESTION = regex.compile(r"[^.!?;:,‘“\"]*\?")
_PRONOUN = regex.compile(r"\b(?:she|her|he|his|him)\b", regex.IGNORECASE)


@dataclass(frozen=True)
class Excerpt:
    """A sentence, or part of a long one. Unsigned text has no line ID, and its `place` is between two line numbers.

    `passage` is the text with the words on both sides of it. `lead` has the words before it if they name someone whom
    its `he` or `she` may mean, and is otherwise empty. `characters` are those whom the lead or the text names.
    """

    line_id: int | None
    place: float
    sentence: str
    text: str
    lead: str
    passage: str
    characters: tuple[str, ...]

    @property
    def states_something(self) -> bool:
        """Whether there is more to the text than questions, names and words such as `said`."""
        words = set(prose.content_words(_QUESTION.sub("", self.text)))
        return bool(words - lexicon.SPEECH - {word for name in self.characters for word in name_key(name)})


class Cast:
    """The story's characters: those in its lore, and any capitalised words that the lore does not list yet."""

    def __init__(self, lore: Sequence[LoreEntry], name_model: NameModel) -> None:
        self._lore = [entry for entry in lore if not entry.entity_name.islower()]
        self._finder, self._name_model = NameFinder.of(self._lore), name_model
        self._names = {entry.entity_name: entry.names for entry in self._lore}

    def search_words(self, name: str) -> frozenset[str]:
        """Return the words by which to search for a character, which include those of any aliases."""
        words = {word for form in self._names.get(name, [name]) for word in name_key(form)}
        return frozenset(words - lexicon.HONORIFICS - prose.FUNCTION_WORDS)

    def named_in(self, text: str) -> list[tuple[int, str]]:
        """Return the position and the name of each character whom a text names, in order."""
        mentions = self._finder.find(text)
        listed = [(mention.start, self._lore[mention.owner]) for mention in mentions]
        found = [(start, entry.entity_name) for start, entry in listed if entry.entity_type == "character"]
        for match in _CAPITALISED.finditer(text):
            is_listed = any(mention.start < match.end() and match.start() < mention.end for mention in mentions)
            if not is_listed and (name := self._name_in(match)):
                found.append((match.start(), name))
        return sorted(found)

    def _name_in(self, match: regex.Match[str]) -> str:
        """Return capitalised words as a name, dropping a first word whose capital only marks a sentence's start."""
        words = match[0].split()
        first = words[0].lower().rstrip(".")
        opens = not regex.search(r"[\w,;] $", match.string[: match.start()])
        may_be_name = first in lexicon.TITLES or people.sex_of(first) or not self._name_model.is_common_word(first)
        return " ".join(dropwhile(lambda word: word.lower() in _NOT_NAMES, words[opens and not may_be_name :]))


def excerpts(cast: Cast, line: str, previous_line: str, line_id: int | None, place: float) -> Iterator[Excerpt]:
    """Yield the excerpts of a line. A heading or a scene break has none."""
    spans = prose.sentence_spans(line) if prose.is_prose(line) else []
    pieces = [(line[start:end].strip(), text) for start, end in spans for text in _pieces(line[start:end])]
    whole, at = " ".join(text for _, text in pieces), 0
    for sentence, text in pieces:
        before, after = whole[max(0, at - 2 * CHARACTERS_BEFORE) : at], whole[at + len(text) :][: 2 * CHARACTERS_AFTER]
        at += len(text) + 1
        pronoun, named = _PRONOUN.search(text), cast.named_in(text)
        needs_lead = pronoun and not any(start < pronoun.start() for start, _ in named)
        before = _last_words(f"{_plain(previous_line)} {before}" if needs_lead else before, CHARACTERS_BEFORE)
        meant = cast.named_in(before) if needs_lead else []
        passage = f"{before} {text} {_first_words(after, CHARACTERS_AFTER)}".strip()
        characters = tuple(dict.fromkeys(name for _, name in [*meant, *named]))
        yield Excerpt(line_id, place, sentence, text, before if meant else "", passage, characters)


def _pieces(sentence: str) -> list[str]:
    """Cut a sentence that is too long for one excerpt into pieces of about the same length, between clauses."""
    text = _plain(sentence)
    if len(text) <= EXCERPT_CHARACTERS:
        return [text] if text else []
    clauses = [part.strip() for clause in _CLAUSE_BREAK.split(text) for part in prose.split(clause, EXCERPT_CHARACTERS)]
    count = -(-len(text) // EXCERPT_CHARACTERS)
    return [" ".join(run) for run in prose.pack(clauses, len, len(text) // count + EXCERPT_CHARACTERS // 5)]


def _last_words(text: str, most: int) -> str:
    """Return the end of a text, cut at a word to about `most` characters."""
    text = text.strip()
    return text if len(text) <= most else "…" + text[-most:].partition(" ")[2]


def _first_words(text: str, most: int) -> str:
    """Return the start of a text, cut at a word to about `most` characters."""
    text = text.strip()
    return text if len(text) <= most else text[:most].rpartition(" ")[0] + "…"


def _plain(text: str) -> str:
    """Return a text on one row, without Markdown's emphasis."""
    return " ".join(regex.sub(r"[*_]", "", text).split())
