"""How many contradictions planted in a novel the continuity check finds, and how many untouched lines it flags.

The check was tuned on other sentences planted in this book. It uses the default judge, which is slow on a CPU.
"""

import random
import sys
import time
from pathlib import Path

import yaml

from benchmarks.lore_names import BOOKS, add_story, temporary_home
from branchwork_resources.models.client import Models
from branchwork_resources.storage.vectors import Vectors
from lore_assets.continuity import Checker
from lore_assets.manuscript import read_manuscript
from lore_assets.search.index import StoryIndex
from lore_assets.settings import LoreSettings
from lore_assets.store import contradictions, history, lines, revising
from lore_assets.store.lines import Line

NOVEL = BOOKS.with_name("alice_in_wonderland.txt")
PLANTED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))
UNTOUCHED_LINES = 100


def _row(what: str, measured: str, target: str = "-") -> dict:
    return {"what": f"Lore's continuity check, {what}", "measured": measured, "against": "-", "target": target}


def _flagged_with(checker: Checker, line: Line, words: str = "") -> set[int]:
    """Check a line, and return the IDs of the lines that contradict a sentence of it which has these words."""
    checker.check_lines(line.story_id, [line.id])
    with checker.index.database.read() as db:
        found = [one for one in contradictions.involving(db, line.id) if words in one[0] or one[0] in words]
    for own, _, other in found:
        print(f"line {line.line_number}: {own} <> {other}", file=sys.stderr)
    return {other_id for _, other_id, _ in found}


def is_found(checker: Checker, story: list[Line], case: dict) -> bool:
    """Plant one sentence, see whether it is flagged against a line that it contradicts, and take it out again."""
    database, story_id = checker.index.database, story[0].story_id
    with database.write() as db:
        if "after" in case:
            [line] = revising.insert(db, story_id, [case["text"]], after_line_id=story[case["after"] - 1].id)
        else:
            before = story[case["line"] - 1]
            [line] = revising.revise(db, before.id, f"{before.line_text} {case['text']}")
    flagged = _flagged_with(checker, line, case["text"])
    with database.write() as db:
        history.reverse(db, story_id, "undo")
    return any(story[number - 1].id in flagged for number in case["against"])


def measure_with(checker: Checker, story: list[Line]) -> list[dict]:
    """Check a seeded sample of the book's own lines, and then each planted sentence by itself."""
    began = time.process_time()
    alarms = sum(bool(_flagged_with(checker, line)) for line in random.Random(0).sample(story, UNTOUCHED_LINES))
    pace = f"{(time.process_time() - began) / UNTOUCHED_LINES:.1f} CPU s a line"
    found = {how: sum(is_found(checker, story, case) for case in cases) for how, cases in PLANTED.items()}
    return [
        *(
            _row(f"planted in a line that was {how}: found", f"{found[how]} of {len(PLANTED[how])}", "85%")
            for how in found
        ),
        _row("untouched lines flagged", f"{alarms} of {UNTOUCHED_LINES}; {pace}", "1 in 100"),
    ]


def measure() -> list[dict]:
    if not NOVEL.exists():
        return [_row("all", "not run: the book is not beside the checkout")]
    with temporary_home() as (settings, database), Models(settings).judge() as judge:
        story_id = add_story(database, "Alice", read_manuscript(NOVEL.read_bytes()).lines)
        index = StoryIndex(database, Vectors(settings))
        index.catch_up()
        with database.read() as db:
            story = lines.of_story(db, story_id)
        return measure_with(Checker(index, LoreSettings().name_model, lambda: judge), story)
