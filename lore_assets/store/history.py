"""Undo and redo for a story's lines and lore.

Each story has one history, which all of its writers share. A row holds what reverses one change. Undoing the change
replaces that with what makes it again, so undo and redo are the same operation.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from lore_assets.errors import Conflict
from lore_assets.store import entries, steps
from lore_assets.store.schema import history
from lore_assets.store.steps import Step

KEPT_CHANGES = 100

Direction = Literal["undo", "redo"]


@dataclass(frozen=True)
class Reversal:
    """A change that was undone or redone, and the lines that this added or changed."""

    label: str
    line_ids: list[int]


def add(db: sa.Connection, story_id: str, label: str, undo: Sequence[Step], lore: entries.Snapshot) -> None:
    """Record a change that has just been made. Whatever was undone before it can no longer be redone."""
    of_story = history.c.story_id == story_id
    db.execute(history.delete().where(of_story, history.c.undone))
    db.execute(history.insert().values(story_id=story_id, label=label, undone=False, steps=undo, lore=lore))
    newest = sa.select(history.c.id).where(of_story).order_by(history.c.id.desc()).limit(KEPT_CHANGES)
    db.execute(history.delete().where(of_story, history.c.id.not_in(newest)))


@contextmanager
def recording(db: sa.Connection, story_id: str, label: str) -> Iterator[list[Step]]:
    """Make the block one undoable change. It adds to the yielded list the steps that undo its edits of lines."""
    before, undo = entries.snapshot(db, story_id), list[Step]()
    yield undo
    if (lore := entries.changed_since(db, story_id, before)) or undo:
        add(db, story_id, label, undo, lore)


def upcoming(db: sa.Connection, story_id: str, direction: Direction) -> Any:
    """Return the `id` and `label` of the change that an undo or a redo would reverse, or None."""
    query = sa.select(history.c.id, history.c.label).where(history.c.story_id == story_id)
    if direction == "undo":
        return db.execute(query.where(~history.c.undone).order_by(history.c.id.desc()).limit(1)).first()
    return db.execute(query.where(history.c.undone).order_by(history.c.id).limit(1)).first()


def reverse(db: sa.Connection, story_id: str, direction: Direction, change_id: int | None = None) -> Reversal:
    """Undo or redo one change. With `change_id`, refuse if a different change would be reversed."""
    change = upcoming(db, story_id, direction)
    if change is None:
        raise Conflict(f"There is nothing to {direction}.")
    if change_id not in (None, change.id):
        raise Conflict(f"Someone has changed the story meanwhile, and the next {direction} is now: {change.label}.")
    stored = db.execute(history.select().where(history.c.id == change.id)).one()
    before = entries.snapshot(db, story_id)
    opposite, line_ids = steps.apply(db, story_id, stored.steps)
    entries.put_back(db, story_id, stored.lore)
    lore = entries.changed_since(db, story_id, before)
    db.execute(
        history.update().where(history.c.id == change.id).values(undone=~history.c.undone, steps=opposite, lore=lore)
    )
    return Reversal(change.label, line_ids)
