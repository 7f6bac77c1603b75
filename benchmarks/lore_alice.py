"""What the lore finds in a whole novel with the default model, and how well its search answers questions."""

import sys
import time
from pathlib import Path

import yaml

from benchmarks.lore_names import temporary_home
from branchwork_resources.models.client import Models
from branchwork_resources.settings import Settings
from branchwork_resources.storage.vectors import Vectors
from lore_assets.entry import LoreEntry
from lore_assets.extraction import extract
from lore_assets.manuscript import read_manuscript
from lore_assets.mentions import name_key
from lore_assets.search.index import StoryIndex
from lore_assets.search.retrieval import retrieve
from lore_assets.settings import LoreSettings
from lore_assets.store import lines, revising
from lore_assets.store.database import Database
from lore_assets.store.stories import DEFAULT

NOVEL = Path(__file__).parents[2] / "shared" / "texts" / "alice_in_wonderland.txt"
LABELS = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


def _row(what: str, measured: str, against: str = "-") -> dict:
    return {"what": f"Alice in Wonderland: {what}", "measured": measured, "against": against, "target": "-"}


def _entries_for(names: list[str], lore: list[LoreEntry]) -> list[LoreEntry]:
    keys = set(map(name_key, names))
    return [entry for entry in lore if keys & set(map(name_key, entry.names))]


def _found(kind: str, lore: list[LoreEntry]) -> dict:
    of_kind = [entry for entry in lore if entry.entity_type == kind]
    missed = [thing for thing, names in LABELS[kind].items() if not _entries_for(names, of_kind)]
    total = len(LABELS[kind])
    return _row(f"main {kind}s found", f"{total - len(missed)} of {total}; missed {', '.join(missed) or 'none'}")


def _duplicates(lore: list[LoreEntry]) -> dict:
    labelled = LABELS["character"] | LABELS["location"]
    twice = [thing for thing, names in labelled.items() if len(_entries_for(names, lore)) > 1]
    return _row("main characters and places with two entries", f"{len(twice)}: {', '.join(twice) or 'none'}")


def _recall(index: StoryIndex, story: list[lines.Line]) -> dict:
    """A question is answered if one of the five results, of any content type, is from its paragraph."""
    by_signature = {lines.sign(" ".join(line.line_text.split())): line for line in story}
    found = by_vector = 0
    for signature, question in LABELS["questions"].items():
        answer = by_signature[signature]
        found += any(hit.line_id == answer.id for hit in retrieve(index, DEFAULT, question, 5))
        nearest = index.collection.search(index.embedder.embed([question])[0], 5)
        by_vector += any(hit.fields["text"] in answer.line_text for hit in nearest)
    total = len(LABELS["questions"])
    return _row(f"recall@5 on {total} questions", f"{found} of {total}", f"vectors alone: {by_vector} of {total}")


def _measure(settings: Settings, database: Database) -> list[dict]:
    with database.write() as db:
        story = revising.insert(db, DEFAULT, read_manuscript(NOVEL.read_bytes()).lines)
    began = time.monotonic()
    extract(database, LoreSettings(), None, DEFAULT)
    listed = time.monotonic() - began
    with Models(settings).open() as model:
        done = extract(database, LoreSettings(), lambda: model, DEFAULT)
    seconds = time.monotonic() - began
    for entry in done.entries:
        print(f"{entry.entity_type:9} {entry.confidence:.2f} {entry.text}", file=sys.stderr)
    index = StoryIndex(database, Vectors(settings))
    index.catch_up()
    return [
        _row(
            f"extraction from {len(story)} lines",
            f"{len(done.entries)} entries listed in {listed:.0f} s; "
            f"{done.model_calls} model calls, {seconds:.0f} s in all",
        ),
        _found("character", done.entries),
        _found("location", done.entries),
        _duplicates(done.entries),
        _recall(index, story),
    ]


def measure() -> list[dict]:
    if not NOVEL.exists():
        return [_row("lore and search", "not run: the file is not beside the checkout")]
    with temporary_home() as (settings, database):
        return _measure(settings, database)
