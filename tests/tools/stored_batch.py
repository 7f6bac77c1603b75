"""A batch in the tables with no model run: its scores are given, and its corpus is selected as usual."""

import json
import random

from branchwork_resources.digest import digest
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.configs import Config
from sweepweave_assets.corpus.selection import build_corpus
from sweepweave_assets.scoring.signature import HASHES
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.scoring.verdict import MAXIMUM, WEIGHTS
from tests.ferry import ferry
from tests.tools.clients import tables

CONFIG = Config(2, 7, 2, ("Trusting_Suspicious", "Brave_Timid"), ("smuggling", "debt"), "a flooded river")


def judged(name, score=5.5, *, world=None, config=CONFIG, prose=None, faults=(), **columns):
    """One world's row of every table. Worlds with the same `prose` are duplicates. `columns` are the generation's."""
    text = columns.pop("text", json.dumps((world or ferry()) | {"storyworld_title": name}))
    chance = random.Random(prose or name)
    return {
        "config": config,
        "config_id": config and config.config_id,
        "world_id": digest(name),
        "title": name,
        "world": text,
        "digest": text and digest(text),
        "status": "ok",
        "mode": "draft",
        "model": "maker/writer",
        "revision": "abc123",
        "prompt_tokens": 400,
        "cached_tokens": 100,
        "decoded_tokens": 200,
        "forced_tokens": 50,
        "file_tokens": 1500,
        "seconds": 4.0,
        "approximations": [],
        "score": score,
        "components": {part: weight * score / MAXIMUM for part, weight in WEIGHTS.items()},
        "faults": list(faults),
        "problems": [f"{name} has a flaw."],
        "quality": round(score / MAXIMUM, 4),
        "flaws": [],
        "signature": [chance.getrandbits(31) for _ in range(HASHES)],
        "rubric": "r1",
        **columns,
    }


def _store(table, batch_id, rows):
    tables[table].replace(batch_id, ({name: row.get(name) for name in table.columns} for row in rows))


def store_unscored(batch_id, rows):
    """Leave the batch as a run does that is killed before scoring."""
    tables[CONFIGS].replace(batch_id, [config.to_row() for config in {row["config"] for row in rows} if config])
    _store(GENERATIONS, batch_id, rows)


def store_batch(batch_id, rows, threshold=5.0):
    store_unscored(batch_id, rows)
    _store(SCORES, batch_id, rows)
    build_corpus(tables, batch_id, threshold, "run")


def mixed_rows():
    """Of eight: one lost, one cut short, one that locks, one poor, one duplicate, and three accepted."""
    other = Config(3, 9, 2, CONFIG.properties, ("debt", "exile"), "a salt mine")
    return [
        judged("Best", 5.9),
        judged("Middling", 5.4, config=other),
        judged("Barely", 5.0),
        judged("Echo", 5.8, prose="Best"),
        judged("Poor", 4.9, config=other),
        judged("Locked", 4.2, faults=["can lock"]),
        judged("Cut", 0.8, text='{"encounters": [', status="truncated", faults=["failed generation"], file_tokens=None),
        judged("Lost", 0.0, text=None, status="error", faults=["failed generation"], file_tokens=None),
    ]
