"""Traces a world to everything that it came from, and says what became of it."""

import json
from typing import Any

import polars as pl

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.reviews import not_undone, review_logs
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.corpus import current_corpus
from sweepweave_assets.publishing.lookup import find_world
from sweepweave_assets.research import passages_by_id
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.training.checkpoints import ancestry

_BULKY = ("world", "turns", "source_text", "signature", "bands", "batch_id", "world_id")


def lineage(tables: Tables, world_id: str) -> dict[str, Any]:
    """Gather a world's config, prompt, research, writer, checkpoints, score and reviews.

    The ID may be a unique prefix. A part that does not exist, such as the config of an imported world, is None.
    """
    batch_id, world_id = find_world(tables, world_id)
    generation = _row(tables[GENERATIONS].scan(batch_id), "world_id", world_id)
    assert generation
    generation["sampling"] = json.loads(generation["sampling"] or "null")
    prompt = _row(tables[PROMPTS].scan(batch_id), "prompt_id", generation["prompt_id"])
    return {
        "world_id": world_id,
        "batch_id": batch_id,
        "config": _row(tables[CONFIGS].scan(batch_id), "config_id", generation["config_id"]),
        "prompt": prompt,
        "passages": passages_by_id(tables, prompt["passage_ids"]) if prompt else [],
        "generation": generation,
        "checkpoints": _checkpoints(tables, generation["checkpoint"]),
        "score": _row(tables[SCORES].scan(batch_id), "world_id", world_id),
        "corpus": _row(current_corpus(tables, [batch_id]), "world_id", world_id),
        "reviews": history(review_logs(tables, batch_id).get(world_id, [])),
    }


def history(log: list[Row]) -> list[Row]:
    """List a world's decisions and edits, oldest first, without the text of its file."""
    in_effect = {row["review_id"] for row in not_undone(log)}
    return [
        {name: row[name] for name in ("review_id", "action", "note", "model", "reviewer", "at")}
        | {
            "passages": [change["passage"] for change in row["changes"] or []],
            "undone": row["review_id"] not in in_effect,
        }
        for row in sorted(log, key=lambda row: row["at"])
        if row["action"] != "undo"
    ]


def _row(rows: pl.LazyFrame, column: str, value: str | None) -> Row | None:
    """Return the first row in which `column` has this value, without its bulky columns, or None."""
    if value is None:
        return None
    found = rows.filter(pl.col(column) == value).drop(_BULKY, strict=False).collect().to_dicts()
    return found[0] if found else None


def _checkpoints(tables: Tables, reference: str | None) -> list[dict[str, Any]]:
    """List the checkpoint that wrote the world, then its parents and the writers of their training data."""
    found: dict[str, dict[str, Any]] = {}
    references = [reference]
    while references:
        current = references.pop(0)
        if current and current not in found:
            found[current] = record = ancestry(tables, current)
            references += [record["parent"], *(r for source in record["trained_on"] for r in source["generated_by"])]
    return list(found.values())
