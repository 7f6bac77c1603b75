"""Scoring every generation of a batch."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.garbage import collecting_seldom
from branchwork_resources.progress import Progress
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.reviews import edited_generations
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.rubric import rubric_version, score_worlds
from sweepweave_assets.scoring.table import SCORES

TOGETHER = 4
"""Worlds whose passages go to the models at once. What the models remember must hold them all."""
SAVED = 256
"""Worlds in one commit, so that a run which is stopped keeps most of what it read."""

_IDENTITY = ["world_id", "config_id", "status", "digest", "rubric"]


@collecting_seldom()
def score_batch(tables: Tables, batch_id: str, run_id: str) -> dict[str, Any]:
    """Score what is new or changed, and count the batch's scores and those that still stood from an earlier run."""
    criteria = WorldBatches(tables).load(batch_id).criteria
    rubric = rubric_version(criteria)
    configs = {row["config_id"]: row for row in tables[CONFIGS].rows(batch_id)}
    earlier = {row[0]: row for row in tables[SCORES].scan(batch_id).select(_IDENTITY).collect().iter_rows()}
    met, standing, progress = set(), set(), Progress("Scoring", tables[GENERATIONS].count(batch_id))

    def due() -> Iterator[Row]:
        for row in edited_generations(tables, batch_id, ["world_id", "config_id", "status", "error", "world"]):
            met.add(row["world_id"])
            row |= {"digest": row["world"] and digest(row["world"]), "rubric": rubric, "run_id": run_id}
            if row["status"] == "ok" and earlier.get(row["world_id"]) == tuple(row[key] for key in _IDENTITY):
                standing.add(row["world_id"])
                progress.advance()
            else:
                yield row | {"config": Config.from_row(config) if (config := configs.get(row["config_id"])) else None}

    scored = (row for some in _groups(due(), TOGETHER) for row in _scored(some, criteria, progress))
    for rows in _groups(scored, SAVED):
        tables[SCORES].upsert(batch_id, rows, "world_id")
    if gone := earlier.keys() - met:
        tables[SCORES].upsert(batch_id, [], "world_id", remove=gone)
    return {"scores": len(met), "reused": len(standing)}


def _groups(rows: Iterator[Row], size: int) -> Iterator[list[Row]]:
    return iter(lambda: list(islice(rows, size)), [])


def _scored(rows: Sequence[Row], criteria: Sequence[str], progress: Progress) -> Iterator[Row]:
    failures = [None if row["status"] == "ok" else row["error"] or row["status"] for row in rows]
    worlds = [(row["world"], row["config"], failure) for row, failure in zip(rows, failures, strict=True)]
    for row, verdict in zip(rows, score_worlds(worlds, criteria), strict=True):
        progress.advance()
        yield {key: row[key] for key in (*_IDENTITY, "run_id")} | asdict(verdict)
