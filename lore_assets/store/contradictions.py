"""Stored pairs of sentences that contradict each other, and the pairs that writers have dismissed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from branchwork_resources.digest import digest
from lore_assets import prose
from lore_assets.store import citations, stories
from lore_assets.store.schema import among, contradictions, dismissals, story_lines

LEAST_LIKENESS = 0.6
"""A revised sentence still counts as the same sentence if this share of its words is unchanged."""

_FOUND = contradictions.c


@dataclass(frozen=True)
class Contradiction:
    """Two sentences that cannot both be true. `is_death` means that `fact` tells of a death and `statement` ignores it.

    `fact` is the earlier of two lines. Where `statement` is from unsigned text, it has no line and may come first.
    `rechecking` means that the check has yet to read one of the two lines as it now stands.
    """

    statement: str
    fact: str
    is_death: bool
    fact_line_id: int
    fact_line_number: int
    line_id: int | None = None
    line_number: int | None = None
    rechecking: bool = False


def of_story(db: sa.Connection, story_id: str) -> list[Contradiction]:
    """Return the contradictions that have not been dismissed, starting from the end of the story."""
    line, source = story_lines.alias().c, story_lines.alias().c
    places = source.id, source.line_number, line.id, line.line_number
    unchecked = sa.type_coerce(~(line.checked & source.checked), sa.Boolean)
    query = sa.select(_FOUND.statement, _FOUND.fact, _FOUND.is_death, *places, unchecked)
    query = query.where(_FOUND.story_id == story_id, line.id == _FOUND.line_id, source.id == _FOUND.fact_line_id)
    found = []
    for row in db.execute(query.order_by(_FOUND.id)):
        one = Contradiction(*row)
        if one.fact_line_number < row[6]:
            found.append(one)
        elif not one.is_death:  # A death that now comes after the other line contradicts nothing.
            sides = {"fact_line_id": row[5], "fact_line_number": row[6], "line_id": row[3], "line_number": row[4]}
            found.append(replace(one, statement=one.fact, fact=one.statement, **sides))
    return undismissed(db, story_id, sorted(found, key=lambda one: -(one.line_number or 0)))


def involving(db: sa.Connection, line_id: int) -> set[tuple[str, int, str]]:
    """Return a line's stored contradictions, each as its own sentence, the other line's ID and the other sentence."""
    rows = db.execute(contradictions.select().where(_involves_lines([line_id])))
    return {
        (row.statement, row.fact_line_id, row.fact)
        if row.line_id == line_id
        else (row.fact, row.line_id, row.statement)
        for row in rows
    }


def undismissed(db: sa.Connection, story_id: str, found: Iterable[Contradiction]) -> list[Contradiction]:
    """Leave out the contradictions that a writer has dismissed."""
    dismissed = set(db.scalars(sa.select(dismissals.c.digest).where(dismissals.c.story_id == story_id)))
    return [one for one in found if dismissed.isdisjoint(_digests(one))]


def record(db: sa.Connection, story_id: str, line_id: int, found: Sequence[Contradiction]) -> None:
    """Replace the contradictions that involve a line. One whose other sentence has gone meanwhile is left out."""
    take(db, [line_id])
    texts = citations.texts(db, [side for one in found for side in (one.line_id or 0, one.fact_line_id)])
    for one in found:
        if one.fact in texts.get(one.fact_line_id, "") and one.statement in texts.get(one.line_id or 0, ""):
            columns = "statement", "fact", "is_death", "line_id", "fact_line_id"
            db.execute(contradictions.insert().values(story_id=story_id, **{c: getattr(one, c) for c in columns}))


def dismiss(db: sa.Connection, story_id: str, statement: str, fact: str) -> None:
    """Hide a contradiction for as long as both of its sentences are unchanged.

    A death is dismissed for every later line, since a ghost or a flashback would otherwise be flagged in each.
    """
    stories.get(db, story_id)
    rows = [{"story_id": story_id, "digest": digest(said, fact)} for said in (statement, "")]
    db.execute(insert(dismissals).on_conflict_do_nothing(), rows)


def take(db: sa.Connection, line_ids: Collection[int]) -> Sequence[sa.Row[Any]]:
    """Delete the contradictions that involve these lines, and return their rows so that `follow` can restore them."""
    return db.execute(contradictions.delete().where(_involves_lines(line_ids)).returning(contradictions)).all()


def follow(db: sa.Connection, taken: Iterable[sa.Row[Any]], texts: Mapping[int, str], *, keep_dismissals: bool) -> None:
    """Put back each contradiction whose sentences have survived a change, with their present wording and lines.

    `texts` has the new text of every changed line. The continuity check decides later whether each is still true.
    """
    for row in taken:
        statement, fact = _trace(row.line_id, row.statement, texts), _trace(row.fact_line_id, row.fact, texts)
        if statement and fact and statement[0] != fact[0]:
            sides = {"line_id": statement[0], "statement": statement[1], "fact_line_id": fact[0], "fact": fact[1]}
            db.execute(contradictions.insert().values(row._asdict() | sides))
            before = Contradiction(row.statement, row.fact, row.is_death, 0, 0)
            if keep_dismissals and not undismissed(db, row.story_id, [before]):
                dismiss(db, row.story_id, statement[1], fact[1])


def _trace(line_id: int, sentence: str, texts: Mapping[int, str]) -> tuple[int, str] | None:
    """Return the line that now holds a sentence, and its present wording. A split or a join may have moved it."""
    if line_id not in texts or sentence in texts[line_id]:
        return line_id, sentence
    for other_id, text in texts.items():
        if sentence in text:
            return other_id, sentence
    alike = (
        (SequenceMatcher(None, sentence.split(), new.split()).ratio(), new) for new in prose.sentences(texts[line_id])
    )
    likeness, revised = max(alike, default=(0.0, ""))
    return (line_id, revised) if likeness >= LEAST_LIKENESS else None


def _involves_lines(line_ids: Collection[int]) -> sa.ColumnElement[bool]:
    """Return the SQL condition that either side of a contradiction is one of these lines."""
    return among(_FOUND.line_id, line_ids) | among(_FOUND.fact_line_id, line_ids)


def _digests(one: Contradiction) -> list[str]:
    """Return the digests under which it may have been dismissed. Moving a line can swap the two sentences."""
    return (
        [digest("", one.fact)] if one.is_death else [digest(one.statement, one.fact), digest(one.fact, one.statement)]
    )
