"""Gathering the names that stand for one thing: `Mara`, `Voss` and `Captain Mara Voss`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lore_assets.extraction.evidence import Sighting, core, shown_kind
from lore_assets.extraction.lexicon import HONORIFICS, RANKS, WOMENS_TITLES
from lore_assets.mentions import name_key

CLEAR_MAJORITY = 0.75
ESTATES = ("abbey", "hall", "house", "manor", "park")


@dataclass(eq=False)
class Subject:
    """One thing in the story, with the sightings of each of its names."""

    names: dict[str, Sequence[Sighting]] = field(default_factory=dict)

    @property
    def mentions(self) -> int:
        return sum(map(len, self.names.values()))

    @property
    def seen(self) -> list[Sighting]:
        every = (sighting for seen in self.names.values() for sighting in seen)
        return sorted(every, key=lambda sighting: (sighting.line.line_number, sighting.start))

    @property
    def name(self) -> str:
        """The fullest name that is in real use."""

        def rank(name: str) -> tuple[bool, int, int]:
            uses = len(self.names[name])
            in_use = 4 * uses >= self.mentions or (not name.islower() and (uses >= 2 or self.mentions < 10))
            return in_use, len(name_key(name)), uses

        return max(self.names, key=rank)


def gather(seen: Mapping[str, Sequence[Sighting]]) -> list[Subject]:
    """A short name joins the one subject that it could be short for. One that two could claim joins neither."""
    kinds = {name: shown_kind(name, sightings) for name, sightings in seen.items()}
    subjects: list[Subject] = []
    by_word: defaultdict[str, list[tuple[str, Subject]]] = defaultdict(list)
    for name in sorted(seen, key=lambda name: (name.islower(), -len(name_key(name)))):
        fuller = {
            subject
            for other, subject in by_word[name_key(name)[0]]
            if (_shortens(name, other, kinds[other]) or (kinds[name] == "location" and _is_estate(name, other)))
            and kinds[name] in (None, kinds[other] or kinds[name])
            and not _names_another(name, other, len(seen[name]), len(seen[other]))
        }
        if home := _home(name, len(seen[name]), fuller):
            if not home.names:
                subjects.append(home)
            home.names[name] = seen[name]
            for word in set(core(name)):
                by_word[word].append((name, home))
    return subjects


def _shortens(name: str, fuller: str, kind: str | None) -> bool:
    """`Blackwood` may be short for `Ada Blackwood` but not for `Blackwood Manor`, nor `York` for `Duke of York`."""
    short, whole = name_key(name), core(fuller)
    remaining = iter(whole)
    return all(word in remaining for word in short) and (kind in (None, "character") or short[-1] == whole[-1])


def _is_estate(name: str, fuller: str) -> bool:
    """Once the text shows `Blackwood` to be a place, it is the same place as `Blackwood Manor`."""
    return any(name_key(fuller) == (*name_key(name), estate) for estate in ESTATES)


def _names_another(name: str, fuller: str, uses: int, fuller_uses: int) -> bool:
    """Whether a fuller name that is far rarer stands for something else.

    `Red Fox Cider` is named after `Red Fox`, and a story keeps saying `Mr. John Voss` to tell him from `Mr. Voss`.
    """
    short = name_key(name)
    if len(short) == 1 or not uses > 4 * fuller_uses > 0:
        return False
    if short[0] in HONORIFICS or short[0] in RANKS:
        return fuller_uses >= 5
    return short[-1] != core(fuller)[-1]


def _home(name: str, mentions: int, fuller: set[Subject]) -> Subject | None:
    """The subject that a name belongs to, which may be a new one, or none if it is too vague to be lore."""
    alike = [subject for subject in fuller if subject.name.islower() == name.islower()]
    if len(alike) < len(fuller) and 2 * sum(subject.mentions for subject in fuller) >= mentions:
        return None  # `the forest` is most likely the Whispering Forest, yet too plain to be its alias.
    if any(("mr", *name_key(name)) in map(name_key, subject.names) for subject in alike):
        # Where there is a Mr. Voss, `Voss` is not Mrs. Voss.
        alike = [subject for subject in alike if name_key(subject.name)[0] not in WOMENS_TITLES]
    claimed = sum(subject.mentions for subject in alike)
    for subject in alike:
        if subject.mentions >= CLEAR_MAJORITY * claimed and (claimed or len(alike) == 1):
            return subject
    return Subject() if mentions > claimed or not alike else None
