"""Pick out, cheaply, the few pairs of sentences that are worth the judge's time.

A story's search index gives the lines that are about the same thing as a sentence. Their clauses are ranked by
similarity, and an entailment model keeps those that look contradictory. That model also flags any two different
events, so most candidates are harmless, but it misses few real contradictions.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from branchwork_resources.models.embeddings import Embedder
from branchwork_resources.models.entailment import infer
from branchwork_resources.models.memo import memoized
from branchwork_resources.text import word_set
from lore_assets import prose
from lore_assets.continuity.sentences import Cast, Clause, Sentence, is_same
from lore_assets.search import retrieval
from lore_assets.search.index import StoryIndex
from lore_assets.store import lines
from lore_assets.store.lines import Line

LINES_SEARCHED = 8
CLAUSES_COMPARED = 5
LEAST_SIMILARITY = 0.45
SAME_NAME_BONUS = 0.1
LEAST_CONTRADICTION = 0.9
MOST_CANDIDATES = 2
"""The judge is asked about at most this many candidates for each clause."""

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
    """Two clauses that may state incompatible facts."""

    earlier: Placed
    later: Placed
    earlier_clause: str
    later_clause: str


@dataclass(frozen=True)
class Return:
    """A sentence that may tell of a person's death, and a later one in which that person may be alive."""

    earlier: Placed
    later: Placed
    person: str


@cache
def _remembering(embedder: Embedder) -> Callable[[Iterable[str]], dict[str, NDArray[np.float32]]]:
    """Return an embedding function that remembers clauses, since the same ones come up for line after line."""
    return memoized(embedder.embed)


class Candidates:
    """Finds candidates in one story. It keeps the lines that it has cut up, so use one for a whole run of checks."""

    def __init__(self, index: StoryIndex, story_id: str, cast: Cast) -> None:
        self._index, self._story_id, self._cast = index, story_id, cast
        self._cut: dict[Line, list[Placed]] = {}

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

    def clashes(self, own: Placed, skipped: Collection[int], known: Collection[Placed]) -> Iterator[Clash]:
        """Yield the likeliest clashes of a sentence with other lines, and any with the `known` sentences."""
        for clause in own.sentence.clauses:
            names = [word for name in clause.names for word in self._cast.search_words(name)]
            near = retrieval.lines_about(self._index, self._story_id, clause.text, names, LINES_SEARCHED)
            near.update(line_id for name in clause.names for line_id in self._cast.describing_lines(name))
            others = self.in_lines([line_id for line_id in near if line_id != own.line_id and line_id not in skipped])
            yield from _contradictory(own, clause, self._most_alike(clause, others))[:MOST_CANDIDATES]
            yield from _contradictory(own, clause, [(other, one) for other in known for one in other.sentence.clauses])

    def returns(self, own: Placed, skipped: Collection[int], known: Collection[Placed]) -> Iterator[Return]:
        """Yield each possible death before this sentence of someone in it, and what follows a death that it tells."""
        for person in own.sentence.persons:
            names = self._cast.search_words(person)
            deaths = self._naming([names, sorted(_DEATH_WORDS)], own.place, later=False, most=DEATH_LINES)
            for other in _about(person, [*self.in_lines(deaths), *known]):
                if other.place < own.place and _may_tell_death(other.sentence, person):
                    yield Return(other, own, person)
            if _may_tell_death(own.sentence, person):
                later = self._naming([names], own.place, later=True, most=LINES_AFTER_DEATH)
                others = _about(person, [*self.in_lines(later.difference(skipped)), *known])
                yield from (Return(own, other, person) for other in others if other.place > own.place)

    def _naming(self, groups: list[list[str]], place: float, *, later: bool, most: int) -> set[int]:
        with self._index.database.read() as db:
            return retrieval.nearest_lines_with(db, self._story_id, groups, place, later=later, most=most)

    def _most_alike(self, clause: Clause, others: Iterable[Placed]) -> list[tuple[Placed, Clause]]:
        pool = [(other, one) for other in others for one in other.sentence.clauses]
        vectors = _remembering(self._index.embedder)([clause.text, *(one.text for _, one in pool)])

        def similarity(pair: tuple[Placed, Clause]) -> float:
            shares_name = any(is_same(mine, theirs) for mine in clause.names for theirs in pair[1].names)
            return float(vectors[clause.text] @ vectors[pair[1].text]) + SAME_NAME_BONUS * shares_name

        ranked = sorted(pool, key=similarity, reverse=True)[:CLAUSES_COMPARED]
        return [pair for pair in ranked if similarity(pair) >= LEAST_SIMILARITY]


def _contradictory(own: Placed, clause: Clause, others: Iterable[tuple[Placed, Clause]]) -> list[Clash]:
    """Keep the pairs that the entailment model finds contradictory."""
    clashes = [
        Clash(other, own, one.text, clause.text)
        if other.place < own.place
        else Clash(own, other, clause.text, one.text)
        for other, one in others
    ]
    # The model was trained with the longer text first.
    pairs = [sorted((clash.earlier_clause, clash.later_clause), key=len, reverse=True) for clash in clashes]
    verdicts = infer([(first, second) for first, second in pairs], quick=True)
    return [
        clash for clash, verdict in zip(clashes, verdicts, strict=True) if verdict.contradiction >= LEAST_CONTRADICTION
    ]


def _about(person: str, sentences: Iterable[Placed]) -> list[Placed]:
    return [one for one in dict.fromkeys(sentences) if any(is_same(person, other) for other in one.sentence.persons)]


def _may_tell_death(sentence: Sentence, person: str) -> bool:
    if not _DEATH.search(sentence.text):
        return False
    told = [prose.split(sentence.text, 600)[0], *(one.text for one in sentence.clauses if _DEATH.search(one.text))]
    verdicts = infer([(text, f"{person} is dead") for text in told], quick=True)
    return any(verdict.entailment >= LEAST_ENTAILMENT_OF_DEATH for verdict in verdicts)
