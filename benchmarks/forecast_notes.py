"""Measure whether forecasts lean the way that their notes do, with the default judge.

The 60 questions and their notes are model-written and model-labelled, and have been seen in tuning. For half of them a
later note reverses an earlier one. All the notes lie in one folder, so retrieval and dating are measured too.
"""

import json
import tempfile
from pathlib import Path

from branchwork_resources.models.client import Models
from psychohistory_assets.answering.forecaster import Forecast, Forecaster
from psychohistory_assets.answering.note_reading import NoteReading
from psychohistory_assets.cases.question_forms import read_question
from psychohistory_assets.forecasting.notes import Notes, read_notes

FILE = Path(__file__).with_name("forecasting") / "noted_questions.jsonl"


def _notes(models: Models, rows: list[dict]) -> Notes:
    with tempfile.TemporaryDirectory() as folder:
        for row in rows:
            for note in row["notes"]:
                Path(folder, f"{note['date']} {row['id']}.md").write_text(note["text"], encoding="utf-8")
        return read_notes(models, Path(folder))


def leans(forecast: Forecast, option: str) -> bool:
    """Return whether the option is the favourite, with at least five points more than even odds."""
    chance = forecast.odds[forecast.question.options.index(option)]
    return chance == forecast.odds.max() and chance >= 1 / len(forecast.odds) + 0.05


def forecasts() -> tuple[list[dict], list[Forecast], list[Forecast]]:
    """Return the labelled questions, their forecasts with the notes, and their forecasts without."""
    models, rows = Models(), [json.loads(line) for line in FILE.read_text(encoding="utf-8").splitlines()]
    questions = [read_question({name: row[name] for name in ("id", "question", "asked", "options")}) for row in rows]
    with models.judge() as judge:
        noted, bare = (
            Forecaster(models, [], notes, {"notes": NoteReading(lambda: judge)}).forecast(questions)
            for notes in (_notes(models, rows), Notes(models))
        )
    return rows, noted, bare


def measure() -> list[dict]:
    rows, noted, bare = forecasts()
    right = [row for row, forecast in zip(rows, noted, strict=True) if leans(forecast, row["leans"])]
    reversals = f"{sum(row['reversed'] for row in right)} of {sum(row['reversed'] for row in rows)} reversals"
    furthest = max(abs(forecast.odds - 1 / len(forecast.odds)).max() for forecast in bare)
    return [
        {
            "what": f"Forecasts that lean the way of their notes, of {len(rows)}",
            "measured": f"{len(right)}, with {reversals}; {sum(not each.is_informed for each in noted)} used no note",
            "against": f"without the notes, at most {furthest:.2f} from even odds",
            "target": "90%",
        }
    ]
