"""Ask the judge what the name model and the alias rules leave open: an entry's kind, and whether two are the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import regex

from branchwork_resources.models.judge import Question
from lore_assets import prose
from lore_assets.entry import LoreEntry
from lore_assets.extraction import lexicon, people
from lore_assets.mentions import NameFinder, name_key, name_keys
from lore_assets.store.name_answers import DIFFERENT, NOT_A_NAME, SAME, UNSURE, Answers

SURE_OF_KIND = 0.7
SURE_OF_SAME = 0.9
"""A wrong merge hides a character, so it takes more certainty than a change of kind."""
PAIRS_PER_ENTRY = 2
CHARACTERS_AROUND = 80

_KINDS = {"Person": "character", "Location": "location", "Thing": "item", "Event": "event", "None": NOT_A_NAME}
_ABOUT_KIND = """You index the names in a novel. Say in one word what the name stands for in the passage.
Person: one character, human or animal. Location: a country, town, street, river, house, inn or shop. \
Thing: an object, ship or book. Event: a war, feast or the like. None: a nationality, a group, or not a name at all."""
_ABOUT_PAIR = """You index the names in a novel. Say whether two names stand for the very same person or place in it. \
Relatives who share a surname are not the same. Answer Yes or No."""
_ALSO_CALLED = regex.compile(r"\b(?:call(?:ed|s)?|known|named?|nicknamed?|alias|christened|born|née|really)\b", regex.I)


@dataclass(frozen=True)
class Doubt:
    """A question about one name's kind, or about whether `other_name` means the same as `name`."""

    question: Question
    name: str
    other_name: str = ""

    def answer(self, probabilities: dict[str, float]) -> str:
        """Return what to store, given the probability of each of the question's answers."""
        if self.other_name:
            return SAME if probabilities["Yes"] >= SURE_OF_SAME else DIFFERENT
        return next((_KINDS[label] for label, share in probabilities.items() if share >= SURE_OF_KIND), UNSURE)


def open_doubts(lore: Sequence[LoreEntry], answers: Answers) -> list[Doubt]:
    """Return the questions that have no answer yet. Kinds come first, since only entries of one kind are compared."""
    named = [entry for entry in lore if entry.quotes and entry.entity_name[0].isupper()]
    return list(_doubts_about_kinds(named, answers)) or list(_doubts_about_pairs(named, answers))


def _doubts_about_kinds(lore: Sequence[LoreEntry], answers: Answers) -> Iterator[Doubt]:
    """Yield a question for the judge about each entry whose kind is still uncertain."""
    for entry in lore:
        # A noun in a name often misleads: the Rusty Lantern and the Green Dragon may both be inns.
        by_noun = lexicon.NOUNS.get(name_key(entry.entity_name)[-1], "location") != "location"
        is_open = not entry.kind_shown or (by_noun and not people.parse(entry.entity_name).titles)
        if is_open and "entity_type" not in entry.edited and answers.kinds.keys().isdisjoint(name_keys(entry.names)):
            question = Question(_excerpt(entry), f"What is “{entry.entity_name}”?", tuple(_KINDS), _ABOUT_KIND)
            yield Doubt(question, entry.entity_name)


def _doubts_about_pairs(lore: Sequence[LoreEntry], answers: Answers) -> Iterator[Doubt]:
    """Yield a question for the judge about each pair of entries that may be the same thing."""
    asked: defaultdict[int, int] = defaultdict(int)
    for one, other, context in _possible_pairs(lore):
        kept_apart = name_keys(one.parted + other.parted) & name_keys(one.names + other.names)
        if one.entity_type != other.entity_type or kept_apart or (one.is_curated and other.is_curated):
            continue
        asked[other.id] += 1
        answered = any(frozenset([a, b]) in answers.pairs for a in name_keys(one.names) for b in name_keys(other.names))
        if asked[other.id] <= PAIRS_PER_ENTRY and not answered:
            question = f"Are “{one.entity_name}” and “{other.entity_name}” the same?"
            yield Doubt(Question(context, question, instructions=_ABOUT_PAIR), one.entity_name, other.entity_name)


def _possible_pairs(lore: Sequence[LoreEntry]) -> Iterator[tuple[LoreEntry, LoreEntry, str]]:
    """Yield pairs of entries that may be one, the more mentioned first, each with the text to judge them by."""
    lore = sorted(lore, key=lambda entry: -len(entry.source_lines))
    finder, seen = NameFinder.of(lore), set()
    for sentence in dict.fromkeys(text for entry in lore for _, text in entry.quotes if _ALSO_CALLED.search(text)):
        for pair in combinations(sorted({mention.owner for mention in finder.find(sentence)}), 2):
            if pair not in seen:
                seen.add(pair)
                yield lore[pair[0]], lore[pair[1]], sentence
    by_start = defaultdict(list)
    for position, entry in enumerate(lore):
        for start in {word[:3] for name in entry.names for word in people.parse(name).words}:
            by_start[start].append(position)
    for first, second in sorted({pair for alike in by_start.values() for pair in combinations(alike, 2)} - seen):
        if _look_alike(lore[first], lore[second]):
            yield lore[first], lore[second], f"{_excerpt(lore[first])}\n{_excerpt(lore[second])}"


def _look_alike(one: LoreEntry, other: LoreEntry) -> bool:
    """Return whether one entry's name could be a short or pet form of the other's, and their titles allow it."""
    mine, theirs = ([people.parse(name) for name in entry.names] for entry in (one, other))
    if any(a.excludes(b) for a in mine for b in theirs):
        return False
    short, full = sorted((max((name.words for name in names), key=len) for names in (mine, theirs)), key=len)
    return all(any(_is_short_for(word, whole) or _is_short_for(whole, word) for whole in full) for word in short)


def _is_short_for(word: str, whole: str) -> bool:
    """Return whether a word is the same as another or a pet form of it, as `danny` is of `daniel`."""
    stem = regex.sub(r"(.)\1?(?:y|ie)$", r"\1", word)
    return word == whole or (len(stem) >= 3 and whole.startswith(stem))


def _excerpt(entry: LoreEntry) -> str:
    """Return the words around the entry's name in its most descriptive sentence."""
    sentence = " ".join(entry.quotes[0][1].split())
    for mention in NameFinder.of([entry]).find(sentence):
        before = sentence[: mention.start][-CHARACTERS_AROUND:]
        after = prose.split(sentence[mention.end :], CHARACTERS_AROUND)[0]
        return (
            (before.partition(" ")[2] if mention.start > CHARACTERS_AROUND else before)
            + sentence[mention.start : mention.end]
            + after
        )
    return sentence
