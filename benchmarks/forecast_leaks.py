"""Count the updates that leak into a backtest, and the honest text that is withheld from it. No model is loaded.

The notes are model-written. Each has a `marker`, some words in the part of it that matters.
"""

import json
import os
import tempfile
from datetime import date, datetime
from pathlib import Path

from psychohistory_assets.cases.timelines import read_timeline

NOTES = Path(__file__).with_name("forecasting") / "marked_notes.jsonl"


def _is_read(note: dict[str, str], saved: datetime) -> bool:
    """Return whether a question on the note's `asked` day sees its marker, if its file was last saved then."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"{note['written']}.md")
        file.write_text(note["text"], encoding="utf-8")
        os.utime(file, (saved.timestamp(),) * 2)
        passages = read_timeline(file, is_note=True).passages
    return note["marker"] in " ".join(each.text for each in passages if each.date <= date.fromisoformat(note["asked"]))


def measure() -> list[dict]:
    notes, rows = [json.loads(line) for line in NOTES.read_text(encoding="utf-8").splitlines()], []
    for kind, is_saved_later in [("update", True), ("plan", True), ("plain", True), ("plan", False)]:
        read = [
            _is_read(note, datetime.now() if is_saved_later else datetime.fromisoformat(note["written"]))
            for note in notes
            if note["kind"] == kind
        ]
        what = f"Notes of the kind {kind}, saved {'later' if is_saved_later else 'on their day'}, that a backtest reads"
        target = "none" if kind == "update" else "all"
        rows.append({"what": what, "measured": f"{sum(read)} of {len(read)}", "target": target})
    return rows
