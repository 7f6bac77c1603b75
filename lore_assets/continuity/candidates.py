"""Pick out, cheaply, the few pairs of passages that are worth the judge's time.

The story's search index gives the lines that are about the same thing as a clause. They are ranked by meaning and by
the rare words that they share with it, and an entailment model keeps those that look contradictory. That model also
flags any two different events, so most candidates are harmless.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.models.entailment import infer
from branchwork_resources.models.memo import memoized
from branchwork_resources.text import stem, word_set
from lore_assets import prose
from lore_assets.continuity.sentences import Cast, Clause, Sentence, is_same
from lore_assets.search import retrieval
from lore_assets.search.index import StoryIndex
from lore_assets.store import lines
from lore_assets.store.lines import Line

LINES_SEARCHED = 5
LINES_COMPARED = 3
CLAUSE_WORDS_WEIGHT, LINE_WORDS_WEIGHT = 0.02, 0.03
"""A clause's score is its cosine similarity, plus these times the rarity of the words shared with it and its line."""
LEAST_SCORE = 0.7
HIGH_SCORE = 0.9
"""The best line goes to the judge if it scores this much, whatever the entailment model says."""
LEAST_CONTRADICTION = 0.5
FEWEST_LINES = 100
"""Rarity is worked out as if the story had this many more lines, since in a short one no word would seem rare."""

DEATH_LINES = 40
LEAST_ENTAILMENT_OF_DEATH = 0.2
LINES_AFTER_DEATH = 6
PRONOUN_LINES, PRONOUN_CHARACTERS = 3, 2000

_DEATH_WORDS = word_set(
    """assassinated beheaded breathed buried burial coffin corpse dead death deceased died dies drowned drowns
    executed expired fatal funeral grave hanged killed kills late lifeless mourned murdered passed perished poisoned
    shot slain slew stabbed strangled succumbed widow"""
)
_DEATH = regex.compile(rf"\b(?:{'|'.join(sorted(_DEATH_WORDS))})\b", regex.IGNORECASE)


class Placed(NamedTuple):
    """A sentence and where it is. Unsigned text has no line ID, and its `place` lies between two line numbers."""

    sentence: Sentence
    line_id: int | None
    place: float


@dataclass(frozen=True)
class Clash:
    """Two sentences that may state incompatible facts, and the text that the judge is shown of each."""

    earlier: Placed
    later: Placed
    earlier_text: str
    later_text: str


@dataclass(frozen=True)
class Return:
    """A sentence that may tell of a person's death, and a later one in which that person may be alive."""

    earlier: Placed
    later: Placed
    person: str


class _Match(NamedTuple):
    placed: Placed
    clause: Clause
    score: float


@cache
def _remembering(embedder: Embedder) -> Callable[[Iterable[str]], dict[str, NDArray[np.float32]]]:
    """Return an embedding function that remembers clauses, since the same ones come up for line after line."""
    return memoized(embedder.embed)


