"""How long each feature takes through the command line, Python, HTTP and the pages, on a small and a large home.

`python -m benchmarks.interfaces [WORLDS ...]` runs it alone. A home has one batch of that many worlds of ten
encounters, and as many resolved questions and lines of a story. A mock that answers at once is the writer and the
judge, so the times are Branchwork's own. Each is by the clock, and the better of two tries.
"""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
from playwright.sync_api import Page, sync_playwright

import branchwork
from benchmarks._batches import at_home, milvus, run_batch, wait_until_quiet
from benchmarks.lore_load import made_up_sentence
from benchmarks.lore_page import QUIET
from sweepweave_assets.batch import WorldBatches
from tests.tools.clients import tables
from tests.tools.form_server import FormServer, say_no

Timed = Iterator[tuple[str, Callable[[], object]]]

BRANCHWORK = (sys.executable, "-m", "branchwork")
COMMANDS = """\
--help
status
plan campaign.yaml
batch list
batch history timed
run timed --estimate
lineage {world}
review {world}
compare timed again
play world.json --choices 0 --json
rehearse world.json
repair world.json -o {new}.json
view world.json -o {new}.html
view timed -o {new}.html
export timed --to {new}
export timed --to {new} --format ink
export timed --to {new} --format html
export timed --to {new}.parquet
export timed --to {new} --format dataset --split 90/5/5
export timed --to {new} --format sft
search --property {property} --change 0.2
forecast check record.csv
forecast resolve outcomes.csv
search 'an ally turns on her'
forecast ask open.csv --record record.csv
score world.json
write 'A lighthouse keeper hides a stowaway'
preview timed"""

REQUESTS = """\
GET /review/api/worlds
GET /review/api/worlds?search=no+such+words&prose=true
GET /review/api/worlds/{world}
POST /review/api/worlds/{world}/decision {{"decision": "accept"}}
GET /api/story/lines
POST /api/story/edit {{"final_text": "The tide turned."}}
POST /api/context/retrieve {{"query": "Who hid the compass?"}}
GET /api/story/export
GET /forecast/api/adapters"""

PAGES = {"/review/": "#shelf > *", "/": ".line", "/forecast/questions": "h1", "/forecast/": "form"}
"""Each page's address, and something that it shows once it is ready to use."""


def _fill_home(size: int) -> dict[str, str]:
    """Run the batch and write the files that the commands read. Returns the values that their arguments need."""
    run_batch(WorldBatches(tables).register("timed", size=size, encounters=10))
    run_batch(WorldBatches(tables).register("again", configs_from="timed", size=10))
    best = branchwork.worlds("timed").row(0, named=True)
    Path("world.json").write_text(best["world"], encoding="utf-8")
    Path("campaign.yaml").write_text("target: 100000\n")
    chance, first = random.Random(0), date(2020, 1, 1)
    questions = [f"Will it be true that {made_up_sentence(chance)[:-1]}?" for _ in range(size + 10)]
    resolved = (
        f"{question},{first + timedelta(n)},{chance.choice(['Yes', 'No'])},{first + timedelta(n + 9)}"
        for n, question in enumerate(questions[10:])
    )
    Path("record.csv").write_text("\n".join(["question,asked,outcome,resolved", *resolved]))
    still_open = (f"q{n},{question},2025-01-01" for n, question in enumerate(questions[:10]))
    Path("open.csv").write_text("\n".join(["id,question,asked", *still_open]))
    Path("outcomes.csv").write_text("\n".join(["id,outcome", *(f"q{n},Yes" for n in range(5))]))
    _command("forecast ask open.csv --record record.csv", {})
    return {"world": best["world_id"], "property": best["properties"][0]}


def _command(line: str, values: dict[str, str]) -> None:
    arguments = shlex.split(line.format(**values, new=time.monotonic_ns()))
    # Forecasts are timed as they are made by default, with no language model.
    environment = os.environ | ({"BRANCHWORK_MODEL_URL": ""} if arguments[0] == "forecast" else {})
    ran = subprocess.run([*BRANCHWORK, *arguments], env=environment, capture_output=True, text=True)
    if ran.returncode:
        raise RuntimeError(f"`{line}` failed:\n{ran.stderr[-2000:]}")


def _commands(values: dict[str, str]) -> Timed:
    for line in COMMANDS.splitlines():
        yield f"`branchwork {line}`", partial(_command, line, values)


def _functions() -> Timed:
    yield "`branchwork.worlds`", partial(branchwork.worlds, "timed")
    yield "`branchwork.write`", partial(branchwork.write, "A lighthouse keeper hides a stowaway")
    for function in (branchwork.play, branchwork.repair, branchwork.score):
        yield f"`branchwork.{function.__name__}`", partial(function, "world.json")


@contextmanager
def _served(lines: int) -> Iterator[httpx.Client]:
    """Start `branchwork serve`, give its story so many lines, and yield a client once they are indexed."""
    command, chance = [*BRANCHWORK, "serve", "--port", "0", "--no-schedules"], random.Random(0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.findall(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                manuscript = "\n\n".join(made_up_sentence(chance) for _ in range(lines))
                client.post("/api/story/import", content=manuscript).raise_for_status()
                while client.get("/api/story/status").json()["unindexed"]:
                    time.sleep(1)
                yield client
        finally:
            server.terminate()


def _request(client: httpx.Client, method: str, route: str, body: str | None = None) -> None:
    client.request(method, route, json=body and json.loads(body)).raise_for_status()


def _open(page: Page, url: str, ready: str) -> None:
    page.goto(url)
    page.wait_for_selector(ready)


def _web(size: int, values: dict[str, str]) -> Timed:
    with (
        _served(size) as client,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
    ):
        for line in REQUESTS.splitlines():
            name = " ".join(line.split()[:2])
            yield f"`{name}`", partial(_request, client, *line.format(**values).split(maxsplit=2))
        page = browser.new_page()
        for route, ready in PAGES.items():
            yield f"The page at `{route}`", partial(_open, page, str(client.base_url.join(route)), ready)


def _seconds(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def _timings(size: int) -> dict[str, float]:
    timings = {}
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), at_home(Path(scratch, "home")), milvus() as store:
        values = _fill_home(size)
        wait_until_quiet(store)
        for group in (_commands(values), _functions(), _web(size, values)):
            for name, action in group:
                timings[name] = min(_seconds(action), _seconds(action))
                print(f"{size:,} worlds, {name}: {timings[name]:.2f} s", file=sys.stderr)
    return timings


def measure(sizes: tuple[int, ...] = (10, 1000)) -> list[dict]:
    with FormServer() as mock, patch.dict(os.environ, BRANCHWORK_MODEL_URL=mock.url, BRANCHWORK_MODEL=""):
        mock.judge = lambda text: say_no(text) | {"Moment": 0.01, "Unknown": 0.01}  # These answer Lore's checks.
        timings = {size: _timings(size) for size in sizes}
    return [
        {"what": name, "measured": "; ".join(f"{each[name]:.2f} s at {size:,}" for size, each in timings.items())}
        for name in timings[sizes[0]]
    ]


if __name__ == "__main__":
    for row in measure(tuple(map(int, sys.argv[1:])) or (10, 1000)):
        print(json.dumps(row))
