"""How time and memory grow with the size of a batch, and what it costs to run one again.

`python -m benchmarks.growth [WORLDS [ENCOUNTERS]]` runs it alone, at this size and ten times it. A batch is a whole
Dagster run in a new process, from configs to the index and the report, at `density: full`. A mock server writes the
worlds, and the judge's and the index's model calls are set aside. CPU seconds are those of the run and of Milvus Lite.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from benchmarks._batches import at_home, milvus, run_batch, wait_until_quiet
from sweepweave_assets.batch import WorldBatches
from tests.tools.clients import tables
from tests.tools.form_server import FormServer

ADDED = 10


@dataclass(frozen=True)
class Cost:
    """`wall` includes waiting for the mock. The rest are MiB: the run's peak, Milvus Lite's, and the tables on disk."""

    seconds: float
    wall: float
    megabytes: float
    lite: float
    disk: float


def _cost(size: int, encounters: int, server: psutil.Process) -> Cost:
    batch_id = WorldBatches(tables).register("growth", size=size, encounters=encounters, density="full", rewrites=0)
    served, peak, lite = sum(server.cpu_times()[:2]), 0, 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        run = pool.submit(run_batch, batch_id)
        while wait([run], timeout=0.1).not_done:
            peak, lite = max(peak, worker.memory_info().rss), max(lite, server.memory_info().rss)
    wait_until_quiet(server)
    seconds, wall = run.result()
    disk = sum(file.stat().st_size for file in tables.folder("tables").rglob("*.parquet"))
    cost = Cost(seconds + sum(server.cpu_times()[:2]) - served, wall, peak / 2**20, lite / 2**20, disk / 2**20)
    print(f"{size:,} worlds: {cost}", file=sys.stderr)
    return cost


def _runs(sizes: list[int], encounters: int) -> list[Cost]:
    """One batch, run at each of these sizes in turn."""
    with tempfile.TemporaryDirectory() as scratch, at_home(Path(scratch)), milvus() as server:
        return [_cost(size, encounters, server) for size in sizes]


def _row(what: str, small: float, large: float, unit: str, target: str) -> dict[str, str]:
    measured = f"{large:,.1f} {unit}, {large / small:.2f}x"
    return {"what": what, "measured": measured, "against": f"{small:,.1f} {unit}", "target": target}


def measure(worlds: int = 1000, encounters: int = 10) -> list[dict[str, str]]:
    many = 10 * worlds
    with FormServer() as mock, patch.dict(os.environ, BRANCHWORK_MODEL_URL=mock.url, BRANCHWORK_MODEL=""):
        mock.requests = deque(maxlen=0)  # It would otherwise keep every prompt.
        [small], (large, again, more) = _runs([worlds], encounters), _runs([many, many, many + ADDED], encounters)
    batch, rate = (
        f"{many:,} worlds against {worlds:,}",
        f"{many / large.wall:.1f}; {many / large.seconds:.1f} a CPU second",
    )
    return [
        _row(f"CPU time of {batch}", small.seconds, large.seconds, "s", "at most 10x"),
        _row(f"Peak memory of {batch}", small.megabytes, large.megabytes, "MiB", "under 2x"),
        _row("That of Milvus Lite, which holds every vector", small.lite, large.lite, "MiB", "-"),
        {"what": "Worlds a second", "target": "10", "measured": rate},
        _row("CPU time of a rerun, against the first run", large.seconds, again.seconds, "s", "little"),
        _row("The tables after it", large.disk, again.disk, "MiB", "1x"),
        _row(f"CPU time of adding {ADDED} worlds", large.seconds, more.seconds, "s", "little"),
        _row("The tables after that", large.disk, more.disk, "MiB", f"{1 + ADDED / many:.2f}x"),
    ]


if __name__ == "__main__":
    for line in measure(*map(int, sys.argv[1:])):
        print(json.dumps(line))
