"""The index of transitions at 20,000 and 200,000 vectors, beside brute force.

`python -m benchmarks.index [VECTORS]` runs it alone, at VECTORS and ten times that.
Worlds are planned, compiled and rehearsed as in a real batch, with the model's decisions drawn at random. Their
transitions are then dealt out again under other property names until there are enough.
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks._batches import at_home, cpu_seconds, milvus, model_calls_aside, wait_until_quiet, write_batch
from branchwork_resources.storage.tables import Row
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.configs.catalog import AXES
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.search import phase
from sweepweave_assets.search.search import Query, search
from sweepweave_assets.search.stage import index_batch
from sweepweave_assets.search.transition_index import dynamics_index
from sweepweave_assets.search.transitions import TRANSITIONS, extract_batch
from tests.tools.clients import tables, vectors

WORLDS, QUERIES, K = 80, 50, 10
TIE = 1e-6


@dataclass
class Built:
    home: Path
    server: psutil.Process
    rows: list[tuple[str, float, float]]
    ids: dict[str, int]
    vectors: np.ndarray
    cpu_seconds: float
    server_bytes: int


def sample_transitions(server: psutil.Process) -> tuple[list[Row], list[float]]:
    """Return some worlds' transitions, and the CPU milliseconds for each world of making them and of indexing them."""
    write_batch("sample", WORLDS)
    tables[CORPUS].replace("sample", (row | {"accepted": True} for row in tables[GENERATIONS].rows("sample")))
    times = [cpu_seconds(server)]
    extract_batch(tables, "sample", "benchmark")
    times.append(cpu_seconds(server))
    with model_calls_aside():
        index_batch(tables, vectors, "sample")
    wait_until_quiet(server)
    times.append(cpu_seconds(server))
    return [row for row in tables[TRANSITIONS].rows("sample") if row["reach_count"]], 1000 * np.diff(times) / WORLDS


def dealt(sample: list[Row]) -> Iterator[Row]:
    chance, world, renamed = random.Random(1), None, {}
    for number, row in enumerate(cycle(sample)):
        if row["world_id"] != world:
            world, pairs = row["world_id"], zip(AXES, chance.sample(AXES, len(AXES)), strict=True)
            renamed = {prefix + old: prefix + new for old, new in pairs for prefix in ("", "p")}
        name = row["operator"]["property"]
        operator = row["operator"] | {"property": renamed.get(name, name)}
        # Each is a world of its own, so that none shares a vector.
        yield row | {"transition_id": str(number), "world_id": str(number), "operator": operator}


def build(home: Path, server: psutil.Process, sample: list[Row], batch: int, count: int) -> Built:
    rows = list(islice(dealt(sample), batch * count))
    batches = [f"b{number}" for number in range(count)]
    for number, batch_id in enumerate(batches):
        own = rows[number * batch : (number + 1) * batch]
        tables[TRANSITIONS].replace(batch_id, own)
        tables[CORPUS].replace(batch_id, ({"world_id": row["world_id"], "accepted": True} for row in own))
    index = dynamics_index(tables, vectors)
    index.collection.prepare()
    began, empty = cpu_seconds(server), server.memory_info().rss
    peak = empty
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(lambda: ([index.sync(batch_id) for batch_id in batches], wait_until_quiet(server)))
        while not work.done():
            peak = max(peak, server.memory_info().rss)
            time.sleep(0.05)
        work.result()
    seconds = cpu_seconds(server) - began
    numbers = [(row["operator"]["property"], row["state_before"], row["operator"]["delta"]) for row in rows]
    ids = {row["transition_id"]: number for number, row in enumerate(rows)}
    return Built(home, server, numbers, ids, index.embed(numbers), seconds, peak - empty)


def nearest(built: Built, query: np.ndarray) -> list[int]:
    with at_home(built.home):
        return [
            built.ids[hit.fields["transition_ids"]]
            for hit in dynamics_index(tables, vectors).collection.search(query, K)
        ]


def brute_force(built: Built, query: np.ndarray) -> np.ndarray:
    return np.argpartition(built.vectors @ -query, K)[:K]


def whole_search(built: Built, effect: tuple[str, float, float]) -> list[Row]:
    with at_home(built.home):
        return search(tables, vectors, Query(property=effect[0], state=effect[1], change=effect[2]))


