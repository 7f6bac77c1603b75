"""Find the few passages of a story that the judge should compare with a sentence.

They are the passages about the same thing as the sentence, and those that may tell of its characters' deaths.
"""

import heapq
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import regex

from branchwork_resources.models.embeddings import embed_cached
from branchwork_resources.text import stem
from lore_assets import prose
from lore_assets.continuity.excerpts import Cast, Excerpt, excerpts
from lore_assets.extraction import people
from lore_assets.search import retrieval
from lore_assets.search.index import StoryIndex
from lore_assets.store import lines

LINES_BY_WORDS, LINES_BY_MEANING = 16, 8
"""This many lines from each kind of search are cut into excerpts and scored."""
TEXT_WEIGHT, PASSAGE_WEIGHT, SCENE_WEIGHT = 0.008, 0.015, 0.012
"""An excerpt's score starts as its cosine similarity to the sentence. For each word of the sentence that is in the
excerpt's text, in its passage, or within SCENE_LINES of its line, the word's rarity times that weight is added."""
SCENE_LINES = 2
NEARNESS_WEIGHT, NEAR_LINES = 0.035, 200
"""An excerpt that is fewer lines away than this scores more, since it is more likely to be about the same thing."""
LEAST_SCORE, MOST_BELOW_BEST, MOST_RELATED = 0.68, 0.25, 4
"""The judge is shown only the few best excerpts, since each takes it a second or two on a laptop."""
FEWEST_LINES = 100
"""Rarity is worked out as if the story had this many more lines, since in a short one no word would seem rare."""
MOST_DEATH_LINES, LINES_AFTER_DEATH = 40, 6
"""For each character, so many earlier lines are searched for a death, and so many later ones for a return."""

_DEATH_WORDS = frozenset(
    """assassinated, beheaded, breathed her last, breathed his last, burial, buried, coffin, corpse, dead, death,
    deceased, died, dies, drowned, drowns, executed, expired, funeral, hanged, her grave, his grave, killed, kills,
    lifeless, mourned, murdered, passed away, passes away, perished, poisoned, s grave, shot, slain, slew, stabbed,
    strangled, succumbed, the late""".replace("\n    ", " ").split(", ")
)
_DEATH = regex.compile(r"\b\L<words>\b", regex.IGNORECASE, words=_DEATH_WORDS)


@dataclass(frozen=True)
class Death:
    """An excerpt that may tell of a character's death, and a later one in which that character may be alive."""

    character: str
    told: Excerpt
    later: Excerpt


