"""Read ForecastBench's published rounds of questions, and their resolutions."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from branchwork_resources.files import read_text
from branchwork_resources.records import SIZE_LIMIT, json_records
from psychohistory_assets.cases.forms import Fields, objects_in, one_line, read_number, record_id

_CROWD_WORDS = "market value", "market price", "crowd", "community"


def questions_of_round(round_: Fields, path: Path) -> Iterator[Fields]:
    """Yield each question with its resolution. One about a data series is yielded once for each of its dates."""
    due, resolutions = round_.get("forecast_due_date"), defaultdict(list)
    for row in _resolutions(path, str(due)):
        resolutions[str(row.get("source")), record_id(row)].append(row)
    for asked in objects_in(round_["questions"]):
        rows = resolutions[str(asked.get("source")), record_id(asked)]
        asked = ({"forecast_due_date": due} if due else {}) | asked
        if not isinstance(days := asked.get("resolution_dates"), list) or not record_id(asked):
            yield asked | next((row for row in rows if row.get("resolved")), {})
            continue
        for day in days:
            row = next((row for row in rows if row.get("resolution_date") == day), {})
            yield asked | row | {"id": f"{record_id(asked)}@{day}", "resolution_date": day}


def _resolutions(path: Path, due: str) -> list[Fields]:
    """Find a round's resolutions beside its questions, or where the published repository keeps them."""
    published = f"{Path(due).name}_resolution_set.json"
    folders = path.parent, path.resolve().parent.parent / "resolution_sets"
    for file in (path.with_suffix(".resolutions.json"), *(folder / published for folder in folders)):
        if file.is_file():
            sets = [record.fields for record in json_records(read_text(file, limit=SIZE_LIMIT), file)]
            ours = [found for found in sets if str(found.get("forecast_due_date", due)) == due]
            return [row for found in ours for row in objects_in(found.get("resolutions"))]
    return []


def plain_question(fields: Fields) -> Fields:
    """Convert a ForecastBench question to the plain columns."""
    if isinstance(fields.get("id"), list):
        raise ValueError("it combines two questions; ask each alone")
    # For a question about a data series, this field holds the series' value and not a probability.
    value, meaning = fields.get("freeze_datetime_value"), one_line(fields.get("freeze_datetime_value_explanation"))
    from_crowd = not meaning or any(word in meaning.lower() for word in _CROWD_WORDS)
    return {
        **{name: fields.get(name) for name in ("question", "background", "source", "url", "resolution_date")},
        **({"crowd": read_number(value)} if from_crowd else {"freeze_value": value, "freeze_meaning": meaning}),
        "id": record_id(fields),
        "asked": fields.get("forecast_due_date") or fields.get("freeze_datetime"),
        "outcome": None if read_number(fields.get("resolved", True)) == 0 else fields.get("resolved_to"),
    }
