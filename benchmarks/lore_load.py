"""Ten writers on one story through a real `branchwork serve`, with and without an embedded model generating.

Each writer saves a line, searches, pauses for up to a second and starts again. The clients share the server's cores.
"""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""It keeps the processor as busy as a larger one, and starts sooner."""
SIZES = (1000, 10_000)
WRITERS, ROUNDS, GENERATIONS = 10, 10, 2

_WHO = "Odile Fenwick Mara Tobias Ysolde Corin Petra Anselm Juno Hale".split()  # noqa: SIM905
_DID = "hid mended sold buried counted stole painted weighed dropped found burned wrapped".split()  # noqa: SIM905
_HOW = "cracked salted borrowed gilded sodden rusty forged tarred woollen copper".split()  # noqa: SIM905
_WHAT = "compass ledger lantern oar rope bell chart flask anchor coat kettle sail".split()  # noqa: SIM905
_WHERE = "chapel quay cellar orchard lighthouse market ferry marsh mill tavern".split()  # noqa: SIM905


def made_up_sentence(chance: random.Random) -> str:
    who, did, how, what, where = map(chance.choice, (_WHO, _DID, _HOW, _WHAT, _WHERE))
    return f"{who} {did} the {how} {what} near the {where}."


@dataclass
class _Record:
    saves: list[float] = field(default_factory=list)
    searches: list[float] = field(default_factory=list)
    acknowledged: dict[int, str] = field(default_factory=dict)
    errors: int = 0

    async def post(self, client: httpx.AsyncClient, times: list[float], route: str, **body: str) -> dict | None:
        began = time.perf_counter()
        response = await client.post(route, json=body)
        times.append(time.perf_counter() - began)
        self.errors += response.is_error
        return None if response.is_error else response.json()


async def _write(client: httpx.AsyncClient, record: _Record, writer: str) -> None:
    chance = random.Random(writer)
    for _ in range(ROUNDS):
        await asyncio.sleep(chance.random())
        text = made_up_sentence(chance)
        if line := await record.post(client, record.saves, "story/edit", final_text=text, user_id=writer):
            record.acknowledged[line["id"]] = text
        query = f"Who {chance.choice(_DID)} the {chance.choice(_WHAT)}?"
        found = await record.post(client, record.searches, "context/retrieve", query=query)
        record.errors += found is not None and found["count"] != 5


async def _generate(client: httpx.AsyncClient, record: _Record, started: asyncio.Event) -> None:
    """Keep the model at work until cancelled."""
    while True:
        body = {"user_prompt": made_up_sentence(random.Random())}
        async with client.stream("POST", "story/suggest/stream", json=body) as response:
            record.errors += response.is_error
            async for event in response.aiter_lines():
                record.errors += "error" in json.loads(event)
                if "text" in json.loads(event):
                    started.set()


async def _session(client: httpx.AsyncClient, name: str, generations: int) -> _Record:
    record, started = _Record(), asyncio.Event()
    generating = [asyncio.create_task(_generate(client, record, started)) for _ in range(generations)]
    if generating:
        await asyncio.wait_for(started.wait(), 600)
    await asyncio.gather(*(_write(client, record, f"{name} {writer}") for writer in range(WRITERS)))
    record.errors += sum(not task.cancel() for task in generating)
    return record


async def _grow(client: httpx.AsyncClient, size: int) -> None:
    """Import lines until the story has `size`, and wait for the index."""
    chance = random.Random(size)
    missing = size - (await client.get("story/status")).json()["lines"]
    manuscript = "\n\n".join(made_up_sentence(chance) for _ in range(missing))
    (await client.post("story/import", content=manuscript)).raise_for_status()
    while (await client.get("story/status")).json()["unindexed"]:
        await asyncio.sleep(1)


def _p95(seconds: list[float]) -> str:
    return f"{np.percentile(seconds, 95) * 1000:.0f} ms"


async def _measure(address: str) -> list[dict]:
    rows, records = [], []
    async with httpx.AsyncClient(base_url=f"{address}/api/", timeout=600, trust_env=False) as client:
        for size in SIZES:
            await _grow(client, size)
            for generations in (0, GENERATIONS):
                records.append(record := await _session(client, f"{size} {generations}", generations))
                what = f"Lore, {WRITERS} writers on {size:,} lines, {generations} suggestions running: p95"
                measured = (
                    f"save {_p95(record.saves)} (slowest {max(record.saves) * 1000:.0f} ms), "
                    f"search {_p95(record.searches)}"
                )
                rows.append({"what": what, "measured": measured, "against": "-", "target": "-"})
        story = (await client.get("story/lines")).json()
    stored = {line["id"]: line["text"] for line in story}
    lost = sum(stored.get(line_id) != text for record in records for line_id, text in record.acknowledged.items())
    doubled = len(story) - len({line["line_number"] for line in story})
    what = f"Lore, {sum(len(record.saves) for record in records)} saves and as many searches"
    measured = f"{sum(record.errors for record in records)} errors, {lost} lines lost, {doubled} doubly numbered"
    return [*rows, {"what": what, "measured": measured, "against": "-", "target": "0, 0, 0"}]


@contextmanager
def _server() -> Iterator[str]:
    command = [sys.executable, "-m", "branchwork", "serve", "--port", "0", "--no-schedules"]
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"BRANCHWORK_HOME": home, "DAGSTER_HOME": home, "BRANCHWORK_MILVUS_URI": ""}
        environment |= {"BRANCHWORK_MODEL": MODEL, "BRANCHWORK_MODEL_URL": ""}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                yield re.findall(r"http://\S+", server.stdout.readline())[0]
            finally:
                server.terminate()


def measure() -> list[dict]:
    with _server() as address:
        return asyncio.run(_measure(address))
