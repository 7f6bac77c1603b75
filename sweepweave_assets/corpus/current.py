"""Reads the corpus as it is now, which is the stored table corrected by reviews that no run has applied yet.

Everything that hands out worlds reads the corpus through this module. A decision therefore holds at once, even if no
daemon is running, or if a run commits a selection that it made before the decision.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import DECISIONS, REVIEWS, ReviewState, review_logs, review_state
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus.tables import CORPUS, DUPLICATES
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import SEXUAL_MINOR

Key = tuple[str, str]
"""A batch ID and a world ID."""
Batches = str | Sequence[str] | None

REJECTED_IN_REVIEW = "rejected in review"
AWAITS_SCORING = "edited since scoring"
_CHANGING = ("accepted", "reviewed", "rejection", "reasons", "digest", "world")
_ACCEPTED: Row = {"accepted": True, "rejection": None, "reasons": []}


def rejected_in_review(decided: ReviewState) -> Row:
    """Return the corpus's `rejection` and `reasons` for a world that a person rejected."""
    return {"rejection": REJECTED_IN_REVIEW, "reasons": [decided.note or "A person rejected it."]}


def repeats_a_rejected_world(world_id: str) -> Row:
    """Return the corpus's `rejection` and `reasons` for a copy of a world that a person rejected."""
    return {
        "rejection": "duplicate of a rejected world",
        "reasons": [f"It repeats {world_id}, which a person rejected."],
    }


def awaits_scoring() -> Row:
    """Return the corpus's `rejection` and `reasons` for a world that was edited and is not yet scored again."""
    return {"rejection": AWAITS_SCORING, "reasons": ["Its text has changed, and has not been scored again yet."]}


def current_corpus(tables: Tables, batches: Batches = None) -> pl.LazyFrame:
    """Return the rows of the corpus for one batch, several or all, corrected by the latest reviews."""
    stored = tables[CORPUS].scan(batches)
    rows = [{"batch_id": key[0], "world_id": key[1]} | row for key, row in corrections(tables, batches).items()]
    if not rows:
        return stored
    keys = ["batch_id", "world_id"]
    changed = pl.LazyFrame(rows, {name: CORPUS.schema[name] for name in (*keys, *_CHANGING)})
    return stored.update(changed, on=keys, include_nulls=True)


def pending_reviews(tables: Tables, batches: Batches = None) -> list[str]:
    """List the batches that have reviews which no run has applied to their stored corpus yet."""
    return [batch_id for batch_id in _reviewed(tables, batches) if next(_own_corrections(tables, batch_id), None)]


def corrections(tables: Tables, batches: Batches = None) -> dict[Key, Row]:
    """Return, for each world that reviews have changed, the values that should replace those in the stored corpus."""
    if not (reviewed := _reviewed(tables, None)):
        return {}
    own = [batch_id for batch_id in reviewed if _is_among(batch_id, batches)]
    found = {(batch_id, world_id): row for batch_id in own for world_id, row in _own_corrections(tables, batch_id)}
    for (batch_id, world_id), rejected in _copies_of_rejected(tables, batches, set(reviewed)):
        stored = next(tables[CORPUS].rows(batch_id, _CHANGING[:-1], ("world_id", [world_id])))
        row = found.get((batch_id, world_id), stored)
        if row["accepted"] and not row["reviewed"]:
            found[batch_id, world_id] = _refused(row, repeats_a_rejected_world(rejected))
    return found


def _own_corrections(tables: Tables, batch_id: str) -> Iterator[tuple[str, Row]]:
    """Yield each world of a batch whose stored row does not yet reflect the batch's reviews, with its new values."""
    reviews = review_logs(tables, batch_id)
    rows = list(tables[CORPUS].rows(batch_id, ["world_id", "duplicate_of", *_CHANGING[:-1]], ("world_id", reviews)))
    for row in rows:
        world_id, log = row["world_id"], reviews[row["world_id"]]
        decided = review_state(log)
        # The corpus stores no digest for a generation that left no text, though the log does.
        text_digest = digest(decided.world) if decided.world else row["digest"] and log[0]["original"]
        was = row["accepted"] and row["reviewed"], row["rejection"] == REJECTED_IN_REVIEW, bool(row["reviewed"])
        wanted = decided.decision == "accept" and (row["accepted"] or _may_be_accepted(tables, batch_id, world_id))
        now = wanted, decided.decision == "reject", bool(decided.decision)
        if tuple(map(bool, was)) == now and row["digest"] == text_digest and row["rejection"] != AWAITS_SCORING:
            continue
        verdict = _verdict(row, log, decided, wanted, edited=row["digest"] != text_digest)
        text = (decided.world or _generated(tables, batch_id, world_id)) if verdict["accepted"] else None
        yield world_id, verdict | {"reviewed": bool(decided.decision), "digest": text_digest, "world": text}
        if decided.decision == "reject" and row["duplicate_of"] and row["duplicate_of"] not in reviews:
            for kept in tables[CORPUS].rows(batch_id, _CHANGING[:-1], ("world_id", [row["duplicate_of"]])):
                yield row["duplicate_of"], _refused(kept, repeats_a_rejected_world(world_id))


