"""Scores the generations of a batch, with many worlds in flight."""

import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from itertools import chain
from typing import Any

import joblib
import polars as pl
from joblib.externals.loky import ProcessPoolExecutor

from branchwork_resources.digest import digest
from branchwork_resources.garbage import reduce_gc, reduced_gc
from branchwork_resources.models.client import Models
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.reviews import edited_generations
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.learned import adopted_scorer
from sweepweave_assets.scoring.scorer import Scorer, open_scorer
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import UNJUDGED, Verdict

IN_FLIGHT = 256
"""The most worlds that are being played or judged at once."""
LARGE = 200
"""From this many new worlds on, it pays to start a process for each core."""
SAVED, SAVED_SECONDS = 1024, 60
"""Scores are committed after this many worlds or seconds, so that a run which is stopped keeps most of them."""

_IDENTITY = ["world_id", "config_id", "status", "digest"]


def batch_scorer(
    tables: Tables, models: Models, batch: Batch, model: str | None = None, players: Executor | None = None
) -> AbstractContextManager[Scorer]:
    """Open the scorer that a batch's definition asks for: its rules, its writer's judge and any learned scorer."""
    learned = adopted_scorer(tables, models, batch.scorer) if batch.scorer else None
    return open_scorer(models, batch, model or batch.model, learned, players)


def due_worlds(tables: Tables, batch_id: str, rescore: bool = False) -> list[str]:
    """Return the IDs of the worlds that `score_batch` would score."""
    up_to_date = set() if rescore else _up_to_date(tables[SCORES].scan(batch_id), WorldBatches(tables).load(batch_id))
    return [row["world_id"] for row in _due(tables, batch_id, up_to_date, None)]


@reduced_gc()
def score_batch(
    tables: Tables,
    models: Models,
    batch_id: str,
    run_id: str,
    rescore: bool = False,
    only: Collection[str] | None = None,
    model: str | None = None,
) -> dict[str, Any]:
    """Score and store a batch's worlds that are new, edited or unjudged, or were scored under other rules.

    Other scores stand, even if the scorer or the judge has changed since, unless `rescore` is set. `only` limits the
    work to some worlds' IDs. `model` names the judge, for a step that starts a server of its own. The judge is not
    opened unless there is something to score.
    """
    batch, stored = WorldBatches(tables).load(batch_id), tables[SCORES].scan(batch_id)
    present = tables[GENERATIONS].scan(batch_id).select("world_id").collect()["world_id"]
    up_to_date = set() if rescore else _up_to_date(stored, batch)
    due = _due(tables, batch_id, up_to_date, None if only is None else set(only))
    scored = 0
    if first := next(due, None):
        expected = max(1, len(present) - len(up_to_date) if only is None else len(only))
        pool = ProcessPoolExecutor(joblib.cpu_count(), initializer=reduce_gc) if expected >= LARGE else nullcontext()
        with pool as players, batch_scorer(tables, models, batch, model, players) as scorer:
            columns = {"rubric": scorer.version, "judge": scorer.judge_name, "rules": _rules_version(batch)}
            rows = (row | columns | {"run_id": run_id} for row in _timed(_scored(scorer, chain([first], due))))
            scored = _save(tables, batch_id, track(rows, "Scoring", expected))
    if gone := set(stored.select("world_id").collect()["world_id"]) - set(present):
        tables[SCORES].upsert(batch_id, [], "world_id", remove=gone)
    return {"scores": len(present), "reused": len(present) - scored}


def _rules_version(batch: Batch) -> str:
    """Return a hash of a batch's rules and its choice of scorer."""
    return digest(batch.rules_version, batch.scorer, length=8)


def _up_to_date(scores: pl.LazyFrame, batch: Batch) -> set[tuple[Any, ...]]:
    """Return the identities of the generations whose stored scores still hold."""
    same_rules = pl.col("rules") == _rules_version(batch)
    if Rules(audience=batch.audience, forbid=batch.forbid) == Rules() and not batch.scorer:
        # Releases up to 0.2.0 recorded no rules. They judged by `criteria` only with a judge, which left remarks.
        same_criteria = pl.lit(not batch.criteria) | (pl.col("remarks").list.len() > 0)
        same_rules |= pl.col("rules").is_null() & same_criteria
    holding = scores.filter(same_rules, ~pl.col("faults").list.contains(UNJUDGED).fill_null(False))
    return set(holding.select(_IDENTITY).collect().iter_rows())


def _due(tables: Tables, batch_id: str, up_to_date: set[tuple[Any, ...]], only: set[str] | None) -> Iterator[Row]:
    """Yield the generations that need a score, each with its config."""
    configs = {row["config_id"]: row for row in tables[CONFIGS].rows(batch_id)}
    for row in edited_generations(tables, batch_id, ["world_id", "config_id", "status", "error", "world"]):
        if only is None or row["world_id"] in only:
            row |= {"digest": row["world"] and digest(row["world"]), "config": configs.get(row["config_id"])}
            if tuple(row[key] for key in _IDENTITY) not in up_to_date:
                yield row


def _scored(scorer: Scorer, generations: Iterable[Row]) -> Iterator[Row]:
    """Yield a row of scores for each generation, in order, while later ones are under way."""
    waiting: deque[tuple[Row, Future[Verdict]]] = deque()
    for row in generations:
        config = Config.from_row(row["config"]) if row["config"] else None
        failure = None if row["status"] == "ok" else row["error"] or row["status"]
        waiting.append(({key: row[key] for key in _IDENTITY}, scorer.submit_world(row["world"], config, failure)))
        if len(waiting) >= IN_FLIGHT:
            yield _row(*waiting.popleft())
    yield from (_row(*item) for item in waiting)


def _timed(rows: Iterable[Row]) -> Iterator[Row]:
    """Give each row the seconds that have passed since the one before it."""
    clock = time.monotonic()
    for row in rows:
        began, clock = clock, time.monotonic()
        yield row | {"seconds": clock - began}


def _row(identity: Row, future: Future[Verdict]) -> Row:
    """Wait for a world's score, and return it as a table row with the columns that identify the world."""
    verdict = future.result()
    passages = [{"passage": name, "score": score} for name, score in verdict.passages.items()]
    return identity | asdict(verdict) | {"passages": passages}


def _save(tables: Tables, batch_id: str, rows: Iterable[Row]) -> int:
    """Commit the rows in groups, and count them. Those that came before a failure are committed too."""
    unsaved: list[Row] = []
    count, saved_at = 0, time.monotonic()
    try:
        for row in rows:
            unsaved.append(row)
            count += 1
            if len(unsaved) >= SAVED or time.monotonic() - saved_at >= SAVED_SECONDS:
                tables[SCORES].upsert(batch_id, unsaved, "world_id")
                unsaved, saved_at = [], time.monotonic()
    finally:
        if unsaved:
            tables[SCORES].upsert(batch_id, unsaved, "world_id")
    return count
