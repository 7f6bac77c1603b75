"""How long revising takes in a novel of 150,000 words, through the API and in a real browser."""

import random
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import Page, expect, sync_playwright

from benchmarks.lore_names import temporary_home
from branchwork.server.server import address, listen
from branchwork_resources.models.client import Models
from branchwork_resources.storage.vectors import Vectors
from lore_assets.store import curating, revising
from lore_assets.store.database import Database
from lore_assets.store.schema import passages
from lore_assets.store.stories import DEFAULT
from lore_assets.web import create_app

LINES, WORDS_A_LINE, CHAPTER_LINES, CHARACTERS = 3750, 40, 100, 200
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WORDS = "the tide came in over grey stones and a boat lay on its side while gulls stood along an old wall".split()  # noqa: SIM905


def _write_novel(database: Database) -> None:
    """Store made-up prose with 200 characters, of whom Mara is in every third line."""
    draw = random.Random(0)
    names = [f"Sail{first}{second}" for first in "abcdefghijklmnopqrst" for second in "abcdefghij"][:CHARACTERS]

    def line(number: int) -> str:
        if number % CHAPTER_LINES == 0:
            return f"## Chapter {number // CHAPTER_LINES + 1}"
        words = draw.choices(WORDS, k=WORDS_A_LINE - 1)
        return f"{draw.choice(names) if number % 3 else 'Mara'} {' '.join(words[:20])}. Then {' '.join(words[20:])}."

    with database.write() as db:
        revising.insert(db, DEFAULT, [line(number) for number in range(LINES)])
        curating.import_entries(
            db, DEFAULT, [{"entity_name": name, "entity_type": "character"} for name in ["Mara", *names]]
        )
        db.execute(passages.update().values(indexed=True))


@contextmanager
def _served(vectors: Vectors) -> Iterator[str]:
    """Serve the app without its background threads, so that only the requests are timed."""
    models, listener = Models(vectors.settings), listen("127.0.0.1", 0)
    config = uvicorn.Config(
        create_app(vectors, models.open, models.judge), log_level="error", lifespan="off", ws="none"
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield address(listener)
    finally:
        server.should_exit = True
        thread.join()


def _actions(page: Page, url: str) -> dict[str, Callable[[], object]]:
    def change(label: str, *keys: str) -> None:
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_selector(f'[data-reverse="undo"][title^="Undo: {label}"]')

    def go_to_chapter() -> None:
        page.select_option("#go-to", label="Chapter 2")
        page.wait_for_selector(".line.selected")

    def rename() -> None:
        entry_id = page.request.get(f"{url}/api/lore/all").json()["characters"][0]["id"]
        renamed = page.request.post(f"{url}/api/lore/entries/{entry_id}/rename", data={"name": "Lena"}).json()
        assert len(renamed["lines"]) > LINES // 4

    return {
        "opening the page": lambda: (page.goto(url), expect(page.locator(".line")).to_have_count(150, timeout=60_000)),
        "going to the second chapter": go_to_chapter,
        "moving that chapter": lambda: change("Move", "c", "Alt+ArrowDown"),
        "revising a line": lambda: change("Revise", "ArrowDown", "Enter", "x", "Control+Enter"),
        "inserting a line": lambda: (
            page.wait_for_selector(".line.selected"),
            change("Add", "i", "x", "Control+Enter"),
        ),
        "undoing that": lambda: change("Revise", "Control+z"),
        "renaming a character who is in a third of the lines": rename,
    }


def measure() -> list[dict]:
    rows = []
    with temporary_home() as (settings, database), sync_playwright() as playwright:
        _write_novel(database)
        with (
            _served(Vectors(settings)) as url,
            playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET) as browser,
        ):
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            for what, action in _actions(page, url).items():
                began, cpu = time.monotonic(), time.process_time()
                action()
                measured = (
                    f"{time.monotonic() - began:.2f} s, of which {time.process_time() - cpu:.2f} CPU s in the server"
                )
                rows.append(
                    {"what": f"Lore at 150,000 words, {what}", "measured": measured, "against": "-", "target": "-"}
                )
    return rows
