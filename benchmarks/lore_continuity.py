"""How many planted contradictions the continuity check finds, and how often it flags a book's untouched lines."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import yaml

from benchmarks.lore_names import BOOKS, list_entries
from lore_assets.continuity import check_lines, check_text
from lore_assets.manuscript import read_manuscript
from lore_assets.store import contradictions, lines
from lore_assets.store.contradictions import Contradiction
from lore_assets.store.database import Database

NOVEL = BOOKS.with_name("alice_in_wonderland.txt")
PLANTED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
NOVEL_LINES = slice(500, 650)
"""Paragraphs that were not looked at in tuning. They are checked against all that comes before them."""


def _row(what: str, measured: str, target: str = "-") -> dict:
    return {"what": f"Lore's continuity check, {what}", "measured": measured, "against": "-", "target": target}


def load(database: Database, texts: list[str]) -> str:
    return list_entries(database, "Book", texts)[0].story_id


def planted(database: Database, story_id: str, cases: list) -> Iterator[tuple[str, bool]]:
    """Each new line is checked by itself, and counts only if it is flagged against the line that has its fact."""
    for fact, text in cases:
        with database.write() as db:
            added = lines.append(db, story_id, [fact, "* * *"] if isinstance(fact, str) else ["* * *"])
        number = added[0].line_number if isinstance(fact, str) else fact
        yield text, any(found.fact_line_number == number for found in check_text(database, story_id, text))
        with database.write() as db:
            for line in added:
                lines.delete(db, line.id)


def alarms(database: Database, story_id: str, among: slice = slice(None)) -> tuple[int, list[Contradiction]]:
    with database.read() as db:
        line_ids = {line.id for line in lines.of_story(db, story_id)[among]}
    check_lines(database, story_id, line_ids)
    with database.read() as db:
        return len(line_ids), list({found.line_id: found for found in contradictions.of_story(db, story_id)}.values())


def _openings(database: Database, which: str, books: dict[str, list[str]]) -> list[dict]:
    results, untouched, flagged = [], 0, 0
    for book, cases in PLANTED[which].items():
        story_id = load(database, books[book])
        checked, found = alarms(database, story_id)
        untouched, flagged = untouched + checked, flagged + len(found)
        results += [hit for _, hit in planted(database, story_id, cases)]
    return [
        _row(f"openings {which}: planted contradictions found", f"{sum(results)} of {len(results)}", "70%"),
        _row(f"openings {which}: untouched sentences flagged", f"{flagged} of {untouched}", "1 in 50"),
    ]


def measure() -> list[dict]:
    if not BOOKS.exists():
        return [_row("all", "not run: the books are not beside the checkout")]
    rows = map(json.loads, BOOKS.read_text(encoding="utf-8").splitlines())
    books = {book["id"]: book["text"].split("\n") for book in rows}
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, BRANCHWORK_HOME=home), Database() as database:
        measured = [row for which in PLANTED for row in _openings(database, which, books)]
        story_id = load(database, read_manuscript(NOVEL.read_bytes()).lines)
        began = time.process_time()
        checked, found = alarms(database, story_id, NOVEL_LINES)
        pace = f"{(time.process_time() - began) / checked:.2f} CPU s a paragraph"
    return [*measured, _row("Alice: untouched paragraphs flagged", f"{len(found)} of {checked}; {pace}", "1 in 50")]
