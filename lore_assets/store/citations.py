"""Look up the lines that may mention a name, without reading the whole story."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from lore_assets.mentions import is_unspaced, root
from lore_assets.store.schema import among, passage_words, passages, story_lines

MOST_LOOKUPS = 200
"""For more names than this it is quicker to take every line."""


def lines_with(db: sa.Connection, story_id: str, names: Collection[str], *, thorough: bool = False) -> dict[int, str]:
    """Return the text, by ID, of every line that mentions one of the names, and of some that do not.

    The full-text index only finds whole words. Names in scripts without spaces are therefore searched for in every
    line, and with `thorough` all names are, which also finds a Latin name in Chinese text.
    """
    if not names:
        return {}
    if len(names) > MOST_LOOKUPS:
        return _texts(db, story_lines.c.story_id == story_id)
    joined = {name for name in names if thorough or is_unspaced(name)}
    found: dict[int, str] = {}
    if joined:
        has_one = sa.or_(*(sa.func.instr(story_lines.c.line_text, name) > 0 for name in joined))
        found |= _texts(db, story_lines.c.story_id == story_id, has_one)
    if roots := {root(name) for name in names if not is_unspaced(name)} - {""}:
        matching = passage_words.c.text.match(" OR ".join(f'"{word}"*' for word in roots))
        holding = passages.c.id.in_(sa.select(passage_words.c.rowid).where(matching))
        rows = db.execute(sa.select(passages.c.story_id, passages.c.line_id).where(holding))
        found |= texts(db, {line_id for story, line_id in rows if story == story_id and line_id})
    return found


def texts(db: sa.Connection, line_ids: Iterable[int]) -> dict[int, str]:
    """Return the text of each of these lines that exists, by ID."""
    return _texts(db, among(story_lines.c.id, line_ids))


def _texts(db: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[int, str]:
    """Return the text of each line that meets the conditions, by line ID."""
    query = sa.select(story_lines.c.id, story_lines.c.line_text).where(*conditions)
    return {line_id: text for line_id, text in db.execute(query)}  # noqa: C416
