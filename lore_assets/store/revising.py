"""What a writer can do to a story's lines: insert, revise, split, join, move and delete them. All can be undone."""

import re
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from lore_assets import prose
from lore_assets.authorship import share_of
from lore_assets.errors import Conflict, TooLong
from lore_assets.store import history, lines, steps, stories
from lore_assets.store.lines import LINE_CHARACTERS, Line
from lore_assets.store.schema import story_lines
from lore_assets.store.steps import Step

_BLANK_ROWS = re.compile(r"\n\s*\n")


def insert(
    db: sa.Connection,
    story_id: str,
    texts: Sequence[str],
    *,
    after_line_id: int | None = None,
    user_id: str | None = None,
    llm_proposed: str | None = None,
    context_used: Any = None,
    request_id: str | None = None,
) -> list[Line]:
    """Sign the texts and add them after a line, or at the end. Sent again with its `request_id`, it adds nothing."""
    stories.get(db, story_id)
    request = digest(story_id, request_id, list(texts)) if request_id else None
    if request and (sent := db.scalars(sa.select(story_lines.c.id).filter_by(request_digest=request)).all()):
        return lines.existing(db, story_id, sent)
    shared = {"user_id": user_id, "context_used": context_used, "request_digest": request}
    rows = [shared | row for row in _signed_each(texts, llm_proposed)]
    place = lines.place_after(db, story_id, after_line_id)
    undo, line_ids = steps.apply(db, story_id, _insertion(db, story_id, place, rows))
    history.add(db, story_id, f"Add {_range_label(place + 1, place + len(rows))}", undo, {})
    return lines.existing(db, story_id, line_ids)


def revise(db: sa.Connection, line_id: int, text: str, replaces: str | None = None) -> list[Line]:
    """Sign a new text for a line. A blank row splits it: the line keeps the first paragraph, and new lines follow.

    `replaces` is the signature that the writer saw, so that nobody else's revision is overwritten unseen.
    """
    line = lines.get(db, line_id)
    if text == line.line_text and line.verified:
        return [line]
    if replaces and replaces != line.signature:
        raise Conflict(f"Someone else has revised line {line.line_number}; read their text, then save again.")
    paragraphs = [paragraph.strip() for paragraph in _BLANK_ROWS.split(text) if paragraph.strip()]
    first, *others = _signed_each(paragraphs if paragraphs[1:] else [text], line.llm_proposed)
    change: list[Step] = [("rewrite", [first | {"id": line.id}])]
    if others:
        change += _insertion(db, line.story_id, line.line_number, [row | {"user_id": line.user_id} for row in others])
    return _apply_with_undo(db, line.story_id, f"{'Split' if others else 'Revise'} line {line.line_number}", change)


def join(db: sa.Connection, line_id: int) -> Line:
    """Append the next paragraph to this one, which keeps its ID."""
    line = lines.get(db, line_id)
    pair = [line, *lines.following(db, line.story_id, line.line_number, 1)]
    if sum(prose.is_prose(one.line_text) for one in pair) < 2:
        raise Conflict(f"Only two paragraphs can be joined, and line {line.line_number} and the next are not that.")
    for one in pair:
        lines.require_verified(one)
    text = prose.joined([one.line_text for one in pair])
    proposed = prose.joined([one.llm_proposed or "" for one in pair if one.origin != "own"]) or None
    change: list[Step] = [("rewrite", [signed(text, proposed) | {"id": line.id}]), ("remove", [pair[1].id])]
    return _apply_with_undo(db, line.story_id, f"Join {_range_label(line.line_number, pair[1].line_number)}", change)[0]


def move(db: sa.Connection, line_id: int, after_line_id: int, through_line_id: int | None = None) -> list[Line]:
    """Move a line, or the run of lines from it to `through_line_id`, to follow another line."""
    run = _line_range(db, line_id, through_line_id)
    story_id, first, last = run[0].story_id, run[0].line_number, run[-1].line_number
    place = lines.place_after(db, story_id, after_line_id)
    if first <= place < last:
        raise Conflict("Lines cannot be moved to a place among themselves; choose a line outside them.")
    by = place - last if place >= last else place + 1 - first
    return (
        _apply_with_undo(db, story_id, f"Move {_range_label(first, last)}", [("move", [first, last, by])])
        if by
        else run
    )


def delete(db: sa.Connection, line_id: int, through_line_id: int | None = None) -> None:
    """Delete a line, or the run of lines from it to `through_line_id`. The other lines keep their numbers."""
    run = _line_range(db, line_id, through_line_id)
    label = f"Delete {_range_label(run[0].line_number, run[-1].line_number)}"
    _apply_with_undo(db, run[0].story_id, label, [("remove", [line.id for line in run])])


def signed(text: str, proposed: str | None) -> dict[str, Any]:
    """Check a line's text, and return its database columns: the text, its signature and the suggestion behind it."""
    if not text.strip():
        raise BranchworkError("The line is empty; write something, or delete the line.")
    if len(text) > LINE_CHARACTERS:
        raise TooLong(f"A line holds at most {LINE_CHARACTERS:,} characters, not {len(text):,}; split it.")
    edited = proposed is not None and proposed.split() != text.split()
    return {"line_text": text, "signature": lines.sign(text), "user_edited": edited, "llm_proposed": proposed}


def _signed_each(texts: Sequence[str], proposed: str | None) -> list[dict[str, Any]]:
    """Return the database columns for each paragraph, with its signature and its part of any suggestion."""
    return [signed(text, share_of(text, proposed) if len(texts) > 1 else proposed) for text in texts]


def _insertion(db: sa.Connection, story_id: str, place: int, rows: Sequence[dict[str, Any]]) -> list[Step]:
    """Return the steps that put rows after a line number. Later lines are renumbered only if there is no room."""
    inserting: Step = "insert", [row | {"line_number": number} for number, row in enumerate(rows, place + 1)]
    for next_line in lines.following(db, story_id, place, 1):
        if (lacking := place + len(rows) + 1 - next_line.line_number) > 0:
            return [("shift", [next_line.line_number, lines.last_number(db, story_id), lacking]), inserting]
    return [inserting]


def _apply_with_undo(db: sa.Connection, story_id: str, label: str, change: Sequence[Step]) -> list[Line]:
    """Apply a change to a story's lines, record how to undo it, and return the affected lines that remain."""
    with history.recording(db, story_id, label) as undo:
        undo[:], line_ids = steps.apply(db, story_id, change)
    return lines.existing(db, story_id, line_ids)


def _line_range(db: sa.Connection, line_id: int, through_line_id: int | None) -> list[Line]:
    """Return the lines from one to another, whichever of the two comes first."""
    story_id = lines.get(db, line_id).story_id
    ends = lines.chosen(db, story_id, {line_id, through_line_id or line_id})
    return lines.of_story(db, story_id, after=ends[0].line_number - 1, through=ends[-1].line_number)


def _range_label(first: int, last: int) -> str:
    """Name a line, or a range of lines, for the label of a change."""
    return f"line {first}" if first == last else f"lines {first}–{last}"
