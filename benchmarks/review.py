"""How quickly the review page's server answers for one batch of 100,000 worlds, and what many small batches cost.

Every world is the tests' ferry under another title, and the scores are drawn at random. Times are CPU seconds.
"""

import json
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from fastapi.testclient import TestClient

from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.export import export
from sweepweave_assets.review.listing import Listing
from sweepweave_assets.review.web import create_app
from sweepweave_assets.scoring.table import SCORES
from tests.ferry import ferry
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, store_batch

SIZE = 100_000
BATCHES = (10, 78)


def _rows() -> Iterator[Row]:
    chance, text = random.Random(0), json.dumps(ferry() | {"storyworld_title": "@"}, separators=(",", ":"))
    for number in range(SIZE):
        title, quality = f"World {number}", chance.random()
        row = {"world_id": f"{chance.getrandbits(64):016x}", "title": title, "world": text.replace("@", title)}
        row |= {"status": "ok", "accepted": True, "quality": quality, "score": 5 + quality}
        yield row | {"signature": [0], "flaws": [], "problems": []}


def many_batches() -> dict:
    """Time `export --all` and the review page's first list over batches of three worlds."""
    figures = []
    for number in range(1, BATCHES[-1] + 1):
        store_batch(f"small-{number}", [judged(f"World {number}.{part}") for part in range(3)])
        if number in BATCHES:
            with tempfile.TemporaryDirectory() as folder:
                began = time.process_time()
                export(Tables(), None, Path(folder, "all.parquet"))
                exported = time.process_time()
                Listing(Tables()).batches()
                figures.append(f"export {exported - began:.2f} s, list {time.process_time() - exported:.2f} s")
    what, against = f"Export and review list of {BATCHES[1]} batches", f"{BATCHES[0]} batches: {figures[0]}"
    return {"what": what, "against": against, "target": "at most linear", "measured": figures[1]}


def measure() -> list[dict]:
    return [many_batches(), large_batch()]


def large_batch() -> dict:
    for table in (GENERATIONS, SCORES, CORPUS):
        tables[table].replace("large", ({name: row.get(name) for name in table.columns} for row in _rows()))
    client, world = TestClient(create_app(tables, lambda: None)), f"/api/worlds/{next(_rows())['world_id']}"
    requests = {
        "first list": lambda: client.get("/api/worlds"),
        "search": lambda: client.get("/api/worlds?search=world+77&order=worst"),
        "open": lambda: client.get(world),
        "reject": lambda: client.post(f"{world}/decision", json={"decision": "reject"}),
        "next list": lambda: client.get("/api/worlds?show=undecided&offset=50000"),
        "search of prose": lambda: client.get("/api/worlds?search=no+such+words&prose=true"),
    }
    figures = []
    for name, ask in requests.items():
        began = time.process_time()
        ask().raise_for_status()
        figures.append(f"{name} {time.process_time() - began:.2f} s")
    return {"what": f"Review page at {SIZE:,} worlds", "target": "under a second", "measured": ", ".join(figures)}


if __name__ == "__main__":
    print(json.dumps(measure()))
