"""`python -m benchmarks.training.keep_worlds [BATCH]` keeps the worlds of a batch's evaluation in this folder."""

import json
import lzma
import sys
from pathlib import Path

from benchmarks.labelling.data import LabelledWorld, load, save
from sweepweave_assets.training.tables import EVALUATIONS
from tests.tools.clients import tables

FILE = Path(__file__).with_name("evaluated.jsonl.xz")
LABELLED = Path(__file__).with_name("labelled.jsonl.xz")
STUDENTS = ["base", "sft", "grpo"]


def keep_worlds(batch_id: str, path: Path = FILE) -> int:
    """Write the students' worlds to a file, and count them. `world` is JSON text, or null where generation failed."""
    rows = list(tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "world"], where=("writer", STUDENTS)))
    if not rows:
        sys.exit(f"{batch_id} has no evaluation; make it with `branchwork train {batch_id}`.")
    rows.sort(key=lambda row: (row["config_id"], STUDENTS.index(row["writer"])))
    with lzma.open(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return len(rows)


def keep_for_labelling(batch_id: str, path: Path = LABELLED) -> None:
    """Write every writer's finished worlds as a set to label. A world that is in it already keeps its labels."""
    known = {(world.name, world.text): world for world in (load(path) if path.exists() else ())}
    worlds = [
        LabelledWorld(f"{row['writer']}-{row['config_id']}", row["writer"], "test", row["world"])
        for row in tables[EVALUATIONS].rows(batch_id, where=("status", ["ok"]))
    ]
    save((known.get((world.name, world.text), world) for world in worlds), path)


if __name__ == "__main__":
    batch = sys.argv[1] if sys.argv[1:] else "measured"
    print(f"Wrote {keep_worlds(batch)} worlds to {FILE}.")
    keep_for_labelling(batch)
