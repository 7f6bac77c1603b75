"""The people and places that the lore lists in LitBank's openings, and what five more lines cost in a long story.

The rules were tuned on the odd-numbered books of the file. The even-numbered ones were not looked at.
"""

import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from branchwork_resources.models.client import Models
from branchwork_resources.settings import Settings
from branchwork_resources.storage.vectors import Vectors
from lore_assets.entry import LoreEntry
from lore_assets.extraction import list_names, settle_doubts
from lore_assets.mentions import Key, name_key, name_keys
from lore_assets.settings import LoreSettings
from lore_assets.store import entries, revising, stories
from lore_assets.store.database import Database

BOOKS = Path(__file__).parents[2] / "shared" / "texts" / "litbank.jsonl"
KINDS = {"PER": "character", "GPE": "location", "FAC": "location", "LOC": "location"}
LONG_STORY_WORDS = (20_000, 1_000_000)


def _row(what: str, measured: str, target: str = "-") -> dict:
    return {"what": f"Lore, {what}", "measured": measured, "against": "-", "target": target}


def _spellings(entity: dict) -> set[Key]:
    """An annotated span may begin with describing words, as `dear Mr. Ruskin` does."""
    spans = [alias.split() for alias in entity["aliases"]]
    bare = [" ".join(span[next((at for at, word in enumerate(span) if word[0].isupper()), 0) :]) for span in spans]
    return name_keys([*entity["aliases"], *bare])


def tally(book: dict, lore: list[LoreEntry]) -> Counter[str]:
    """An entry stands for an annotated person or place if they have a whole name in common."""
    counts: Counter[str] = Counter()
    annotated = [(KINDS.get(entity["type"]), _spellings(entity), entity) for entity in book["entities"]]
    for kind, spellings, entity in annotated:
        if kind and entity["named_mentions"] >= 2:
            entries = [entry for entry in lore if spellings & name_keys(entry.names)]
            counts.update(named=1, found=any(e.entity_type == kind for e in entries), twice=len(entries) > 1)
    for entry in (entry for entry in lore if name_key(entry.entity_name) and not entry.entity_name.islower()):
        right = any(
            kind == entry.entity_type and spellings & name_keys(entry.names) for kind, spellings, _ in annotated
        )
        counts.update(capitalised=1, annotated=right)
    return counts


@contextmanager
def temporary_home() -> Iterator[tuple[Settings, Database]]:
    """Yield the settings and the database of an empty home that has a Milvus Lite of its own."""
    with tempfile.TemporaryDirectory() as home, Database(settings := Settings(home=home, milvus_uri=None)) as database:
        try:
            yield settings, database
        finally:
            Vectors(settings).stop_server()


def add_story(database: Database, title: str, texts: list[str]) -> str:
    """Store a story, list its names, and return its ID."""
    with database.write() as db:
        story_id = stories.create(db, title).id
        revising.insert(db, story_id, texts)
    list_names(database, LoreSettings(), story_id)
    return story_id


def _counts(database: Database, books: list[dict], story_ids: list[str]) -> Counter[str]:
    with database.read() as db:
        return sum(
            (tally(book, entries.listed(db, one)) for book, one in zip(books, story_ids, strict=True)), Counter()
        )


def _accuracy(which: str, counts: Counter[str]) -> list[dict]:
    def share(part: str, whole: str) -> str:
        return f"{counts[part]} of {counts[whole]} ({counts[part] / counts[whole]:.0%})"

    return [
        _row(f"{which}: named twice or more, and found under the right kind", share("found", "named"), "90%"),
        _row(f"{which}: named twice or more, with two entries", share("twice", "named"), "at most 5%"),
        _row(f"{which}: capitalised entries annotated as that kind", share("annotated", "capitalised"), "80%"),
    ]


def _five_more_lines(database: Database, texts: list[str], words: int) -> dict:
    """The story repeats the openings, so that the name model's memory makes it quick to set up."""
    story = texts * -(-words // sum(len(text.split()) for text in texts))
    story_id = add_story(database, "Long", story)
    seconds = []
    for turn in range(5):
        fresh = [f"On day {words + turn}, {text}" for text in random.Random(turn).sample(texts, 4)]
        with database.write() as db:
            revising.insert(
                db, story_id, [*fresh, f"“Wait,” said Petra {['Abel', 'Brand', 'Cole', 'Dunn', 'Eames'][turn]}."]
            )
        began = time.process_time()
        list_names(database, LoreSettings(), story_id)
        seconds.append(time.process_time() - began)
    total = sum(len(text.split()) for text in story)
    return _row(f"five more lines after {total:,} words: median of 5", f"{sorted(seconds)[2]:.2f} CPU s")


def measure() -> list[dict]:
    if not BOOKS.exists():
        return [_row("names", "not run: the file is not beside the checkout")]
    books = [json.loads(row) for row in BOOKS.read_text(encoding="utf-8").splitlines()]
    with temporary_home() as (settings, database), Models(settings).judge() as judge:
        story_ids = [add_story(database, book["id"], book["text"].split("\n")) for book in books[1::2]]
        rows = _accuracy("5 openings not tuned on, before the judge", _counts(database, books[1::2], story_ids))
        asked = sum(settle_doubts(database, LoreSettings(), lambda: judge, story_id) for story_id in story_ids)
        rows += _accuracy(f"the same after {asked} questions to the judge", _counts(database, books[1::2], story_ids))
        texts = [text for book in books for text in book["text"].split("\n")]
        return [*rows, *(_five_more_lines(database, texts, words) for words in LONG_STORY_WORDS)]
