"""Stored summaries. Each belongs to a run of about ten lines, moves with them, and is deleted when they change."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from lore_assets.store import passages
from lore_assets.store.schema import among, story_lines, summaries, summary_lines

BLOCK_LINES = 10
FEWEST_LINES = 4
"""Fewer lines than this that are left over go into the block before them."""

_NUMBER = story_lines.c.line_number
_LINES = story_lines.outerjoin(summary_lines)


def of_story(db: sa.Connection, story_id: str) -> list[sa.Row[Any]]:
    """Return each summary's `first_line`, `last_line` and `text`, in story order."""
    span = sa.func.min(_NUMBER).label("first_line"), sa.func.max(_NUMBER).label("last_line")
    query = sa.select(*span, summaries.c.text).select_from(story_lines.join(summary_lines).join(summaries))
    return list(db.execute(query.where(story_lines.c.story_id == story_id).group_by(summaries.c.id).order_by(span[0])))


def ending_by(story_id: str, number: int) -> sa.Select[Any]:
    """Return a query for the IDs of the summaries whose lines all come at or before this line number."""
    query = sa.select(summary_lines.c.summary_id).join(story_lines).where(story_lines.c.story_id == story_id)
    return query.group_by(summary_lines.c.summary_id).having(sa.func.max(_NUMBER) <= number)


def missing(db: sa.Connection, story_id: str) -> list[list[int]]:
    """Return the lines that have no summary, as blocks of neighbouring line IDs that are to get one each."""
    query = sa.select(story_lines.c.id, summary_lines.c.summary_id).select_from(_LINES)
    rows = db.execute(query.where(story_lines.c.story_id == story_id).order_by(_NUMBER)).all()
    blocks = []
    for summary_id, run in groupby(rows, lambda row: row[1]):
        line_ids = [] if summary_id else [line_id for line_id, _ in run]
        while line_ids:
            size = BLOCK_LINES if len(line_ids) >= BLOCK_LINES + FEWEST_LINES else len(line_ids)
            blocks.append(line_ids[:size])
            del line_ids[:size]
    return blocks


def add(db: sa.Connection, story_id: str, line_ids: Sequence[int], text: str) -> None:
    """Store the summary of these lines, and make it searchable."""
    summary_id = db.execute(
        summaries.insert().values(story_id=story_id, text=text).returning(summaries.c.id)
    ).scalar_one()
    db.execute(summary_lines.insert().values(summary_id=summary_id), [{"line_id": line_id} for line_id in line_ids])
    passages.add(db, story_id, "summary", "summary_id", [(summary_id, passages.new_embedding_id(), text)])


def forget(db: sa.Connection, line_ids: Collection[int]) -> None:
    """Delete the summaries of these lines."""
    covering = sa.select(summary_lines.c.summary_id).where(among(summary_lines.c.line_id, line_ids))
    db.execute(summaries.delete().where(summaries.c.id.in_(covering)))


def forget_cut(db: sa.Connection, story_id: str, number: int) -> None:
    """Delete the summary, if any, that covers the lines on both sides of the place after this line number."""
    before = _nearest(story_id, number >= _NUMBER, _NUMBER.desc())
    after = _nearest(story_id, number < _NUMBER, _NUMBER)
    db.execute(summaries.delete().where(summaries.c.id == before, summaries.c.id == after))


def forget_if_short(db: sa.Connection, story_id: str, number: int) -> None:
    """Delete the summary that ends at this line number if it has room for more lines, so that new ones join it."""
    size = sa.select(sa.func.count()).where(summary_lines.c.summary_id == summaries.c.id).scalar_subquery()
    before = _nearest(story_id, number >= _NUMBER, _NUMBER.desc())
    db.execute(summaries.delete().where(summaries.c.id == before, size < BLOCK_LINES))


def _nearest(story_id: str, side: sa.ColumnElement[bool], order: sa.ColumnElement[Any]) -> sa.ScalarSelect[Any]:
    """Return a query for the summary ID of the nearest line on one side of a place."""
    query = sa.select(summary_lines.c.summary_id).select_from(_LINES).where(story_lines.c.story_id == story_id, side)
    return query.order_by(order).limit(1).scalar_subquery()
