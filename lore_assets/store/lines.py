"""Read a story's lines, and record which models have read them. `revising` changes them."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from lore_assets.authorship import draws_on
from lore_assets.errors import Conflict, NotFound
from lore_assets.store import stories
from lore_assets.store.schema import among, story_lines
from lore_assets.store.schema import stories as story_table

LINE_CHARACTERS = 100_000
START = 0
"""As the ID of the line after which something goes, this means the start of the story."""

Reading = Literal["lore_read", "things_read", "checked"]
"""A column that says whether the name model, the language model or the continuity check has read a line's text."""
READINGS: tuple[Reading, ...] = ("lore_read", "things_read", "checked")


def sign(text: str) -> str:
    """Return a text's signature: the first 16 hex digits of its SHA-256."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Line:
    """A paragraph, heading or scene break. Its `id` never changes; its `line_number` is its present place."""

    id: int
    story_id: str
    line_number: int
    line_text: str
    user_id: str | None
    user_edited: bool
    signature: str
    embedding_id: str
    llm_proposed: str | None
    created_at: datetime

    @property
    def origin(self) -> Literal["own", "suggested", "edited"]:
        """Whether the words are the writer's own, a suggestion as it was offered, or one that the writer changed."""
        if self.llm_proposed is None:
            return "own"
        if not self.user_edited:
            return "suggested"
        return "edited" if draws_on(self.line_text, self.llm_proposed) else "own"

    @property
    def verified(self) -> bool:
        """Whether the text is still the one that was signed."""
        return sign(self.line_text) == self.signature


_COLUMNS = [story_lines.c[name] for name in Line.__dataclass_fields__]
_NUMBER = story_lines.c.line_number


def get(db: sa.Connection, line_id: int) -> Line:
    """Return the line with this ID, in whichever story it is."""
    for line in _select(db, story_lines.c.id == line_id):
        return line
    raise NotFound(f"There is no line with the ID {line_id}; it may have been deleted.")


def of_story(db: sa.Connection, story_id: str, *, after: int = 0, through: int | None = None) -> list[Line]:
    """Return the story's lines in order, or those in a range of line numbers."""
    within = after < _NUMBER if through is None else _NUMBER.between(after + 1, through)
    return _select(db, story_lines.c.story_id == story_id, within)


def preceding(db: sa.Connection, story_id: str, number: int, most: int) -> list[Line]:
    """Return up to `most` lines that end at this line number, the nearest first."""
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id, number >= _NUMBER)
    return [Line(*row) for row in db.execute(query.order_by(_NUMBER.desc()).limit(most))]


def following(db: sa.Connection, story_id: str, number: int, most: int) -> list[Line]:
    """Return up to `most` lines after this line number, the nearest first."""
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id, number < _NUMBER)
    return [Line(*row) for row in db.execute(query.order_by(_NUMBER).limit(most))]


def existing(db: sa.Connection, story_id: str, line_ids: Collection[int]) -> list[Line]:
    """Return those of the lines that the story still has, in order."""
    found = [Line(*row) for row in db.execute(sa.select(*_COLUMNS).where(among(story_lines.c.id, line_ids)))]
    return sorted((line for line in found if line.story_id == story_id), key=lambda line: line.line_number)


def numbered(db: sa.Connection, story_id: str, numbers: Collection[int]) -> list[Line]:
    """Return the lines that have these line numbers, in order."""
    return _select(db, story_lines.c.story_id == story_id, among(_NUMBER, numbers))


def chosen(db: sa.Connection, story_id: str, line_ids: Collection[int] | None) -> list[Line]:
    """Return the lines that a request names, in order, and refuse an ID that is not the story's. None means all."""
    if line_ids is None:
        return of_story(db, story_id)
    found = existing(db, story_id, line_ids)
    if missing := set(line_ids) - {line.id for line in found}:
        raise NotFound(f"This story has no line with the ID {min(missing)}; it may have been deleted.")
    return found


def order(db: sa.Connection, story_id: str) -> Sequence[Any]:
    """Return the `id`, `line_number`, `embedding_id` and `verified` of every line, in order, without any text."""
    query = sa.select(story_lines.c.id, _NUMBER, story_lines.c.embedding_id, story_lines.c.verified)
    return db.execute(query.where(story_lines.c.story_id == story_id).order_by(_NUMBER)).all()


def place_after(db: sa.Connection, story_id: str, line_id: int | None) -> int:
    """Return the line number that an `after_line_id` stands for: 0 for START, and the last line's for None."""
    if line_id is None:
        return last_number(db, story_id)
    return 0 if line_id == START else chosen(db, story_id, [line_id])[0].line_number


def awaiting(db: sa.Connection, story_id: str, reading: Reading) -> list[Line]:
    """Return the lines that one of the models, named by `reading`, has not read since they were signed."""
    return existing(db, story_id, awaiting_ids(db, story_id, reading))


def awaiting_ids(db: sa.Connection, story_id: str, reading: Reading) -> set[int]:
    """Return the IDs of the lines that `awaiting` returns, without loading their text."""
    query = sa.select(story_lines.c.id).where(story_lines.c.story_id == story_id, ~story_lines.c[reading])
    return set(db.scalars(query))


def last_number(db: sa.Connection, story_id: str) -> int:
    """Return the number of the story's last line, or 0 if it has none."""
    return db.scalar(sa.select(sa.func.max(_NUMBER)).where(story_lines.c.story_id == story_id)) or 0


def count(db: sa.Connection, story_id: str, *, without: Reading | None = None) -> int:
    """Count the story's lines or, given `without`, those that that model has yet to read."""
    query = sa.select(sa.func.count()).where(story_lines.c.story_id == story_id)
    return db.execute(query.where(~story_lines.c[without]) if without else query).scalar_one()


def verify(db: sa.Connection, line_id: int) -> Line:
    """Record whether the line's text still has its signature."""
    line = get(db, line_id)
    changed = sa.and_(story_lines.c.id == line_id, story_lines.c.verified != line.verified)
    if db.execute(story_lines.update().where(changed).values(verified=line.verified)).rowcount:
        stories.mark_changed(db, line.story_id, story_table.c.revision)
    return line


def require_verified(line: Line) -> None:
    """Refuse a line whose text was changed outside the app."""
    if not line.verified:
        raise Conflict(f"Line {line.line_number} was changed after it was signed; restore it, or sign it again.")


def unchanged(db: sa.Connection, lines: Sequence[Line]) -> set[int]:
    """Return the IDs of those lines that have been neither revised nor deleted since they were fetched."""
    query = sa.select(story_lines.c.id, story_lines.c.embedding_id)
    rows = db.execute(query.where(among(story_lines.c.id, [line.id for line in lines])))
    fetched = {(line.id, line.embedding_id) for line in lines}
    return {row.id for row in rows if tuple(row) in fetched}


def record_reading(db: sa.Connection, lines: Sequence[Line], reading: Reading) -> set[int]:
    """Record that those of the lines which are unchanged have been read, and return their IDs."""
    same = unchanged(db, lines)
    db.execute(story_lines.update().where(among(story_lines.c.id, same)).values({reading: True}))
    return same


def _select(db: sa.Connection, *conditions: Any) -> list[Line]:
    """Return the lines that meet the conditions, in story order."""
    return [Line(*row) for row in db.execute(sa.select(*_COLUMNS).where(*conditions).order_by(_NUMBER))]
