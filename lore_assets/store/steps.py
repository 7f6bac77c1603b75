"""Change a story's lines in reversible steps: insert, remove, rewrite and renumber.

Applying steps returns the steps that reverse them, and that is what the undo history stores. Search passages,
summaries, lore and contradictions are brought up to date in the same transaction.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from lore_assets.store import contradictions, entries, lines, passages, sightings, stories, summaries
from lore_assets.store.schema import among, now, story_lines
from lore_assets.store.schema import stories as story_table

Action = Literal["insert", "remove", "rewrite", "rename", "shift", "move"]
Step = tuple[Action, Any]
"""An action and its JSON argument:

- `insert`: rows of `story_lines`, whose line numbers are free. A row has an `id` if it is being put back.
- `remove`: line IDs.
- `rewrite`: for each line, its `id` and its TEXT_COLUMNS. `rename` is the same, where only a name changes.
- `shift`: `[first, last, by]` adds `by` to a range of line numbers, to open or close a gap.
- `move`: the same, and the lines that the range passes over close up behind it.
"""

TEXT_COLUMNS = ("line_text", "signature", "user_edited", "llm_proposed")
_KEPT_COLUMNS = ("id", "line_number", "user_id", "context_used", "request_digest", "created_at", *TEXT_COLUMNS)
_NUMBER = story_lines.c.line_number


def apply(db: sa.Connection, story_id: str, steps: Sequence[Step]) -> tuple[list[Step], list[int]]:
    """Carry out the steps. Return the steps that undo them, and the IDs of the lines that were added or changed."""
    edit = _Edit(db, story_id)
    undo = [getattr(edit, action)(argument) for action, argument in steps]
    edit.finish()
    return undo[::-1], [*(line_id for line_id, text in edit.texts.items() if text), *edit.moved]


class _Edit:
    """Carries out steps. Each action has a method, which returns the step that reverses it."""

    def __init__(self, db: sa.Connection, story_id: str) -> None:
        self.db, self.story_id = db, story_id
        self.texts: dict[int, str] = {}
        """The text that each added, rewritten or removed line now has. A removed line's is empty."""
        self.moved: list[int] = []
        self._contradictions: list[sa.Row[Any]] = []
        self._only_adds = self._only_appends = self._only_renames = True

    def insert(self, rows: list[dict[str, Any]]) -> Step:
        """Add lines to the story, and return the step that undoes this."""
        first, last = rows[0]["line_number"], rows[-1]["line_number"]
        self._only_renames = False
        self._only_adds &= "id" not in rows[0]
        self._only_appends &= first > lines.last_number(self.db, self.story_id)
        summaries.forget_cut(self.db, self.story_id, first - 1)
        summaries.forget_if_short(self.db, self.story_id, first - 1)
        self.db.execute(story_lines.insert().values(story_id=self.story_id), [_storable(row) for row in rows])
        added = lines.of_story(self.db, self.story_id, after=first - 1, through=last)
        self._add_passages(added)
        return "remove", [line.id for line in added]

    def remove(self, line_ids: list[int]) -> Step:
        """Delete lines from the story, and return the step that undoes this."""
        self._only_renames = False
        rows = self._release(line_ids, _KEPT_COLUMNS)
        self.db.execute(story_lines.delete().where(among(story_lines.c.id, line_ids)))
        self.texts |= dict.fromkeys(line_ids, "")
        return "insert", [row | {"created_at": row["created_at"].isoformat()} for row in rows]

    def rewrite(self, rows: list[dict[str, Any]]) -> Step:
        """Replace the text of lines, so that the models read them again, and return the step that undoes this."""
        self._only_renames = False
        return "rewrite", self._set_texts(rows, lines.READINGS)

    def rename(self, rows: list[dict[str, Any]]) -> Step:
        """Rewrite lines in which only a name changes. No fact does, so only the name model reads them again."""
        return "rename", self._set_texts(rows, ["lore_read"])

    def shift(self, span: list[int]) -> Step:
        """Add `by` to the line numbers from `first` to `last`, to open or close a gap."""
        first, last, by = span
        self._renumber([(first, last, by)])
        return "shift", [first + by, last + by, -by]

    def move(self, span: list[int]) -> Step:
        """Move the lines from `first` to `last` by `by` places, past their neighbours."""
        first, last, by = span
        size = last - first + 1
        passed = (last + 1, last + by, -size) if by > 0 else (first + by, first - 1, size)
        for cut in {first - 1, last, passed[0] - 1, passed[1]}:
            summaries.forget_cut(self.db, self.story_id, cut)
        # Someone may now act after their death, so the continuity check has to read these lines again.
        unchecked = story_lines.update().where(self._in_range(first, last)).values(checked=False)
        self.moved += self.db.scalars(unchecked.returning(story_lines.c.id))
        self._renumber([(first, last, by), passed])
        return "move", [first + by, last + by, -by]

    def finish(self) -> None:
        """Update what was drawn from the lines. New lines are cited by the next update of the lore, not here."""
        contradictions.follow(self.db, self._contradictions, self.texts, keep_dismissals=self._only_renames)
        if not self._only_adds:
            entries.follow_lines(self.db, self.story_id, self.texts)
        if not (self._only_adds and self._only_appends):
            stories.mark_changed(self.db, self.story_id, story_table.c.revision)

    def _set_texts(self, rows: list[dict[str, Any]], unread: Sequence[lines.Reading]) -> list[dict[str, Any]]:
        """Store new texts for lines, clear their `unread` flags, and return what the lines held before."""
        line_ids = [row["id"] for row in rows]
        before = self._release(line_ids, ("id", *TEXT_COLUMNS))
        update = story_lines.update().where(story_lines.c.id == sa.bindparam("line"))
        values = [_storable({name: row[name] for name in TEXT_COLUMNS}) | {"line": row["id"]} for row in rows]
        self.db.execute(update.values(verified=True, updated_at=now(), **dict.fromkeys(unread, False)), values)
        passages.remove(self.db, "line_id", line_ids)
        self._add_passages(lines.existing(self.db, self.story_id, line_ids))
        sightings.follow_lines(self.db, {row["id"]: row["line_text"] for row in rows})
        return before

    def _release(self, line_ids: list[int], columns: Sequence[str]) -> list[dict[str, Any]]:
        """Remove what was drawn from lines whose text is about to change, and return the lines' present values."""
        self._only_adds = False
        self._contradictions += contradictions.take(self.db, line_ids)
        summaries.forget(self.db, line_ids)
        query = sa.select(*(story_lines.c[name] for name in columns)).where(among(story_lines.c.id, line_ids))
        return [row._asdict() for row in self.db.execute(query.order_by(_NUMBER))]

    def _add_passages(self, written: Sequence[lines.Line]) -> None:
        """Note the new text of these lines, and store their passages for search."""
        self.texts |= {line.id: line.line_text for line in written}
        sources = [(line.id, line.embedding_id, line.line_text) for line in written]
        passages.add(self.db, self.story_id, "story_line", "line_id", sources)

    def _renumber(self, spans: Sequence[tuple[int, int, int]]) -> None:
        """Shift each (first, last, by) range of line numbers, by way of negative numbers so that none collide."""
        self._only_appends = False
        # SQLite checks uniqueness row by row, so the numbers are made negative on the way.
        for first, last, by in spans:
            self.db.execute(story_lines.update().where(self._in_range(first, last)).values(line_number=-_NUMBER - by))
        negative = story_lines.c.story_id == self.story_id, _NUMBER < 0
        self.db.execute(story_lines.update().where(*negative).values(line_number=-_NUMBER))

    def _in_range(self, first: int, last: int) -> sa.ColumnElement[bool]:
        """Return the SQL condition for this story's lines from `first` to `last`."""
        return (story_lines.c.story_id == self.story_id) & _NUMBER.between(first, last)


def _storable(row: dict[str, Any]) -> dict[str, Any]:
    """Give a row a new embedding ID, and read the date of one that comes from the history."""
    created = {"created_at": datetime.fromisoformat(row["created_at"])} if "created_at" in row else {}
    return row | created | {"embedding_id": passages.new_embedding_id()}
