"""A story's lines. Whatever was made from a line follows it in the same transaction."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from lore_assets.errors import Conflict, NotFound, TooLong
from lore_assets.store import entries, passages, stories, summaries
from lore_assets.store.schema import now, story_lines
from lore_assets.store.schema import stories as story_table
from resources.errors import BranchworkError

LINE_CHARACTERS = 100_000


def sign(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Line:
    id: int
    story_id: str
    line_number: int
    line_text: str
    user_id: str | None
    user_edited: bool
    signature: str
    embedding_id: str
    lore_read: bool
    created_at: datetime

    @property
    def verified(self) -> bool:
        """Whether the text is still the one that was signed."""
        return sign(self.line_text) == self.signature


_COLUMNS = [story_lines.c[name] for name in Line.__dataclass_fields__]


def get(db: sa.Connection, line_id: int) -> Line:
    if row := db.execute(sa.select(*_COLUMNS).where(story_lines.c.id == line_id)).first():
        return Line(*row)
    raise NotFound(f"There is no line with the ID {line_id}; GET /api/story/lines lists them.")


def of_story(db: sa.Connection, story_id: str, *, after: int = 0, through: int | None = None) -> list[Line]:
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id, story_lines.c.line_number > after)
    if through is not None:
        query = query.where(story_lines.c.line_number <= through)
    return [Line(*row) for row in db.execute(query.order_by(story_lines.c.line_number))]


def latest(db: sa.Connection, story_id: str, most: int) -> list[Line]:
    """The last lines, newest first."""
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id)
    return [Line(*row) for row in db.execute(query.order_by(story_lines.c.line_number.desc()).limit(most))]


def chosen(lines: Sequence[Line], line_ids: Collection[int] | None) -> list[Line]:
    """Those of a story's lines that a request names, in story order. Naming none means all."""
    if line_ids is None:
        return list(lines)
    wanted = set(line_ids)
    if missing := wanted - {line.id for line in lines}:
        raise NotFound(f"This story has no line with the ID {min(missing)}; check the ID and story_id.")
    return [line for line in lines if line.id in wanted]


def count(db: sa.Connection, story_id: str, *, unread: bool = False) -> int:
    query = sa.select(sa.func.count()).where(story_lines.c.story_id == story_id)
    return db.execute(query.where(~story_lines.c.lore_read) if unread else query).scalar_one()


def append(
    db: sa.Connection,
    story_id: str,
    texts: Sequence[str],
    *,
    user_id: str | None = None,
    llm_proposed: str | None = None,
    context_used: Any = None,
) -> list[Line]:
    """Sign the texts and add them to the end of the story."""
    stories.get(db, story_id)
    highest = sa.select(sa.func.max(story_lines.c.line_number)).where(story_lines.c.story_id == story_id)
    last = db.scalar(highest) or 0
    shared = {"story_id": story_id, "user_id": user_id, "llm_proposed": llm_proposed, "context_used": context_used}
    rows = [shared | _signed(text, llm_proposed) | {"line_number": n} for n, text in enumerate(texts, last + 1)]
    db.execute(story_lines.insert(), rows)
    added = of_story(db, story_id, after=last)
    _add_passages(db, added)
    summaries.forget(db, story_id, last + 1)
    return added


def revise(db: sa.Connection, line_id: int, text: str, replaces: str | None = None) -> Line:
    """Sign a new text for a line. `replaces` is the signature that the writer saw, so that no one's edit is lost."""
    before = get(db, line_id)
    if replaces and replaces != before.signature:
        raise Conflict(f"Someone else has revised line {before.line_number}; read their text, then save again.")
    if text == before.line_text and before.verified:
        return before
    proposed = db.scalar(sa.select(story_lines.c.llm_proposed).where(story_lines.c.id == line_id))
    changes = _signed(text, proposed) | {"verified": True, "lore_read": False, "updated_at": now()}
    db.execute(story_lines.update().where(story_lines.c.id == line_id).values(changes))
    passages.remove(db, "line_id", line_id)
    _add_passages(db, [line := get(db, line_id)])
    _follow(db, line, text)
    return line


def delete(db: sa.Connection, line_id: int) -> None:
    """The other lines keep their numbers."""
    line = get(db, line_id)
    db.execute(story_lines.delete().where(story_lines.c.id == line_id))
    _follow(db, line, "")


def verify(db: sa.Connection, line_id: int) -> Line:
    """Record whether the line's text still has its signature."""
    line = get(db, line_id)
    changed = sa.and_(story_lines.c.id == line_id, story_lines.c.verified != line.verified)
    if db.execute(story_lines.update().where(changed).values(verified=line.verified)).rowcount:
        stories.mark_changed(db, line.story_id, story_table.c.revision)
    return line


def require_verified(line: Line) -> None:
    if not line.verified:
        raise Conflict(f"Line {line.line_number} was changed after it was signed; restore it, or sign it again.")


def mark_read(db: sa.Connection, lines: Sequence[Line]) -> None:
    """Record that the lore covers these lines, unless they have been revised since."""
    same = story_lines.c.id == sa.bindparam("line"), story_lines.c.embedding_id == sa.bindparam("read_as")
    if lines:
        values = [{"line": line.id, "read_as": line.embedding_id} for line in lines]
        db.execute(story_lines.update().where(*same).values(lore_read=True), values)


def _signed(text: str, proposed: str | None) -> dict[str, Any]:
    if not text.strip():
        raise BranchworkError("The line is empty; write something, or delete the line.")
    if len(text) > LINE_CHARACTERS:
        raise TooLong(f"A line holds at most {LINE_CHARACTERS:,} characters, not {len(text):,}; split it.")
    edited = proposed is None or proposed.strip() != text.strip()
    signed = {"line_text": text, "signature": sign(text), "user_edited": edited}
    return signed | {"embedding_id": passages.new_embedding_id()}


def _add_passages(db: sa.Connection, lines: Sequence[Line]) -> None:
    sources = [(line.id, line.embedding_id, line.line_text) for line in lines]
    passages.add(db, lines[0].story_id, "story_line", "line_id", sources)


def _follow(db: sa.Connection, line: Line, text: str) -> None:
    summaries.forget(db, line.story_id, line.line_number)
    entries.follow_line(db, line.story_id, line.id, text)
    stories.mark_changed(db, line.story_id, story_table.c.revision)
