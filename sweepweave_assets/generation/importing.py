"""Imports a batch's worlds from a folder of files, in place of writing them."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.phrases import counted
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.finished import FIRST_EDITION, finished, set_aside
from sweepweave_assets.batch.folder import world_ids
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation.keeping import all_failed, bring_back, keep_only
from sweepweave_assets.storyworld import parse_world
from sweepweave_assets.storyworld.repair import repair
from sweepweave_assets.storyworld.source import MAX_BYTES

_NO_MODEL = {"turns": [], "prompt_tokens": 0, "cached_tokens": 0, "decoded_tokens": 0, "forced_tokens": 0}


def import_batch(
    tables: Tables, batch_id: str, run_id: str, folder: Path | None, edition: int = FIRST_EDITION
) -> dict[str, Any]:
    """Import the folder's files that have no finished world yet, and return the counts.

    If the folder is None or is not on this machine, the stored worlds are kept as they are.
    """
    set_aside(tables, batch_id, edition)
    bring_back(tables, batch_id, edition)
    kept = set(finished(tables, batch_id, edition)["world_id"])
    files = world_ids(folder, batch_id) if folder and (folder.is_dir() or not kept) else {}
    if files and (gone := kept - files.keys()):
        raise BranchworkError(
            f"{counted(gone, 'finished world')} of {batch_id} would be replaced, since files in {folder} have changed "
            f"or gone; use `branchwork run {batch_id} --replace`."
        )
    new = {world_id: path for world_id, path in files.items() if world_id not in kept}
    earlier = set(finished(tables, batch_id)["world_id"])

    def rows() -> Iterator[Row]:
        """Yield a row for each imported file, without letting a failure replace an earlier world. Fail if all fail."""
        errors = []
        for row in track(import_worlds(new, run_id), "Importing", len(new)):
            errors += [row["error"]] if row["error"] else []
            if not row["error"] or row["world_id"] not in earlier:
                yield row | {"edition": edition}
        if len(errors) == len(new) and not kept:
            raise all_failed(batch_id, Counter(errors), len(earlier))

    if new:
        tables[GENERATIONS].upsert(batch_id, rows(), key="world_id")
    keep_only(tables, batch_id, "world_id", files.keys() or kept, failures=not files)
    return {"generated": len(new), "reused": len(kept), "decoded_tokens": 0}


def import_worlds(files: Mapping[str, Path], run_id: str) -> Iterator[Row]:
    """Repair each file and yield it as a row of the generations. A file that is no storyworld gets a failed row."""
    for world_id, path in files.items():
        began = time.perf_counter()
        row = dict.fromkeys(GENERATIONS.columns) | _NO_MODEL | _imported(path)
        yield row | {
            "world_id": world_id,
            "mode": "import",
            "source_file": _printable(path),
            "seconds": time.perf_counter() - began,
            "run_id": run_id,
        }


def _printable(value: object) -> str:
    """Return a value as valid UTF-8 text, which a table needs and a file's name may not be."""
    return str(value).encode(errors="replace").decode()


def _imported(path: Path) -> Row:
    """Read and repair one file, and return its `status` with its world or its error."""
    text = None
    try:
        text = read_text(path, limit=MAX_BYTES)
        repaired = repair(parse_world(text, path.name))
    except BranchworkError as error:
        return {"status": "invalid", "error": _printable(error), "source_text": text, "approximations": []}
    return {"status": "ok", "world": repaired.text, "source_text": text, "approximations": repaired.approximations}
