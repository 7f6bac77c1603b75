"""A story's lines. Whatever was made from a line follows it in the same transaction."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from lore_assets import prose
from lore_assets.errors import Conflict, NotFound, TooLong
from lore_assets.store import contradictions, entries, passages, sightings, stories, summaries
from lore_assets.store.schema import among, now, story_lines
from lore_assets.store.schema import stories as story_table

LINE_CHARACTERS = 100_000

Reading = Literal["lore_read", "things_read", "checked"]
READINGS: tuple[Reading, ...] = ("lore_read", "things_read", "checked")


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
    llm_proposed: str | None
    created_at: datetime

    @property
    def origin(self) -> Literal["own", "suggested", "edited"]:
        """Whether the words are the writer's own, a suggestion as it was offered, or one that the writer changed."""
        return "own" if self.llm_proposed is None else "edited" if self.user_edited else "suggested"

    @property
    def verified(self) -> bool:
        """Whether the text is still the one that was signed."""
        return sign(self.line_text) == self.signature


_COLUMNS = [story_lines.c[name] for name in Line.__dataclass_fields__]


def get(db: sa.Connection, line_id: int) -> Line:
    if row := db.execute(sa.select(*_COLUMNS).where(story_lines.c.id == line_id)).first():
        return Line(*row)
    raise NotFound(f"There is no line with the ID {line_id}; it may have been deleted.")


def of_story(db: sa.Connection, story_id: str, *, after: int = 0, through: int | None = None) -> list[Line]:
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id, story_lines.c.line_number > after)
    if through is not None:
        query = query.where(story_lines.c.line_number <= through)
    return [Line(*row) for row in db.execute(query.order_by(story_lines.c.line_number))]


def latest(db: sa.Connection, story_id: str, most: int) -> list[Line]:
    """The last lines, newest first."""
    query = sa.select(*_COLUMNS).where(story_lines.c.story_id == story_id)
    return [Line(*row) for row in db.execute(query.order_by(story_lines.c.line_number.desc()).limit(most))]


def chosen(db: sa.Connection, story_id: str, line_ids: Collection[int] | None) -> list[Line]:
    """Those of a story's lines that a request names, in story order. Naming none means all."""
    if line_ids is None:
        return of_story(db, story_id)
    found = _select(db, story_lines.c.story_id == story_id, among(story_lines.c.id, line_ids))
    if missing := set(line_ids) - {line.id for line in found}:
        raise NotFound(f"This story has no line with the ID {min(missing)}; check the ID and story_id.")
    return found


def awaiting(db: sa.Connection, story_id: str, reading: Reading) -> list[Line]:
    """The lines that have not had this reading since they were signed."""
    return _select(db, among(story_lines.c.id, awaiting_ids(db, story_id, reading)))


def awaiting_ids(db: sa.Connection, story_id: str, reading: Reading) -> set[int]:
    query = sa.select(story_lines.c.id).where(story_lines.c.story_id == story_id, ~story_lines.c[reading])
    return set(db.scalars(query))


def last_number(db: sa.Connection, story_id: str) -> int:
    return db.scalar(sa.select(sa.func.max(story_lines.c.line_number)).where(story_lines.c.story_id == story_id)) or 0


def count(db: sa.Connection, story_id: str, *, without: Reading | None = None) -> int:
    query = sa.select(sa.func.count()).where(story_lines.c.story_id == story_id)
    return db.execute(query.where(~story_lines.c[without]) if without else query).scalar_one()


