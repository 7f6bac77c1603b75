"""The people and places that the lore lists in LitBank's openings, and what five more lines cost in a long story.

The rules were tuned on the odd-numbered books of the file. The even-numbered ones were not looked at.
"""

import json
import os
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from lore_assets.entry import LoreEntry
from lore_assets.extraction import extract
from lore_assets.mentions import Key, name_key, name_keys
from lore_assets.store import lines, stories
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


def list_entries(database: Database, title: str, texts: list[str]) -> list[LoreEntry]:
    with database.write() as db:
        story_id = stories.create(db, title).id
        lines.append(db, story_id, texts)
    return extract(database, None, story_id).entries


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
    story_id = list_entries(database, "Long", story)[0].story_id
    seconds = []
    for turn in range(5):
        fresh = [f"On day {words + turn}, {text}" for text in random.Random(turn).sample(texts, 4)]
        with database.write() as db:
            lines.append(
                db, story_id, [*fresh, f"“Wait,” said Petra {['Abel', 'Brand', 'Cole', 'Dunn', 'Eames'][turn]}."]
            )
        began = time.process_time()
        extract(database, None, story_id)
        seconds.append(time.process_time() - began)
    total = sum(len(text.split()) for text in story)
    return _row(f"five more lines after {total:,} words: median of 5", f"{sorted(seconds)[2]:.2f} CPU s")


def measure() -> list[dict]:
    if not BOOKS.exists():
        return [_row("names", "not run: the file is not beside the checkout")]
    books = [json.loads(row) for row in BOOKS.read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, BRANCHWORK_HOME=home), Database() as database:
        began = time.process_time()
        counts = [tally(book, list_entries(database, book["id"], book["text"].split("\n"))) for book in books]
        seconds = time.process_time() - began
        texts = [text for book in books for text in book["text"].split("\n")]
        return [
            *_accuracy("5 openings not tuned on", sum(counts[1::2], Counter())),
            *_accuracy("5 openings tuned on", sum(counts[::2], Counter())),
            _row("listing the entries of 10 openings, the model's loading included", f"{seconds:.0f} CPU s", "120 s"),
            *(_five_more_lines(database, texts, words) for words in LONG_STORY_WORDS),
        ]
