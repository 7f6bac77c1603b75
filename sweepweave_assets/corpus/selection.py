"""Chooses a batch's corpus from its scores, rules and reviews."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.phrases import counted
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.batch.reviews import edited_generations, review_logs, review_states
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus.checks import load_checks
from sweepweave_assets.corpus.current import acceptable, awaits_scoring, rejected_in_review
from sweepweave_assets.corpus.duplicates import matrix, record_pairs, repeats_within
from sweepweave_assets.corpus.habits import Habits
from sweepweave_assets.corpus.stock import batch_habits, parsed_worlds
from sweepweave_assets.corpus.tables import CORPUS
from sweepweave_assets.scoring.signature import bands
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import BARRING

_CARRIED = ["world_id", "config_id", "title", "score", "quality", "digest"]


@dataclass(frozen=True)
class Selection:
    """The counts from choosing a batch's corpus."""

    accepted: int
    rejections: dict[str, int]
    also_in_other_batches: int
    example: str
    """The first reason of the best world that was rejected."""
    habits: Habits

    @property
    def why(self) -> str:
        """A sentence or two on how many worlds were accepted, and why the others were not."""
        total = self.accepted + sum(self.rejections.values())
        if not self.rejections:
            return f"Accepted all {total}." if total else "The batch has no generations."
        counts = ", ".join(f"{name} ({count})" for name, count in self.rejections.items())
        said = f"Accepted {self.accepted or 'none'} of {counted(total, 'world')}; rejected for {counts}."
        return said if self.accepted else f"{said} The best of them: {self.example}"


@reduced_gc()
def build_corpus(tables: Tables, batch_id: str, rules: Acceptance | float, run_id: str) -> Selection:
    """Accept or reject each scored world of a batch, store the result as its corpus, and return the counts.

    `rules` may be a number, which stands for a threshold alone. A person's decision comes before every rule but one:
    sexual content that involves a minor is never accepted.
    """
    rules = rules if isinstance(rules, Acceptance) else Acceptance(threshold=rules)
    _check_current(tables, batch_id)
    decided = {world_id: review for world_id, review in review_states(tables, batch_id).items() if review.decision}
    wanted = {world_id for world_id, review in decided.items() if review.decision == "accept"}
    is_barred = pl.col("faults").list.eval(pl.element().is_in(list(BARRING))).list.any().fill_null(False)
    passing = (
        tables[SCORES]
        .scan(batch_id)
        .filter(acceptable())
        .with_columns(wanted=pl.col("world_id").is_in(list(wanted)), decided=pl.col("world_id").is_in(list(decided)))
        .filter(pl.col("decided") | (pl.col("score") >= rules.threshold) & ~is_barred)
        .select(*_CARRIED, "signature", "wanted", "decided")
        .collect()
    )
    habits = batch_habits(tables, batch_id)
    quality, refused = _apply_checks(tables, batch_id, passing.filter(~pl.col("decided")), rules)
    # A world that a person rejected stands before the undecided ones, so that its copies do not take its place.
    order = "wanted", "decided", pl.col("config_id").is_not_null(), "score", "world_id"
    passing = passing.filter(~pl.col("world_id").is_in(list(refused))).sort(order, descending=[True] * 4 + [False])
    for row, found in repeats_within(matrix(passing["signature"])).items():
        if not passing["wanted"][row]:
            refused[passing["world_id"][row]] = _duplicate(passing, row, *found)
    keys = bands(matrix(passing["signature"]))
    signed = {world_id: row for row, world_id in enumerate(passing["world_id"])}
    for world_id in decided.keys() - wanted:
        refused[world_id] = refused.get(world_id, {}) | rejected_in_review(decided[world_id])
        if (index := signed.get(world_id)) is not None:  # Other batches can then find their copies of it.
            refused[world_id] |= {"signature": passing["signature"][index].to_list(), "bands": keys[index].tolist()}
    rivals = [world_id for world_id in passing["world_id"] if world_id not in refused]
    refused |= {
        key: why for key, why in _not_among_best(rivals, quality, rules.best_share).items() if key not in wanted
    }
    kept = {world_id: row for world_id, row in signed.items() if world_id not in refused}

    def rows() -> Iterator[Row]:
        """Yield the corpus's row for each accepted world, and then for each rejected one."""
        for generation in edited_generations(tables, batch_id, ["world_id", "world"]):
            if (index := kept.get(generation["world_id"])) is None:
                continue
            row = passing.row(index, named=True)
            if digest(generation["world"]) == row["digest"]:
                yield row | {
                    "accepted": True,
                    "reasons": [],
                    "bands": keys[index].tolist(),
                    "world": generation["world"],
                }
            elif review_logs(tables, batch_id, row["world_id"]):
                refused[row["world_id"]] = awaits_scoring()
                del kept[row["world_id"]]
            else:
                raise _stale(batch_id)
        for row in tables[SCORES].rows(batch_id, [*_CARRIED, "status", "faults", "problems"]):
            if row["world_id"] not in kept:
                rejection = refused.get(row["world_id"]) or _rejection(row, rules.threshold)
                yield {column: row[column] for column in _CARRIED} | {"accepted": False} | rejection

    def completed(row: Row) -> Row:
        """Add the score threshold, the run's ID and whether a reviewer has decided on the world to its row."""
        return row | {"reviewed": row["world_id"] in decided, "threshold": rules.threshold, "run_id": run_id}

    tables[CORPUS].replace(batch_id, map(completed, rows()), key="world_id")
    shared = record_pairs(tables, batch_id, run_id)
    rejected = tables[CORPUS].scan(batch_id).filter(~pl.col("accepted"))
    best = (
        rejected.select("score", "world_id", pl.col("reasons").list.first())
        .top_k(1, by=["score", "world_id"])
        .collect()
    )
    counts = Counter(rejected.select("rejection").collect()["rejection"].sort())
    return Selection(len(kept), dict(counts.most_common()), shared, "".join(best["reasons"]), habits)


