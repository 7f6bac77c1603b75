"""Group the names that stand for one thing in a story, such as `Mara`, `Voss` and `Captain Mara Voss`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from lore_assets.entry import LoreEntry
from lore_assets.extraction import people
from lore_assets.extraction.people import parse
from lore_assets.mentions import Key, name_keys
from lore_assets.name_model import NameModel
from lore_assets.store.sightings import Tally

CLEAR_MAJORITY = 0.75
ESTATES = ("abbey", "castle", "court", "grange", "hall", "house", "lodge", "manor", "park")


@dataclass(eq=False)
class Subject:
    """One person, place or thing, and its names. `entry` is set if a writer has edited or pinned its entry."""

    names: list[Tally] = field(default_factory=list)
    entry: LoreEntry | None = None

    @property
    def lines(self) -> int:
        """The number of lines in which each of the subject's names was seen, added up."""
        return sum(name.lines for name in self.names)

    @property
    def votes(self) -> Counter[str]:
        """The votes for each kind, such as character or location, over all of the subject's names."""
        return sum((name.votes for name in self.names), Counter())

    @property
    def kind(self) -> str | None:
        """The kind that a writer has set, or else the one with most votes, or else the one that its entry has."""
        if self.entry and ("entity_type" in self.entry.edited or not self.votes):
            return self.entry.entity_type
        return _most_voted_kind(self.votes)

    @property
    def name(self) -> str:
        """The fullest of its names that the story uses more than in passing."""

        def rank(tally: Tally) -> tuple[bool, bool, int, int]:
            """Rank a name for display: in common use first, then not all capitals, then longest, then most seen."""
            in_use = 4 * tally.lines >= self.lines or (_has_capital(tally) and (tally.lines >= 2 or self.lines < 10))
            return in_use, not tally.name.isupper(), len(tally.key), tally.lines

        return max(self.names, key=rank).name


def group_names(
    model: NameModel, tallies: Sequence[Tally], own: Iterable[LoreEntry], same: Iterable[frozenset[Key]]
) -> list[Subject]:
    """Group the names by what they stand for.

    The fullest names are taken first. Each joins the subject that it could be short for, or else starts a new one.
    The writer's entries in `own` are subjects from the start. `same` has pairs of names that the judge has matched.
    """
    free = {tally.key: tally for tally in tallies}
    subjects = [Subject(entry=entry) for entry in own]
    by_word: defaultdict[str, dict[Subject, None]] = defaultdict(dict)

    def add(tally: Tally, subject: Subject) -> None:
        """Give a name to a subject, and index the subject under each word of that name."""
        subject.names.append(tally)
        for word in tally.key:
            by_word[word][subject] = None

    for subject in subjects:
        for name in (subject.entry.entity_name, *subject.entry.joined) if subject.entry else ():
            add(free.pop(Tally(name).key, Tally(name)), subject)
    for tally in sorted(free.values(), key=_fullest_first_key):
        words = parse(tally.name).words
        near = {other: None for word in (*words, *people.full_forms(words[0])) for other in by_word.get(word, ())}
        possible = [
            subject for subject in near if _may_join(model, tally, subject) and not _is_relative(tally, subject, free)
        ]
        if home := _choose_subject(tally, possible):
            if not home.names:
                subjects.append(home)
            add(tally, home)
    return _merge_matched(subjects, same)


def _merge_matched(subjects: list[Subject], same: Iterable[frozenset[Key]]) -> list[Subject]:
    """Merge the subjects whose names the judge has found to mean the same, unless a writer keeps them apart."""
    holders = {name.key: subject for subject in subjects for name in subject.names}
    for pair in same:
        found = sorted(
            {holders[key] for key in pair if key in holders}, key=lambda subject: (not subject.entry, subject.name)
        )
        if len(found) < 2 or found[1].entry:
            continue
        kept, other = found
        if not kept.entry or name_keys(kept.entry.parted).isdisjoint(name.key for name in other.names):
            kept.names += other.names
            holders |= dict.fromkeys((name.key for name in other.names), kept)
            subjects.remove(other)
    return subjects


def _fullest_first_key(tally: Tally) -> tuple[bool, int, bool, int, int, str]:
    """Return a sort key that puts capitalised names first, and the fullest names first among those."""
    name = parse(tally.name)
    return (
        not _has_capital(tally),
        -len(name.words),
        not name.titles,
        -len("".join(name.words)),
        -tally.lines,
        tally.name,
    )


def _has_capital(tally: Tally) -> bool:
    return not tally.name.islower()


def _most_voted_kind(votes: Counter[str]) -> str | None:
    return max(sorted(+votes), key=votes.__getitem__, default=None)