class Candidates:
    """Searches one story. It remembers what it has read of the story, so use a new one after the story changes."""

    def __init__(self, index: StoryIndex, story_id: str, cast: Cast) -> None:
        self._index, self._story_id, self._cast = index, story_id, cast
        self._excerpts: dict[int, list[Excerpt]] = {}
        self._found: dict[frozenset[str], set[int]] = {}
        with index.database.read() as db:
            self._length = lines.count(db, story_id)

    def excerpts_of(self, text: str, line_id: int | None, place: float) -> list[Excerpt]:
        """Return the excerpts of a text that stands, or would stand, at this place."""
        with self._index.database.read() as db:
            before = lines.preceding(db, self._story_id, math.ceil(place) - 1, 1)
        return list(excerpts(self._cast, text, before[0].line_text if before else "", line_id, place))

    def excerpts_at(self, line_numbers: Collection[int]) -> list[Excerpt]:
        """Return the excerpts of these lines, in story order."""
        with self._index.database.read() as db:
            unread = lines.numbered(db, self._story_id, set(line_numbers) - self._excerpts.keys())
        for line in unread:
            self._excerpts[line.line_number] = self.excerpts_of(line.line_text, line.id, line.line_number)
        return [excerpt for number in sorted(line_numbers) for excerpt in self._excerpts.get(number, ())]

    def related(self, own: Excerpt) -> list[Excerpt]:
        """Return the excerpts that are most likely to be about the same thing as this one, the best first."""
        if not own.states_something:
            return []
        rarities: Counter[str] = Counter()
        in_line: Counter[int] = Counter()
        in_scene: Counter[int] = Counter()
        for words in self._search_terms(own):
            having = self._lines_with(words) - {own.place}
            rarity = max(0, math.log((self._length + FEWEST_LINES) / (1 + len(having))))
            nearby = {number + step for number in having for step in range(-SCENE_LINES, SCENE_LINES + 1)}
            rarities.update({stem(word): rarity for word in words})
            in_line.update(dict.fromkeys(having, (TEXT_WEIGHT + PASSAGE_WEIGHT) * rarity))
            in_scene.update(dict.fromkeys(nearby, SCENE_WEIGHT * rarity))

        def place_score(place: float) -> float:
            """Score a place in the story by its nearness to the sentence, and by the shared rare words around it."""
            nearness = max(0, math.log(NEAR_LINES / (3 + abs(place - own.place))))
            return in_scene[int(place)] + NEARNESS_WEIGHT * nearness

        def shared_rarity(text: str) -> float:
            """Add up the rarity of the words that a text shares with the sentence."""
            return sum(rarities[word] for word in set(prose.content_stems(text)))

        numbers = set(heapq.nlargest(LINES_BY_WORDS, in_scene, lambda number: in_line[number] + place_score(number)))
        numbers |= retrieval.lines_near(self._index, self._story_id, own.text, LINES_BY_MEANING)
        pool = self.excerpts_at(numbers - {own.place})
        vectors = embed_cached(self._index.embedder, [own.text, *(other.text for other in pool)])
        scores = {
            other: similarity
            + TEXT_WEIGHT * shared_rarity(other.text)
            + PASSAGE_WEIGHT * shared_rarity(other.passage)
            + place_score(other.place)
            for other, similarity in zip(pool, (vectors[1:] @ vectors[0]).tolist(), strict=True)
        }
        return _best_of_each_line(scores)[:MOST_RELATED]

    def deaths(self, own: Excerpt, known: Collection[Excerpt]) -> Iterator[Death]:
        """Yield each possible earlier death of someone in an excerpt, and who appears after a death that it may tell.

        The `known` excerpts are tried along with those that search finds.
        """
        for character in own.characters:
            naming = self._lines_with(self._cast.search_words(character))
            # A death may be told by a pronoun, in the line after the name.
            telling = self._lines_with(_DEATH_WORDS) & (naming | {number + 1 for number in naming})
            earlier = sorted(number for number in telling if number < own.place)[-MOST_DEATH_LINES:]
            for other in _naming(character, [*self.excerpts_at(earlier), *known]):
                if other.place < own.place and _DEATH.search(other.text):
                    yield Death(character, other, own)
            if _DEATH.search(own.text):
                later = sorted(number for number in naming if number > own.place)[:LINES_AFTER_DEATH]
                others = _naming(character, [*self.excerpts_at(later), *known])
                yield from (Death(character, own, other) for other in others if other.place > own.place)

    def _search_terms(self, own: Excerpt) -> list[frozenset[str]]:
        """Return each character's names as one term, and each other content word of the excerpt as another."""
        names = list(dict.fromkeys(map(self._cast.search_words, own.characters)))
        words = {stem(word): word for word in prose.content_words(own.text) if not any(word in one for one in names)}
        return names + [frozenset([word]) for word in words.values()]

    def _lines_with(self, words: frozenset[str]) -> set[int]:
        """Return the numbers of the lines that have any of these words."""
        if words not in self._found:
            with self._index.database.read() as db:
                self._found[words] = retrieval.lines_with_any(db, self._story_id, words)
        return self._found[words]


def _best_of_each_line(scores: Mapping[Excerpt, float]) -> list[Excerpt]:
    """Return each line's best excerpt, the best first, leaving out those that score too low to be worth a question."""
    least = max(LEAST_SCORE, max(scores.values(), default=0) - MOST_BELOW_BEST)
    best: dict[float, Excerpt] = {}
    for excerpt in sorted(scores, key=lambda excerpt: -scores[excerpt]):
        best.setdefault(excerpt.place, excerpt)
    return [excerpt for excerpt in best.values() if scores[excerpt] >= least]


def _naming(character: str, some: Iterable[Excerpt]) -> list[Excerpt]:
    """Return the excerpts that name a character, in any form that could be theirs, as `Mara` could be `Mara Voss`."""
    name = people.parse(character)
    return [
        excerpt
        for excerpt in dict.fromkeys(some)
        if any(name.shortens(other) or other.shortens(name) for other in map(people.parse, excerpt.characters))
    ]