class Candidates:
    """Finds candidates in one story. It keeps the lines that it has cut up, so use one for a whole run of checks."""

    def __init__(self, index: StoryIndex, story_id: str, cast: Cast) -> None:
        self._index, self._story_id, self._cast = index, story_id, cast
        self._cut: dict[Line, list[Placed]] = {}
        self._rarities: dict[str, float] = {}
        with index.database.read() as db:
            self._length = lines.count(db, story_id)

    def sentences(self, text: str, line_id: int | None, place: float) -> list[Placed]:
        """Cut up a text that stands, or would stand, at this place."""
        with self._index.database.read() as db:
            earlier = lines.preceding(db, self._story_id, int(place - 0.5), PRONOUN_LINES)
        before = " ".join(line.line_text for line in reversed(earlier))[-PRONOUN_CHARACTERS:]
        return [Placed(sentence, line_id, place) for sentence in self._cast.sentences(text, before)]

    def in_lines(self, line_ids: Collection[int]) -> list[Placed]:
        """Return the sentences of these lines, in story order."""
        with self._index.database.read() as db:
            found = lines.existing(db, self._story_id, line_ids)
        for line in found:
            if line not in self._cut:
                self._cut[line] = self.sentences(line.line_text, line.id, line.line_number)
        return [placed for line in found for placed in self._cut[line]]

    def clashes(self, own: Placed) -> Iterator[Clash]:
        """Yield the likeliest clashes of a sentence with other lines."""
        for clause in own.sentence.clauses:
            names = [word for name in clause.names for word in self._cast.search_words(name)]
            near = retrieval.lines_about(self._index, self._story_id, clause.text, names, LINES_SEARCHED)
            near.update(line_id for name in clause.names for line_id in self._cast.describing_lines(name))
            best = self._best_in_each_line(clause, self.in_lines(near.difference([own.line_id])))
            best = [match for match in best[:LINES_COMPARED] if match.score >= LEAST_SCORE]
            verdicts = infer([(match.clause.excerpt, clause.text) for match in best], quick=True)
            for match, verdict in zip(best, verdicts, strict=True):
                if verdict.contradiction >= LEAST_CONTRADICTION or (match is best[0] and match.score >= HIGH_SCORE):
                    yield _clash(own, clause, match)

    def clashes_between(self, one: Placed, other: Placed) -> Iterator[Clash]:
        """Yield the ways in which two sentences could have been found to clash, starting from either of them."""
        for own, theirs in ((one, other), (other, one)):
            for clause in own.sentence.clauses:
                yield from (_clash(own, clause, match) for match in self._best_in_each_line(clause, [theirs]))

    def returns(self, own: Placed, known: Collection[Placed]) -> Iterator[Return]:
        """Yield each possible earlier death of someone in a sentence, and what follows a death that it may tell of.

        The `known` sentences are tried along with those that search finds.
        """
        for person in own.sentence.persons:
            names = self._cast.search_words(person)
            deaths = self._naming([names, sorted(_DEATH_WORDS)], own.place, later=False, most=DEATH_LINES)
            for other in _about(person, [*self.in_lines(deaths), *known]):
                if other.place < own.place and _may_tell_death(other.sentence, person):
                    yield Return(other, own, person)
            if _may_tell_death(own.sentence, person):
                later = self._naming([names], own.place, later=True, most=LINES_AFTER_DEATH)
                others = _about(person, [*self.in_lines(later), *known])
                yield from (Return(own, other, person) for other in others if other.place > own.place)

    def _naming(self, groups: list[list[str]], place: float, *, later: bool, most: int) -> set[int]:
        with self._index.database.read() as db:
            return retrieval.nearest_lines_with(db, self._story_id, groups, place, later=later, most=most)

    def _best_in_each_line(self, clause: Clause, others: Sequence[Placed]) -> list[_Match]:
        """Return the clause of each line that is most like this one, the best first."""
        pool = [(other, one) for other in others for one in other.sentence.clauses]
        vectors = _remembering(self._index.embedder)([clause.text, *(one.text for _, one in pool)])
        rarity = {stem(word): self._rarity(word) for word in prose.content_words(clause.text)}
        in_line: defaultdict[int | None, set[str]] = defaultdict(set)
        for other in others:
            in_line[other.line_id].update(prose.content_stems(other.sentence.text))

        def score(other: Placed, one: Clause) -> float:
            shared = sum(rarity.get(word, 0) for word in set(prose.content_stems(one.text)))
            shared_with_line = sum(rarity[word] for word in rarity if word in in_line[other.line_id])
            similarity = float(vectors[clause.text] @ vectors[one.text])
            return similarity + CLAUSE_WORDS_WEIGHT * shared + LINE_WORDS_WEIGHT * shared_with_line

        best: dict[int | None, _Match] = {}
        for match in sorted((_Match(*pair, score(*pair)) for pair in pool), key=lambda match: -match.score):
            best.setdefault(match.placed.line_id, match)
        return list(best.values())

    def _rarity(self, word: str) -> float:
        """Return a word's inverse document frequency among the story's lines."""
        if word not in self._rarities:
            with self._index.database.read() as db:
                having = retrieval.count_with(db, self._story_id, word)
            self._rarities[word] = max(0, math.log((self._length + FEWEST_LINES) / (1 + having)))
        return self._rarities[word]


def _clash(own: Placed, clause: Clause, match: _Match) -> Clash:
    if match.placed.place < own.place:
        return Clash(match.placed, own, match.clause.excerpt, clause.text)
    return Clash(own, match.placed, clause.text, match.clause.excerpt)


def _about(person: str, sentences: Iterable[Placed]) -> list[Placed]:
    return [one for one in dict.fromkeys(sentences) if any(is_same(person, other) for other in one.sentence.persons)]


def _may_tell_death(sentence: Sentence, person: str) -> bool:
    if not _DEATH.search(sentence.text):
        return False
    told = [prose.split(sentence.text, 600)[0], *(one.text for one in sentence.clauses if _DEATH.search(one.text))]
    verdicts = infer([(text, f"{person} is dead") for text in told], quick=True)
    return any(verdict.entailment >= LEAST_ENTAILMENT_OF_DEATH for verdict in verdicts)
