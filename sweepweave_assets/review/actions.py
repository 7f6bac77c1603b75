"""What a reviewer can do to a world. Each action adds one row to the table of reviews, and returns that row."""

import getpass
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from filelock import FileLock

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import REVIEWS, not_undone
from sweepweave_assets.review.rewriting import Prompts, reworded, rewritten
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.scoring.verdict import SEXUAL_MINOR

LONGEST_TEXT = 20_000
LONGEST_NOTE = 2_000


class EditConflictError(BranchworkError):
    """Someone else changed the world first."""


@contextmanager
def _latest(tables: Tables, world: StoredWorld) -> Iterator[StoredWorld]:
    """Read the world again, and keep other reviewers who share this home from changing it until the block ends."""
    with FileLock(tables.folder("locks") / "reviews.lock"):
        yield replace(world)


def _record(tables: Tables, world: StoredWorld, action: str, note: str | None = None, /, **columns: object) -> Row:
    """Add one action on a world to the review log, and return its row."""
    if len(note or "") > LONGEST_NOTE:
        raise BranchworkError(f"A note holds at most {LONGEST_NOTE:,} characters; shorten it.")
    row = dict.fromkeys(REVIEWS.columns) | columns
    row |= {"review_id": uuid.uuid4().hex[:16], "world_id": world.world_id, "original": world.original}
    # The log is ordered by time, and another machine's clock may be ahead.
    at = max([time.time(), *(earlier["at"] + 0.001 for earlier in world.log)])
    row |= {"action": action, "note": (note or "").strip() or None, "reviewer": _reviewer(), "at": at}
    tables[REVIEWS].upsert(world.batch_id, [row], "review_id")
    return row


def _reviewer() -> str:
    """Return the name of the user who is reviewing."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def decide(tables: Tables, world: StoredWorld, decision: str, note: str | None = None) -> Row:
    """Record a person's decision to accept or reject a world. On an unscored world it takes effect after scoring."""
    with _latest(tables, world) as world:
        unreadable = not world.unscored and world.scored["signature"] is None
        if decision == "accept" and (world.generation["status"] != "ok" or unreadable):
            raise BranchworkError(f"{world.world_id} is not a finished storyworld, so it cannot be accepted.")
        if decision == "accept" and any(flaw["kind"] == SEXUAL_MINOR for flaw in world.scored["flaws"] or []):
            raise BranchworkError(
                f"The judge found sexual content that involves a minor in {world.world_id}, so it cannot be accepted."
            )
        return _record(tables, world, decision, note, reader_accepted=_scorer_accepted(world))


def _scorer_accepted(world: StoredWorld) -> bool | None:
    """Return whether the scorer accepted a world before any person decided on it, or None if it is unscored."""
    if world.review.decision:
        return world.review.scorer_accepted
    return None if world.unscored else world.verdict["accepted"] or world.verdict["rejection"].endswith("duplicate")


def edit(
    tables: Tables, world: StoredWorld, name: str, text: str, note: str | None = None, *, before: str | None = None
) -> Row:
    """Record a person's new text for one passage of a world.

    If `before` is given, the edit is refused unless the passage still has that text.
    """
    passage, text = world.passage(name), text.replace("\r\n", "\n").strip()
    if not text or len(text) > LONGEST_TEXT:
        raise BranchworkError(f"A passage holds from 1 to {LONGEST_TEXT:,} characters, and this has {len(text):,}.")
    seen = {passage.name: passage.part.text if before is None else before}
    return _change(tables, world, "edit", {passage.name: text}, seen, note)


def rewrite(tables: Tables, world: StoredWorld, model: LanguageModel, note: str | None, name: str | None = None) -> Row:
    """Have a model rewrite the named passage of a world, or all of them, and record the change."""
    passages = [world.passage(name)] if name else [item for item in world.passages if item.part.text.strip()]
    texts = rewritten(world.passages.world, passages, model, note, seed=len(world.log))
    return _change(
        tables, world, "rewrite", texts, {item.name: item.part.text for item in passages}, note, model=model.name
    )


def _change(
    tables: Tables,
    world: StoredWorld,
    action: str,
    texts: Mapping[str, str],
    seen: Mapping[str, str],
    note: str | None,
    **columns: str,
) -> Row:
    """Record new texts for some passages, unless someone else has changed them since they were `seen`."""
    with _latest(tables, world) as world:
        prompts, changes = Prompts(world.passages.world), []
        for name, after in texts.items():
            passage = world.passage(name)
            if passage.part.text != seen[name]:
                raise EditConflictError(f"{name} was changed meanwhile; look at it again.")
            if after != passage.part.text:
                changes.append(
                    {"passage": name, "prompt": prompts.to_write(passage), "before": seen[name], "after": after}
                )
        if not changes:
            raise BranchworkError("The new words are the same as the old, so nothing was changed.")
        made = reworded(world.passages, world.review.story or world.generation["story"], texts)
        return _record(tables, world, action, note, changes=changes, **made, **columns)


def undo(tables: Tables, world: StoredWorld, review_id: str | None = None) -> Row:
    """Take back the world's latest decision or change. If `review_id` is given, that must be the latest."""
    with _latest(tables, world) as world:
        if not (held := not_undone(world.log)):
            raise BranchworkError(f"{world.world_id} has no decision or edit to undo.")
        if review_id not in (None, held[-1]["review_id"]):
            raise EditConflictError(f"{world.world_id} has been reviewed elsewhere since, so nothing was undone.")
        return _record(tables, world, "undo", undoes=held[-1]["review_id"])
