"""What one more small run costs in a home with 10 batches, and in one with 1,000.

`python -m benchmarks.many_batches [BATCHES]` runs it alone. One batch is really run, with a mock server and with model
calls aside. The others are copies of its rows in every table, with new IDs and signatures. They are partitions in
Dagster, but have no runs there and no vectors in Milvus. Everything is timed in a new process, without its imports.
"""

import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from deltalake import DeltaTable

from benchmarks._batches import at_home, milvus, run_batch
from branchwork_resources.orchestration.instance import open_instance
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import PARTITIONS
from sweepweave_assets.publishing.export.exporting import export
from sweepweave_assets.review.listing import Listing
from tests.tools.clients import tables
from tests.tools.form_server import FormServer

FEW, WORLDS = 10, 2


def _apart(work: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a new process, which has none of the tables open."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def _one_more(name: str, seed: int) -> float:
    return _apart(run_batch, WorldBatches(tables).register(name, size=WORLDS, encounters=7, seed=seed))[0]


def _copy_first(names: Sequence[str]) -> None:
    """Add a copy of the batch `first` to every table under each name."""
    chance = np.random.default_rng(len(names))
    for log in Path(tables.root).rglob("_delta_log"):
        rows = pl.scan_delta(str(log.parent)).filter(batch_id="first").drop("batch_id").collect()
        rows = rows.join(pl.DataFrame({"batch_id": names}), how="cross")
        if "world_id" in rows.columns:
            rows = rows.with_columns(world_id=pl.col("world_id") + pl.col("batch_id"))
        for name in {"signature", "bands"}.intersection(rows.columns):
            drawn = chance.integers(2**31, size=(rows.height, rows[name].list.len().max() or 0))
            rows = rows.with_columns(pl.Series(name, drawn.tolist(), rows.schema[name]))
        if rows.height:
            rows.write_delta(log.parent, mode="append")
            DeltaTable(log.parent).create_checkpoint()
    with open_instance() as instance:
        instance.add_dynamic_partitions(PARTITIONS, names)


def _read_all(folder: Path) -> tuple[float, float]:
    """Return the CPU seconds of listing the batches for review, and of exporting them all."""
    began = time.process_time()
    Listing(tables).batches()
    listed = time.process_time()
    export(tables, None, folder, "dataset")
    return listed - began, time.process_time() - listed


def measure(many: int = 1000) -> list[dict[str, str]]:
    costs = []
    with (
        FormServer() as mock,
        patch.dict(os.environ, BRANCHWORK_MODEL_URL=mock.url, BRANCHWORK_MODEL=""),
        tempfile.TemporaryDirectory() as scratch,
        at_home(Path(scratch)),
        milvus(),
    ):
        _one_more("first", 0)
        for start, count in ((1, FEW), (FEW + 2, many)):
            _copy_first([f"copy-{number}" for number in range(start, count)])
            run = min(_one_more(f"after-{count}-{repeat}", count + repeat) for repeat in range(2))
            costs.append([run, *_apart(_read_all, Path(scratch, f"export-{count}"))])
    targets = {"One more run": "1.5x", "The review list": "-", "`export --all`": "at most in line with the worlds"}
    return [
        {
            "what": f"{what}, in CPU seconds, with {many:,} batches against {FEW}",
            "against": f"{small:.2f}",
            "target": target,
            "measured": f"{large:.2f}, {large / small:.2f}x",
        }
        for (what, target), small, large in zip(targets.items(), *costs, strict=True)
    ]


if __name__ == "__main__":
    for line in measure(*map(int, sys.argv[1:])):
        print(json.dumps(line))