def _verdict(row: Row, log: list[Row], decided: ReviewState, wanted: bool, edited: bool) -> Row:
    """Decide whether a reviewed world is accepted now, and if not why.

    A person's own edit counts at once. Words that a model rewrote must first pass the content check.
    """
    if wanted:
        return _ACCEPTED
    if decided.decision == "reject":
        return {"accepted": False} | rejected_in_review(decided)
    if edited and not all(change["by_person"] for change in decided.changes):
        return {"accepted": False} | awaits_scoring()
    if not row["reviewed"] or decided.decision:
        return {name: row[name] for name in _ACCEPTED}
    passed = next(entry["reader_accepted"] for entry in log if entry["action"] in DECISIONS)
    if passed and not row["duplicate_of"]:
        return _ACCEPTED
    return {"accepted": False, "rejection": "rejected by the scorer", "reasons": ["The decision on it was undone."]}


def _refused(row: Row, why: Row) -> Row:
    """Return the values that take a world out of the corpus for this reason."""
    return {"accepted": False, "reviewed": row["reviewed"], "digest": row["digest"], "world": None} | why


def _may_be_accepted(tables: Tables, batch_id: str, world_id: str) -> bool:
    """Return whether a person's decision can bring this world into the corpus."""
    scores = tables[SCORES].scan(batch_id).filter(pl.col("world_id") == world_id, acceptable())
    return not scores.select("world_id").collect().is_empty()


def acceptable() -> pl.Expr:
    """Return a filter on scores for the worlds that a person may accept.

    They are the finished ones that have no sexual content involving a minor.
    """
    barred = pl.col("flaws").list.eval(pl.element().struct["kind"] == SEXUAL_MINOR).list.any().fill_null(False)
    return (pl.col("status") == "ok") & pl.col("signature").is_not_null() & ~barred


def _generated(tables: Tables, batch_id: str, world_id: str) -> str:
    """Return a world's text as it was generated, without edits."""
    return next(tables[GENERATIONS].rows(batch_id, ["world"], ("world_id", [world_id])))["world"]


def _copies_of_rejected(tables: Tables, batches: Batches, reviewed: set[str]) -> Iterator[tuple[Key, str]]:
    """Yield each world that repeats one which a person rejected in another batch, with that one's ID."""
    names = ["batch_id", "world_id", "digest"]
    one, other = pl.col(names), pl.col([f"other_{name}" for name in names])
    involved = None if batches is None else sorted(reviewed.union([batches] if isinstance(batches, str) else batches))
    stored = tables[DUPLICATES].scan(involved).select(one, other)
    swapped = stored.select(other.name.map(lambda name: name.removeprefix("other_")), one.name.prefix("other_"))
    pairs = pl.concat([stored, swapped]).filter(pl.col("other_batch_id").is_in(list(reviewed))).collect()
    if pairs.is_empty():
        return
    pairs = pairs.join(tables[CORPUS].scan(batches).select(names).collect(), on=names)
    for (other_batch,), found in pairs.group_by("other_batch_id"):
        reviews = review_logs(tables, str(other_batch))
        for batch_id, world_id, other_id in found.select("batch_id", "world_id", "other_world_id").iter_rows():
            if review_state(reviews.get(other_id, [])).decision == "reject":
                yield (batch_id, world_id), other_id


def _reviewed(tables: Tables, batches: Batches) -> list[str]:
    """List those of these batches, or of all, that have any reviews."""
    return [batch_id for batch_id in tables[REVIEWS].batches() if _is_among(batch_id, batches)]


def _is_among(batch_id: str, batches: Batches) -> bool:
    """Return whether a batch is one of those asked for. None asks for all."""
    return batches is None or batch_id in ([batches] if isinstance(batches, str) else batches)
