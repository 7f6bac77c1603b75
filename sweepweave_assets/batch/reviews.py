"""The log of people's decisions on a batch's worlds, and of their edits.

Rows are only ever added, and a generated world is never altered. Each stage applies the log to what it reads.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.storage.tables import Row, Table, Tables
from sweepweave_assets.batch.tables import GENERATIONS

DECISIONS = ("accept", "reject")

CHANGE = pl.Struct({"passage": pl.String, "prompt": pl.String, "before": pl.String, "after": pl.String})

REVIEWS = Table(
    "sweepweave/reviews",
    {
        "review_id": pl.String,
        "world_id": pl.String,
        "original": pl.String,  # the digest of the generated text; the row counts only while the world is that text
        "action": pl.String,  # accept, reject, edit (by a person), rewrite (by a model) or undo
        "undoes": pl.String,  # a review_id
        "note": pl.String,
        "changes": pl.List(CHANGE),  # each passage that an edit or a rewrite changed
        "world": pl.String,  # the file's text after it
        "story": pl.String,  # JSON: the story after it, if the world has one
        "model": pl.String,  # that made a rewrite
        "reader_accepted": pl.Boolean,  # whether the score reached the threshold, when a decision was made
        "reviewer": pl.String,
        "at": pl.Float64,  # Unix seconds
    },
)


@dataclass(frozen=True)
class ReviewState:
    """The outcome of one world's reviews: its latest decision and its edited text, ignoring what was undone."""

    decision: str | None  # accept or reject
    note: str | None  # of the decision
    world: str | None  # the edited text
    changes: list[Row]  # one for each passage that now differs from what was generated; `by_person` if last edited so
    scorer_accepted: bool | None  # before any decision; None if there has been none, or the world was unscored
    story: str | None = None  # the edited story, from which `world` was compiled


def not_undone(rows: Iterable[Row]) -> list[Row]:
    """Return the decisions and edits in a review log that have not been undone, oldest first."""
    log = sorted(rows, key=lambda row: row["at"])
    undone = {row["undoes"] for row in log}
    return [row for row in log if row["action"] != "undo" and row["review_id"] not in undone]


def review_state(rows: Iterable[Row]) -> ReviewState:
    """Work out one world's latest decision and edited text from its rows in the review log."""
    decision, note, world, story = None, None, None, None
    changes: dict[str, Row] = {}
    for row in (log := not_undone(rows)):
        if row["action"] in DECISIONS:
            decision, note = row["action"], row["note"]
        else:
            world, story = row["world"], row.get("story")
            for change in row["changes"]:
                before = changes.get(change["passage"], change)["before"]
                changes[change["passage"]] = change | {"before": before, "by_person": row["action"] == "edit"}
    differing = [item for item in changes.values() if item["before"] != item["after"]]
    scorer_accepted = next((row["reader_accepted"] for row in log if row["action"] in DECISIONS), None)
    return ReviewState(decision, note, world, differing, scorer_accepted, story)


def review_logs(tables: Tables, batch_id: str, world_id: str | None = None) -> dict[str, list[Row]]:
    """Return the rows of the review log by world ID, for a whole batch or one world.

    A review is left out if its world has since been generated again with another text.
    """
    rows = list(tables[REVIEWS].rows(batch_id, None, ("world_id", [world_id]) if world_id else None))
    if not rows:
        return {}
    originals = _originals(tables[GENERATIONS].uri, tables[GENERATIONS].fingerprints(batch_id).get(batch_id))
    if unread := list({row["world_id"] for row in rows} - originals.keys()):
        texts = tables[GENERATIONS].scan(batch_id).filter(pl.col("world_id").is_in(unread)).select("world_id", "world")
        read = {name: digest(text) for name, text in texts.collect(engine="streaming").iter_rows()}
        originals |= dict.fromkeys(unread) | read
    found = defaultdict(list)
    for row in rows:
        if row["original"] == originals[row["world_id"]]:
            found[row["world_id"]].append(row)
    return dict(found)


@lru_cache(maxsize=256)
def _originals(_table: str, _fingerprint: str | None) -> dict[str, str | None]:
    """Return a shared cache of the digests of generated worlds, which holds while the batch's files stay the same."""
    return {}


def review_states(tables: Tables, batch_id: str) -> dict[str, ReviewState]:
    """Return the latest decision and edits of each reviewed world of a batch, by world ID."""
    return {world_id: review_state(rows) for world_id, rows in review_logs(tables, batch_id).items()}


def edited_generations(tables: Tables, batch_id: str, columns: Sequence[str]) -> Iterator[Row]:
    """Yield a batch's generations, with reviewers' edits applied to the `world` column.

    `columns` must include `world` and `world_id`.
    """
    edits = {world_id: review.world for world_id, review in review_states(tables, batch_id).items() if review.world}
    for row in tables[GENERATIONS].rows(batch_id, columns):
        yield row | {"world": edits.get(row["world_id"], row["world"])}
