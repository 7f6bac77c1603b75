"""Canonical versions of a story, and the polished parts that later versions reuse."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from lore_assets.errors import NotFound
from lore_assets.store.schema import canonical_parts, canonical_stories


def get(db: sa.Connection, version_id: int) -> sa.Row[Any]:
    """Return the version with this ID, or raise NotFound."""
    if version := db.execute(canonical_stories.select().where(canonical_stories.c.id == version_id)).first():
        return version
    raise NotFound(f"There is no canonical story with the ID {version_id}; its story may have been deleted.")


def of_story(db: sa.Connection, story_id: str) -> list[sa.Row[Any]]:
    """Return a story's versions, newest first, without their text."""
    query = sa.select(*(column for column in canonical_stories.c if column.name not in ("full_text", "changes")))
    return list(db.execute(query.where(canonical_stories.c.story_id == story_id).order_by(sa.desc("version"))))


def add(db: sa.Connection, story_id: str, **fields: Any) -> sa.Row[Any]:
    """Store a story's next version, and return it."""
    number = max((earlier.version for earlier in of_story(db, story_id)), default=0) + 1
    statement = canonical_stories.insert().values(story_id=story_id, version=number, **fields)
    return db.execute(statement.returning(canonical_stories)).one()


def polished_parts(db: sa.Connection, story_id: str) -> dict[str, str]:
    """Return the rewrites that are stored for a story, by the digest of the request for each."""
    rows = db.execute(canonical_parts.select().where(canonical_parts.c.story_id == story_id))
    return {row.digest: row.polished for row in rows}


def add_part(db: sa.Connection, story_id: str, digest: str, polished: str) -> None:
    """Store the rewrite of one part, for later versions to reuse."""
    values = {"story_id": story_id, "digest": digest, "polished": polished}
    db.execute(insert(canonical_parts).values(values).on_conflict_do_nothing())