def _may_join(model: NameModel, tally: Tally, subject: Subject) -> bool:
    """Return whether a name could be another name for a subject, going by its kind and its words."""
    if subject.entry and tally.key in name_keys(subject.entry.parted):
        return False
    kind, total = subject.kind or _most_voted_kind(tally.votes) or "character", tally.votes.total()
    if total > 1 and 4 * tally.votes[kind] < total:
        return False
    shortens = _is_short_for_person if kind == "character" else partial(_is_short_for_thing, model)
    if kind == "character" and (_is_someone_else(tally, subject) or _is_unlikely_pet_name(tally, subject)):
        return False
    if any(shortens(tally, name) for name in subject.names):
        return True
    # A writer's entry also takes the fuller form of a name, if it has none yet.
    lengthened = [name for name in subject.names if subject.entry and shortens(name, tally)]
    return any(not any(shortens(name, other) for other in subject.names if other is not name) for name in lengthened)


def _is_short_for_person(short: Tally, fuller: Tally) -> bool:
    """Return whether one name could be a shorter way to name the same person as another."""
    mine, theirs = parse(short.name), parse(fuller.name)
    return mine.shortens(theirs) or (mine.words == theirs.words and theirs.shortens(mine) and bool(mine.titles))


def _is_short_for_thing(model: NameModel, short: Tally, fuller: Tally) -> bool:
    """Return whether one name of a place or thing could be short for another.

    `Grange` may be `Thrushcross Grange`, and `Blackwood` may be `Blackwood Manor`, but `York` is not `New York`.
    """
    if any(fuller.key == (*short.key, estate) for estate in ESTATES):
        return True
    whole = parse(fuller.name).words
    return whole[-len(short.key) :] == short.key and (not _has_capital(short) or model.is_common_word(short.key[0]))


def _is_someone_else(tally: Tally, subject: Subject) -> bool:
    """Return whether the way that the story uses two similar names shows that they belong to two people."""
    name = parse(tally.name)
    for other in subject.names:
        theirs = parse(other.name)
        if name.excludes(theirs):
            return True
        # A story keeps saying `Mr. John Voss` to tell him from `Mr. Voss`.
        if name.titles and name.titles == theirs.titles and theirs.words[1:] and tally.lines > 4 * other.lines >= 20:
            return name.words == theirs.words[-1:]
    return False


def _is_relative(tally: Tally, subject: Subject, every: Mapping[Key, Tally]) -> bool:
    """Return whether a name such as `Mrs. Hilbery` belongs to a relative of the subject, and not to the subject.

    A narrator keeps to one form, so one who says both `Mrs. Hilbery` and `Katharine` means two people.
    """
    name = parse(tally.name)
    if tally.narrated < 2 or not name.titles & {"mr", "mrs"}:
        return False
    full = [parse(other.name) for other in subject.names if parse(other.name).words[1:]]
    given = [every.get(other.words[:1]) for other in full if other.words[-1:] == name.words]
    titled = any(other.titles & name.titles for other in full)
    return not titled and any(first and first.narrated >= 2 for first in given)


def _is_unlikely_pet_name(tally: Tally, subject: Subject) -> bool:
    """Return whether a possible pet name should be kept apart from the subject.

    `Tommy` may be Thomas Beresford, but someone whom the story calls `Sir Henry` or `Mary` is not `Hal` or `Molly`.
    """
    word = parse(tally.name).words[0]
    used = [parse(other.name).words for other in subject.names]
    unlike = {full for full in people.full_forms(word) if full[:3] != word[:3]}
    return not any(word in words for words in used) and any((full,) in used for full in unlike)


def _choose_subject(tally: Tally, possible: list[Subject]) -> Subject | None:
    """Return the subject that a name belongs to, which may be a new one, or None if the name is too vague."""
    alike = [subject for subject in possible if _has_capital(subject.names[0]) == _has_capital(tally)]
    if len(alike) < len(possible) and not _has_capital(tally) and 2 * sum(s.lines for s in possible) >= tally.lines:
        return None  # `the forest` is most likely the Whispering Forest, yet too plain to be its alias.
    if len(alike) > 1 and not parse(tally.name).titles:
        # Where there is a Mr. Voss, `Voss` is not Mrs. Voss.
        alike = [subject for subject in alike if not _is_titled_woman(subject, tally)] or alike
    claimed = sum(subject.lines for subject in alike)
    leader = max(alike, key=lambda subject: subject.lines, default=None)
    if leader is None:
        # A title such as `Turtle Soup`, for which no kind has a vote, must not draw the Turtle's names to it.
        return Subject() if +tally.votes else None
    if leader.lines >= CLEAR_MAJORITY * claimed:
        return leader
    # A name that is used more than all the fuller names together probably means the most mentioned of them.
    return None if tally.lines <= claimed else leader if _has_capital(tally) else Subject()


def _is_titled_woman(subject: Subject, surname: Tally) -> bool:
    """Return whether the subject is called by a woman's title and this surname, such as `Mrs. Voss`."""
    names = [parse(name.name) for name in subject.names]
    return any(name.titles and name.sex == "female" and name.words[-1:] == surname.key for name in names)
