"""The names that were read in each line, and their tallies over a story."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

import sqlalchemy as sa

from lore_assets.mentions import Key, NameFinder, name_key
from lore_assets.store.schema import among, name_tallies, sightings


@dataclass(frozen=True)
class Sighting:
    """A name in a line, and a vote for its kind. `proposed` means that the language model picked it out."""

    name: str
    kind: str
    weight: int
    narrated: bool = True
    proposed: bool = False


@dataclass
class Tally:
    """All the sightings of one name, under its usual spelling."""

    name: str
    lines: int = 0
    narrated: int = 0
    proposed: int = 0
    votes: Counter[str] = field(default_factory=Counter)

    @property
    def key(self) -> Key:
        """The name in the normalised form by which names are compared."""
        return name_key(self.name)


def record(db: sa.Connection, story_id: str, seen: Mapping[int, Iterable[Sighting]], *, proposed: bool) -> None:
    """Replace what the name model saw in these lines or, with `proposed`, what the language model saw."""
    db.execute(sightings.delete().where(among(sightings.c.line_id, seen), sightings.c.proposed == proposed))
    if rows := [asdict(sighting) | {"line_id": line_id} for line_id, found in seen.items() for sighting in found]:
        db.execute(sightings.insert().values(story_id=story_id), rows)


def follow_lines(db: sa.Connection, texts: Mapping[int, str]) -> None:
    """Forget the names that revised lines, which now have these texts, have lost."""
    rows = db.execute(sightings.select().where(among(sightings.c.line_id, texts))).all()
    finders = {name: NameFinder([[name]]) for name in {row.name for row in rows}}
    lost = [row.id for row in rows if not finders[row.name].find(texts[row.line_id])]
    db.execute(sightings.delete().where(among(sightings.c.id, lost)))


def tallies(db: sa.Connection, story_id: str) -> list[Tally]:
    """Return a tally for each name that has been seen in a story, with its spellings added together."""
    spellings = defaultdict(list)
    for row in db.execute(name_tallies.select().where(name_tallies.c.story_id == story_id)):
        spellings[name_key(row.name)].append(row)
    found = []
    for rows in spellings.values():
        # `the Queen` is a name wherever else the story has `a queen`.
        rows = [row for row in rows if not row.name.islower()] or rows
        found.append(tally := Tally(max(rows, key=lambda row: (not row.name.isupper(), row.lines)).name))
        for row in rows:
            tally.lines += row.lines
            tally.narrated += row.narrated
            tally.proposed += row.proposed
            tally.votes[row.kind] += row.weight
    return found