def mean_ms(builds: list[Built], ask: Callable[[Built, Any], Any], queries: list[Any]) -> list[float]:
    """CPU time of the client and the server, which other work on the machine disturbs far less than the clock."""
    means = []
    for built in builds:
        began = cpu_seconds(built.server)
        for query in queries:
            ask(built, query)
        means.append(1000 * (cpu_seconds(built.server) - began) / len(queries))
    return means


def quality(built: Built, effects: list[tuple[str, float, float]]) -> tuple[float, float, float]:
    """Recall, agreement with the raw numbers, and the share that has the query's motion. A tie counts as a match."""
    motions = np.unique([phase.motion(name, change) for name, _, change in built.rows], return_inverse=True)
    raw = np.array([row[1:] for row in built.rows])
    scores = []
    for name, state, change in effects:
        query = phase.encode(name, state, change)
        found = nearest(built, query)
        shortlist = np.argpartition(built.vectors @ -query, 50 * K)[: 50 * K]
        exact = np.sort(np.linalg.norm(built.vectors[shortlist] - query, axis=1))[K - 1]
        same = motions[1] == motions[0].tolist().index(phase.motion(name, change))
        apart = np.where(same, np.hypot(*(raw - (state, change)).T), np.inf)
        recalled = np.linalg.norm(built.vectors[found] - query, axis=1) <= exact + TIE
        agreed = same[found] & (apart[found] <= np.partition(apart, K - 1)[K - 1] + TIE)
        scores.append([recalled.sum() / K, agreed.sum() / K, same[found].sum() / K])
    return tuple(np.mean(scores, axis=0))


def measure(vectors: int = 20_000) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        with at_home(Path(scratch, "sample")), milvus() as server:
            sample, (extracting, indexing) = sample_transitions(server)
        builds = []
        for count in (1, 10):
            with at_home(home := Path(scratch, str(count))):
                builds.append(build(home, servers.enter_context(milvus()), sample, vectors, count))
        # Queries lie off the stored points and leave out spools, whose many equal vectors would flatter recall.
        chance = random.Random(2)
        stored = chance.sample([row for row in builds[0].rows if not row[0].startswith("spool")], QUERIES)
        moved = [(name, s + chance.uniform(-0.1, 0.1), d * chance.uniform(0.8, 1.2)) for name, s, d in stored]
        effects = [(name, min(max(s, -phase.BOUND), phase.BOUND), d) for name, s, d in moved]
        queries = [phase.encode(*effect) for effect in effects]
        recall, agreement, same = zip(*(quality(built, effects) for built in builds), strict=True)
        indexed, brute = mean_ms(builds, nearest, queries), mean_ms(builds, brute_force, queries)
        whole = mean_ms(builds, whole_search, effects[:30])
    seconds, memory = [built.cpu_seconds for built in builds], [built.server_bytes / 2**20 for built in builds]
    results = [
        ("Recall@10 by dynamics", both(recall, ".3f"), "exact search", "0.95"),
        ("Query to Milvus Lite, CPU", grown(indexed, "ms"), f"NumPy brute force: {grown(brute, 'ms')}", "2x"),
        ("Whole search with its Delta rows, CPU", grown(whole, "ms"), "-", "-"),
        ("Indexing, CPU of client and server", grown(seconds, "s"), "10x the data", "10x"),
        ("Indexing, growth of the server's memory at its peak", grown(memory, "MiB"), "10x the data", "10x"),
        ("Phase neighbours among the 10 nearest in state and change", both(agreement, ".3f"), "the raw numbers", "-"),
        ("Phase neighbours that move the same property the same way", both(same, ".3f"), "-", "1"),
    ]
    sized = [(f"{what} ({vectors:,} and {10 * vectors:,} vectors)", *rest) for what, *rest in results]
    sized.append(("Transitions of a world, CPU", f"{extracting:.0f} ms", "-", "-"))
    sized.append(("Indexing a world, model calls aside, CPU of client and server", f"{indexing:.0f} ms", "-", "-"))
    return [dict(zip(("what", "measured", "against", "target"), row, strict=True)) for row in sized]


def both(figures: Any, form: str) -> str:
    return " and ".join(format(figure, form) for figure in figures)


def grown(figures: list[float], unit: str) -> str:
    return f"{both(figures, '.1f')} {unit} ({figures[1] / figures[0]:.1f}x)"


if __name__ == "__main__":
    for line in measure(*map(int, sys.argv[1:])):
        print(json.dumps(line))
