"""Create, list, rename and delete stories."""

import re
import unicodedata
from itertools import count
from typing import Any

import sqlalchemy as sa

from lore_assets.errors import NotFound
from lore_assets.store.schema import stories

DEFAULT = "default"
UNTITLED = "Untitled story"


def get(db: sa.Connection, story_id: str) -> sa.Row[Any]:
    """Return the story with this ID, or raise NotFound."""
    if story := db.execute(stories.select().where(stories.c.id == story_id)).first():
        return story
    raise NotFound(f"There is no story {story_id[:80]!r}; it may have been deleted.")


def require(db: sa.Connection, story_id: str, uid: str) -> None:
    """Raise NotFound if the story with this `uid` has been deleted, even if a newer one has taken its ID."""
    if get(db, story_id).uid != uid:
        raise NotFound("This story has been deleted.")


def every(db: sa.Connection) -> list[sa.Row[Any]]:
    """Return all stories, oldest first."""
    return list(db.execute(stories.select().order_by(stories.c.created_at)))


def create(db: sa.Connection, title: str) -> sa.Row[Any]:
    """Start a story. Its ID is made from the title, and is safe as a partition key, a file name and in a filter."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower().replace("'", "")
    stem = "-".join(re.findall(r"[a-z0-9]+", plain))[:48].strip("-") or "story"
    taken = set(db.scalars(sa.select(stories.c.id)))
    story_id = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)
    db.execute(stories.insert().values(id=story_id, title=title))
    return get(db, story_id)


def rename(db: sa.Connection, story_id: str, title: str) -> sa.Row[Any]:
    """Give a story a new title. Its ID stays the same."""
    db.execute(stories.update().where(stories.c.id == story_id).values(title=title))
    return get(db, story_id)


def delete(db: sa.Connection, story_id: str) -> None:
    """Remove a story with all that was made from it. The default story is left in place, empty."""
    story = get(db, story_id)
    db.execute(stories.delete().where(stories.c.id == story_id))
    if story_id == DEFAULT:
        emptied = {"title": UNTITLED, "revision": story.revision + 1, "lore_revision": story.lore_revision + 1}
        db.execute(stories.insert().values(id=DEFAULT, created_at=story.created_at, **emptied))


def mark_changed(db: sa.Connection, story_id: str, counter: sa.Column[int]) -> None:
    """Add one to a story's revision counter, so that open pages fetch the lines or the lore again."""
    db.execute(stories.update().where(stories.c.id == story_id).values({counter: counter + 1}))


def set_names_due(db: sa.Connection, story_id: str, due: bool) -> None:
    """Record whether the story's entries have to be worked out again from the names found in its lines."""
    db.execute(stories.update().where(stories.c.id == story_id).values(names_due=due))
