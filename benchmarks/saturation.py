"""How busy one shard keeps a mock server that is as fast as an H100, while it writes a batch and then scores it.

`python -m benchmarks.saturation [WORLDS]` runs it alone. The mock has a process of its own. It decodes 6,400 tokens a
second over 256 slots, and reads one prompt at a time. The first and last fifth of each stage, in which the slots fill
and drain, are left out.
"""

import asyncio
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections import deque
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks._batches import at_home
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.generation.stages import write_configs, write_prompts
from sweepweave_assets.generation.writing import generate_batch
from sweepweave_assets.scoring.stage import score_batch
from tests.tools.clients import models, tables, vectors
from tests.tools.form_server import FormServer, answer, completion
from tests.tools.judges import lenient

SLOTS, DECODED_A_SECOND, PREFILLED_A_SECOND = 256, 6400, 25_000
CHARACTERS_A_TOKEN = 4
NEW_PROMPT_TOKENS = {"writer": 190, "judge": 76}
"""The tokens of a request that are not in the prefix cache, as means for the default model's worlds."""

Spans = list[tuple[float, float]]


def _serve(pipe: Connection) -> None:
    """Serve, and answer each message with the spans of time in which slots decoded and prompts were read."""
    slots, spans, free_at = asyncio.Semaphore(SLOTS), {"decoding": [], "reading": []}, 0.0

    async def as_an_h100(body: dict[str, Any]) -> Any:
        nonlocal free_at
        reply = None if body.get("logprobs") else answer(body)
        async with slots:
            entered = time.time()
            began = max(free_at, entered)
            free_at = read = began + NEW_PROMPT_TOKENS["writer" if reply else "judge"] / PREFILLED_A_SECOND
            ended = read + len(reply or "1") / CHARACTERS_A_TOKEN * SLOTS / DECODED_A_SECOND
            spans["reading"].append((began, read))
            spans["decoding"].append((entered, ended))
            await asyncio.sleep(ended - time.time())
        return completion(reply) if reply else None

    with FormServer(fault=as_an_h100, judge=lenient) as server:
        server.requests = server.questions = deque(maxlen=0)
        pipe.send(server.url)
        while pipe.recv():
            pipe.send(spans)


def _share(spans: Spans, began: float, ended: float) -> float:
    """Return the mean number of spans that are open during the middle of a stage."""
    start, stop = began + (ended - began) / 5, ended - (ended - began) / 5
    return sum(max(0, min(end, stop) - max(begin, start)) for begin, end in spans) / (stop - start)


def measure(worlds: int = 1000) -> list[dict[str, str]]:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=_serve, args=[theirs], daemon=True).start()
    os.environ.update(BRANCHWORK_MODEL_URL=ours.recv(), BRANCHWORK_MODEL="")
    batch, rows = Batch(size=worlds, encounters=10), []
    with tempfile.TemporaryDirectory() as scratch, at_home(Path(scratch)):
        WorldBatches(tables).save("busy", batch)
        write_configs(tables, "busy", batch, "benchmark")
        write_prompts(tables, models, vectors, "busy", batch, "benchmark")
        for stage, work, kind, capacity in (
            ("Writing: slots in use", lambda: generate_batch(tables, models, "busy", "run", {}), "decoding", SLOTS),
            ("Scoring: time spent reading prompts", lambda: score_batch(tables, models, "busy", "run"), "reading", 1),
        ):
            began, used = time.time(), sum(os.times()[:4])
            work()
            ended, used = time.time(), sum(os.times()[:4]) - used
            ours.send(True)
            busy = _share(ours.recv()[kind], began, ended) / capacity
            measured = (
                f"{busy:.0%}, at {1000 * used / worlds:.0f} ms of CPU a world and {used / (ended - began):.2f} cores"
            )
            rows.append({"what": stage, "target": "95%", "measured": measured})
    ours.send(False)
    return rows


if __name__ == "__main__":
    for line in measure(*map(int, sys.argv[1:])):
        print(json.dumps(line))
