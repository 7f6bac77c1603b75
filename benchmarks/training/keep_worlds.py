"""`python benchmarks/training/keep_worlds.py [BATCH]` writes an evaluation's worlds to evaluated.jsonl.xz."""

import json
import lzma
import sys
from pathlib import Path

from sweepweave_assets.training.tables import EVALUATIONS
from tests.tools.clients import tables

FILE = Path(__file__).with_name("evaluated.jsonl.xz")
STUDENTS = ["base", "sft", "grpo"]


def keep_worlds(batch_id: str, path: Path = FILE) -> int:
    """`world` is the file as JSON text, or null where generation failed."""
    rows = list(tables[EVALUATIONS].rows(batch_id, ["writer", "config_id", "world"], where=("writer", STUDENTS)))
    if not rows:
        sys.exit(f"{batch_id} has no evaluation; make it with `branchwork train {batch_id}`.")
    rows.sort(key=lambda row: (row["config_id"], STUDENTS.index(row["writer"])))
    with lzma.open(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return len(rows)


if __name__ == "__main__":
    print(f"Wrote {keep_worlds(sys.argv[1] if sys.argv[1:] else 'measured')} worlds to {FILE}.")
