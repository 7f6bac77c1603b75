"""What people have decided about a batch's worlds, and changed in them.

The table is a log, to which rows are only added, and a generation is never altered: stages lay the log over it.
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
EDITS = ("edit", "rewrite")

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
class Standing:
    """What holds for one world once undone rows are set aside."""

    decision: str | None  # accept or reject
    note: str | None  # of the decision
    world: str | None  # the edited text
    changes: list[Row]  # one for each passage that now differs from what was generated; `by_person` if last edited so
    story: str | None = None  # the edited story, from which `world` was compiled


def not_undone(rows: Iterable[Row]) -> list[Row]:
    """The rows that were not undone, oldest first."""
    log = sorted(rows, key=lambda row: row["at"])
    undone = {row["undoes"] for row in log}
    return [row for row in log if row["action"] != "undo" and row["review_id"] not in undone]


def standing(rows: Iterable[Row]) -> Standing:
    """From one world's rows."""
    decision, note, world, story = None, None, None, None
    changes: dict[str, Row] = {}
    for row in not_undone(rows):
        if row["action"] in DECISIONS:
            decision, note = row["action"], row["note"]
        else:
            world, story = row["world"], row.get("story")
            for change in row["changes"]:
                before = changes.get(change["passage"], change)["before"]
                changes[change["passage"]] = change | {"before": before, "by_person": row["action"] == "edit"}
    differing = [item for item in changes.values() if item["before"] != item["after"]]
    return Standing(decision, note, world, differing, story)


def logs(tables: Tables, batch_id: str, world_id: str | None = None) -> dict[str, list[Row]]:
    """The rows of one reviewed world or all, each only if it is still the world that was reviewed."""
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
    """The digests of generated texts that have been read so far, which hold while the batch's files are the same."""
    return {}


def standings(tables: Tables, batch_id: str) -> dict[str, Standing]:
    """By world ID. Empty, at little cost, for a batch that nobody has reviewed."""
    return {world_id: standing(rows) for world_id, rows in logs(tables, batch_id).items()}


def edited_generations(tables: Tables, batch_id: str, columns: Sequence[str]) -> Iterator[Row]:
    """`tables[GENERATIONS].rows`, with the edits made in `world`. The columns must include that and `world_id`."""
    edits = {world_id: held.world for world_id, held in standings(tables, batch_id).items() if held.world}
    for row in tables[GENERATIONS].rows(batch_id, columns):
        yield row | {"world": edits.get(row["world_id"], row["world"])}