def _apply_checks(
    tables: Tables, batch_id: str, passing: pl.DataFrame, rules: Acceptance
) -> tuple[dict[str, float], dict[str, Row]]:
    """Apply `least_quality` and the user's checks. Return each world's quality, and the rejections by world ID."""
    quality = dict(passing.select("world_id", "quality").drop_nulls().iter_rows())
    if len(quality) < len(passing) and (rules.least_quality or rules.best_share < 1):
        raise _stale(batch_id)
    refused: dict[str, Row] = {}
    if checks := load_checks(tables, rules):
        for world_id, _, world in parsed_worlds(tables, batch_id, set(passing["world_id"])):
            if failed := [(name, reason) for name, check in checks if (reason := check(world))]:
                refused[world_id] = {"rejection": failed[0][0], "reasons": [reason for _, reason in failed]}
    for world_id, value in quality.items():
        if value < rules.least_quality:
            reason = f"Its quality of {value:g} is under the least of {rules.least_quality:g}."
            refused.setdefault(world_id, {"rejection": "low quality", "reasons": [reason]})
    return quality, refused


def _not_among_best(rivals: list[str], quality: dict[str, float], share: float) -> dict[str, Row]:
    """Reject the worlds that are not in the best `share` by quality."""
    ranked = sorted(rivals, key=lambda world_id: (-quality.get(world_id, 0), world_id))
    reason = f"Its quality is not in the best {100 * share:g}% of the {len(ranked)} worlds that passed."
    rest = ranked[math.ceil(round(share * len(ranked), 6)) :]
    return {world_id: {"rejection": "not among the best", "reasons": [reason]} for world_id in rest}


def _stale(batch_id: str) -> BranchworkError:
    """Return the error for a batch whose scores do not match its worlds."""
    return BranchworkError(f"The scores of {batch_id} are not those of its generations; materialize `scores` first.")


def _check_current(tables: Tables, batch_id: str) -> None:
    """Raise an error unless the batch's scores are of exactly its present generations."""
    scored, generated = (
        tables[table].scan(batch_id).select("world_id", "status").sort("world_id").collect()
        for table in (SCORES, GENERATIONS)
    )
    if not scored.equals(generated):
        raise _stale(batch_id)


def _duplicate(passing: pl.DataFrame, row: int, original: int, alike: float) -> Row:
    """Return the rejection for a world that duplicates a better one in its batch."""
    other = passing["world_id"][original]
    if passing["digest"][row] == passing["digest"][original]:
        return {"rejection": "exact duplicate", "reasons": [f"It is the same file as {other}."], "duplicate_of": other}
    reason = f"It shares about {alike:.0%} of its prose with {other}."
    return {"rejection": "near duplicate", "reasons": [reason], "duplicate_of": other}


def _rejection(row: Row, threshold: float) -> Row:
    """Return the rejection for a world that failed, has a fault or scored under the threshold."""
    if row["status"] != "ok":
        return {"rejection": "failed generation", "reasons": row["problems"]}
    below = f"Its score of {row['score']:g} is under the threshold of {threshold:g}."
    if row["faults"]:
        return {"rejection": row["faults"][0], "reasons": row["problems"] + [below] * (row["score"] < threshold)}
    return {"rejection": "below threshold", "reasons": [below, *row["problems"]]}
