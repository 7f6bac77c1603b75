"""How time and memory grow with the size of a batch, and with the corpus that a batch is added to.

`python -m benchmarks.growth [WORLDS [BATCHES]]` runs it alone, at these sizes and ten times them. A measured batch is
a whole Dagster run in a new process, from configs to the index and the report. A mock server writes the worlds, which
are of the smallest size, and the rubric's and the index's model calls are set aside. Times are CPU seconds of the run
and of Milvus Lite.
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

from benchmarks._batches import STAGES, at_home, cpu_seconds, milvus, model_calls_aside, wait_until_quiet, write_batch
from sweepweave_assets.batch import BATCHES
from sweepweave_assets.configs import ConfigSpace
from tests.tools.form_server import FormServer

SMALLEST = {"encounters": (5, 5), "characters": (2, 2), "properties": (2, 2), "spools": (2, 2)}
FILLER = 2
"""Worlds in each of the batches that fill out a corpus."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def _run(batch_id: str) -> float:
    from branchwork.launch import launch
    from sweepweave_assets.definitions import defs

    began = cpu_seconds()
    with model_calls_aside():
        made = launch(defs, "build_corpus", batch_id)
    if made["corpus"]["accepted"] < 0.9 * BATCHES.load(batch_id).size:
        raise RuntimeError(f"Too few worlds reached the last stages. {made['corpus']['why']}")
    return cpu_seconds() - began


def _cost(batch_id: str, size: int, server: psutil.Process) -> Cost:
    BATCHES.register(batch_id, size=size, **SMALLEST)
    served, peak = sum(server.cpu_times()[:2]), 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        run = pool.submit(_run, batch_id)
        while wait([run], timeout=0.05).not_done:
            peak = max(peak, worker.memory_info().rss)
    wait_until_quiet(server)
    return Cost(run.result() + sum(server.cpu_times()[:2]) - served, peak / 2**20)


def _grow(size: int, batches: int, added: int) -> tuple[Cost, Cost]:
    """The cost of a first batch of this size, and of a small one once the corpus has this many batches."""
    with tempfile.TemporaryDirectory() as scratch, at_home(Path(scratch)), milvus() as server:
        first = _cost("first", size, server)
        with model_calls_aside():
            for batch_id in (f"filler-{number}" for number in range(1, batches)):
                write_batch(batch_id, FILLER, ConfigSpace(**SMALLEST))
                for stage in STAGES.values():
                    stage(batch_id)
        wait_until_quiet(server)
        return first, _cost("added", added, server)


def _row(what: str, small: float, large: float, unit: str, target: str) -> dict[str, str]:
    measured = f"{large:,.1f} {unit}, {large / small:.2f}x"
    return {"what": what, "measured": measured, "against": f"{small:,.1f} {unit}", "target": target}


def measure(worlds: int = 1000, batches: int = 10) -> list[dict[str, str]]:
    added = max(1, worlds // 10)
    with FormServer() as mock, patch.dict(os.environ, BRANCHWORK_MODEL_URL=mock.url, BRANCHWORK_MODEL=""):
        mock.requests = deque(maxlen=0)  # It would otherwise keep every prompt.
        small, to_few = _grow(worlds, batches, added)
        large, to_many = _grow(10 * worlds, 10 * batches, added)
    batch = f"a batch of {10 * worlds:,} against one of {worlds:,}"
    many, few = 10 * worlds + (10 * batches - 1) * FILLER, worlds + (batches - 1) * FILLER
    corpus = f"adding {added} worlds to {10 * batches} batches ({many:,} worlds) against {batches} ({few:,})"
    return [
        _row(f"CPU time of {batch}", small.seconds, large.seconds, "s", "at most 10x"),
        _row(f"Peak memory of {batch}", small.megabytes, large.megabytes, "MiB", "under 2x"),
        _row(f"CPU time of {corpus}", to_few.seconds, to_many.seconds, "s", "1x"),
        _row(f"Peak memory of {corpus}", to_few.megabytes, to_many.megabytes, "MiB", "under 2x"),
    ]


if __name__ == "__main__":
    for line in measure(*map(int, sys.argv[1:])):
        print(json.dumps(line))
