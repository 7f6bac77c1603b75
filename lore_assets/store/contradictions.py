"""Sentences that contradict an earlier one, and the pairs that writers have dismissed."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from branchwork_resources.digest import digest
from lore_assets.store import citations, stories
from lore_assets.store.schema import contradictions, dismissals, story_lines


@dataclass(frozen=True)
class Contradiction:
    """`statement` is from a line, or from a text that is not yet signed. `fact` is from an earlier line."""

    statement: str
    fact: str
    is_death: bool
    fact_line_id: int
    fact_line_number: int
    line_id: int | None = None
    line_number: int | None = None


def of_story(db: sa.Connection, story_id: str) -> list[Contradiction]:
    """Those that stand, newest first."""
    found, line, source = contradictions.c, story_lines.alias(), story_lines.alias()
    query = sa.select(
        found.statement, found.fact, found.is_death, source.c.id, source.c.line_number, line.c.id, line.c.line_number
    )
    query = query.where(found.story_id == story_id, line.c.id == found.line_id, source.c.id == found.fact_line_id)
    rows = db.execute(query.order_by(line.c.line_number.desc(), found.id))
    return undismissed(db, story_id, [Contradiction(*row) for row in rows])


def undismissed(db: sa.Connection, story_id: str, found: Iterable[Contradiction]) -> list[Contradiction]:
    dismissed = set(db.scalars(sa.select(dismissals.c.digest).where(dismissals.c.story_id == story_id)))
    return [one for one in found if digest("" if one.is_death else one.statement, one.fact) not in dismissed]


def record(db: sa.Connection, story_id: str, line_id: int, found: Iterable[Contradiction]) -> None:
    """Replace what was found in a line. A fact that was taken back meanwhile is passed over."""
    db.execute(contradictions.delete().where(contradictions.c.line_id == line_id))
    for one in found:
        if one.fact in citations.texts(db, [one.fact_line_id]).get(one.fact_line_id, ""):
            values = {name: getattr(one, name) for name in ("statement", "fact", "is_death", "fact_line_id")}
            db.execute(contradictions.insert().values(story_id=story_id, line_id=line_id, **values))


def dismiss(db: sa.Connection, story_id: str, statement: str, fact: str) -> None:
    """It lasts while both sentences do: through signing, and through changes to the rest of their lines.

    A death is dismissed for every later line, since a ghost or a flashback would otherwise be flagged in each.
    """
    stories.get(db, story_id)
    rows = [{"story_id": story_id, "digest": digest(said, fact)} for said in (statement, "")]
    db.execute(insert(dismissals).on_conflict_do_nothing(), rows)


def follow_line(db: sa.Connection, line_id: int, text: str) -> None:
    """Forget those that quote words which a revised line has lost."""
    found = contradictions.c
    for line, words in ((found.line_id, found.statement), (found.fact_line_id, found.fact)):
        db.execute(contradictions.delete().where(line == line_id, sa.func.instr(text, words) == 0))
