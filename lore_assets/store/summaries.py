"""Stored summaries. Each covers a fixed block of line numbers, so a change spoils only the one that holds it."""

from typing import Any

import sqlalchemy as sa

from lore_assets.store import passages
from lore_assets.store.schema import story_lines, summaries

BLOCK_LINES = 10


def block_start(line_number: Any) -> Any:
    return line_number - (line_number - 1) % BLOCK_LINES


def of_story(db: sa.Connection, story_id: str) -> list[sa.Row[Any]]:
    query = sa.select(summaries.c.first_line, summaries.c.last_line, summaries.c.text)
    return list(db.execute(query.where(summaries.c.story_id == story_id).order_by(summaries.c.first_line)))


def missing(db: sa.Connection, story_id: str) -> list[int]:
    """The first line number of each block that has lines and no summary."""
    starts = sa.select(block_start(story_lines.c.line_number)).where(story_lines.c.story_id == story_id)
    done = sa.select(summaries.c.first_line).where(summaries.c.story_id == story_id)
    return sorted(db.scalars(starts.except_(done)))


def add(db: sa.Connection, story_id: str, first_line: int, last_line: int, text: str) -> None:
    values = {"story_id": story_id, "first_line": first_line, "last_line": last_line, "text": text}
    summary_id = db.execute(summaries.insert().values(values).returning(summaries.c.id)).scalar_one()
    passages.add(db, story_id, "summary", "summary_id", [(summary_id, passages.new_embedding_id(), text)])


def forget(db: sa.Connection, story_id: str, line_number: int) -> None:
    block = summaries.c.story_id == story_id, summaries.c.first_line == block_start(line_number)
    db.execute(summaries.delete().where(*block))
