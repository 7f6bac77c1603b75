"""Everything that a world came from, and what became of it."""

import json
from typing import Any

import polars as pl

from branchwork_resources.storage.tables import Row, Table, Tables
from sweepweave_assets.batch.reviews import logs, not_undone
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.lookup import find_world
from sweepweave_assets.research import passages_by_id
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.training.checkpoints import ancestry

_BULKY = ("world", "turns", "source_text", "signature", "bands", "batch_id", "world_id")


def lineage(tables: Tables, world_id: str) -> dict[str, Any]:
    """A part that does not exist, such as the config of an imported world, is None. The ID may be a unique prefix."""
    batch_id, world_id = find_world(tables, world_id)
    generation = _row(tables, GENERATIONS, batch_id, "world_id", world_id)
    assert generation
    generation["sampling"] = json.loads(generation["sampling"] or "null")
    prompt = _row(tables, PROMPTS, batch_id, "prompt_id", generation["prompt_id"])
    return {
        "world_id": world_id,
        "batch_id": batch_id,
        "config": _row(tables, CONFIGS, batch_id, "config_id", generation["config_id"]),
        "prompt": prompt,
        "passages": passages_by_id(tables, prompt["passage_ids"]) if prompt else [],
        "generation": generation,
        "checkpoints": _checkpoints(tables, generation["checkpoint"]),
        "score": _row(tables, SCORES, batch_id, "world_id", world_id),
        "corpus": _row(tables, CORPUS, batch_id, "world_id", world_id),
        "reviews": history(logs(tables, batch_id).get(world_id, [])),
    }


def history(log: list[Row]) -> list[Row]:
    """A world's decisions and edits, oldest first, without the text of its file."""
    standing = {row["review_id"] for row in not_undone(log)}
    return [
        {name: row[name] for name in ("review_id", "action", "note", "model", "reviewer", "at")}
        | {
            "passages": [change["passage"] for change in row["changes"] or []],
            "undone": row["review_id"] not in standing,
        }
        for row in sorted(log, key=lambda row: row["at"])
        if row["action"] != "undo"
    ]


def _row(tables: Tables, table: Table, batch_id: str, column: str, value: str | None) -> Row | None:
    if value is None:
        return None
    rows = tables[table].scan(batch_id).filter(pl.col(column) == value).drop(_BULKY, strict=False).collect().to_dicts()
    return rows[0] if rows else None


def _checkpoints(tables: Tables, reference: str | None) -> list[dict[str, Any]]:
    """The checkpoint that wrote the world, then those that it was trained from or on the work of, nearest first."""
    found: dict[str, dict[str, Any]] = {}
    references = [reference]
    while references:
        current = references.pop(0)
        if current and current not in found:
            found[current] = record = ancestry(tables, current)
            references += [record["parent"], *(r for source in record["trained_on"] for r in source["generated_by"])]
    return list(found.values())