def append(
    db: sa.Connection,
    story_id: str,
    texts: Sequence[str],
    *,
    user_id: str | None = None,
    llm_proposed: str | None = None,
    context_used: Any = None,
    request_id: str | None = None,
) -> list[Line]:
    """Sign the texts and add them to the end of the story. Sent again with the same `request_id`, they add nothing."""
    stories.get(db, story_id)
    request = digest(story_id, request_id, list(texts)) if request_id else None
    if request and (earlier := _select(db, story_lines.c.request_digest == request)):
        return earlier
    last = last_number(db, story_id)
    shared = {"story_id": story_id, "user_id": user_id, "context_used": context_used, "request_digest": request}
    rows = [
        shared | _signed(text, _share(text, llm_proposed) if texts[1:] else llm_proposed) | {"line_number": number}
        for number, text in enumerate(texts, last + 1)
    ]
    db.execute(story_lines.insert(), rows)
    added = of_story(db, story_id, after=last)
    _add_passages(db, added)
    summaries.forget(db, story_id, last + 1)
    return added


def revise(db: sa.Connection, line_id: int, text: str, replaces: str | None = None) -> Line:
    """Sign a new text for a line. `replaces` is the signature that the writer saw, so that no one's edit is lost."""
    before = get(db, line_id)
    if text == before.line_text and before.verified:
        return before
    if replaces and replaces != before.signature:
        raise Conflict(f"Someone else has revised line {before.line_number}; read their text, then save again.")
    changes = _signed(text, before.llm_proposed) | dict.fromkeys(READINGS, False)
    db.execute(
        story_lines.update().where(story_lines.c.id == line_id).values(verified=True, updated_at=now(), **changes)
    )
    passages.remove(db, "line_id", line_id)
    _add_passages(db, [line := get(db, line_id)])
    sightings.follow_line(db, line_id, text)
    contradictions.follow_line(db, line_id, text)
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


def unchanged(db: sa.Connection, lines: Sequence[Line]) -> set[int]:
    """The IDs of those lines that have been neither revised nor deleted since they were fetched."""
    query = sa.select(story_lines.c.id, story_lines.c.embedding_id)
    rows = db.execute(query.where(among(story_lines.c.id, [line.id for line in lines])))
    fetched = {(line.id, line.embedding_id) for line in lines}
    return {row.id for row in rows if tuple(row) in fetched}


def mark(db: sa.Connection, lines: Sequence[Line], reading: Reading) -> set[int]:
    """Record the reading of the lines that are unchanged, and return their IDs."""
    same = unchanged(db, lines)
    db.execute(story_lines.update().where(among(story_lines.c.id, same)).values({reading: True}))
    return same


def _select(db: sa.Connection, *conditions: Any) -> list[Line]:
    return [Line(*row) for row in db.execute(sa.select(*_COLUMNS).where(*conditions).order_by(story_lines.c.id))]


def _share(paragraph: str, proposed: str | None) -> str | None:
    """What the model proposed for one of several paragraphs that were signed together."""
    if proposed is None or paragraph in proposed:
        return proposed and paragraph
    own, offered = set(prose.content_stems(paragraph)), set(prose.content_stems(proposed))
    return proposed if 2 * len(own & offered) > min(len(own), len(offered)) else None


def _signed(text: str, proposed: str | None) -> dict[str, Any]:
    if not text.strip():
        raise BranchworkError("The line is empty; write something, or delete the line.")
    if len(text) > LINE_CHARACTERS:
        raise TooLong(f"A line holds at most {LINE_CHARACTERS:,} characters, not {len(text):,}; split it.")
    edited = proposed is not None and proposed.split() != text.split()
    signed = {"line_text": text, "signature": sign(text), "user_edited": edited, "llm_proposed": proposed}
    return signed | {"embedding_id": passages.new_embedding_id()}


def _add_passages(db: sa.Connection, lines: Sequence[Line]) -> None:
    sources = [(line.id, line.embedding_id, line.line_text) for line in lines]
    passages.add(db, lines[0].story_id, "story_line", "line_id", sources)


def _follow(db: sa.Connection, line: Line, text: str) -> None:
    summaries.forget(db, line.story_id, line.line_number)
    entries.follow_line(db, line.story_id, line.id, text)
    stories.mark_changed(db, line.story_id, story_table.c.revision)
