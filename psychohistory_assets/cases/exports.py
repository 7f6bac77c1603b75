"""Forecasting platforms' exports, turned into the plain form of a question.

An export shows a question as it stood on the day of the export. So an open one is asked today, with today's crowd, and
a resolved one on the day that it opened, with no crowd but that day's: the last price gives the answer away.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from branchwork_resources.files import read_text
from psychohistory_assets.cases.dates import read_date
from psychohistory_assets.cases.forms import Fields, identify, one_line, read_number
from psychohistory_assets.cases.records import SIZE_LIMIT, Record, json_records

_CROWD_WORDS = "market value", "market price", "crowd", "community"


def unpacked(records: Iterable[Record], path: Path) -> Iterator[Record]:
    """A record for each question, where the file wraps many in one object."""
    for record in records:
        fields = record.fields
        if _objects(fields.get("questions")):
            inner = list(_forecastbench_set(fields, path))
        else:
            inner = _objects(fields.get("results") or fields.get("resolutions")) if len(fields) < 6 else []
        for found in inner or [fields]:
            group = found.get("group_of_questions")
            members = _objects(group.get("questions")) if isinstance(group, dict) else []
            for each in [found | {"question": member} for member in members] or [found]:
                yield Record(record.line, each, record.fault)


def plain_form(fields: Fields) -> Fields:
    """Raises ValueError for a kind of question that has no options, or that was withdrawn."""
    try:
        if "outcome_type" in fields and "created_time" in fields:
            return _manifold(fields)
        if isinstance(fields.get("question"), dict):
            return _metaculus(fields, fields["question"])
        if "aggregations" in fields:
            return _metaculus(fields, fields)
        if "question_title" in fields and "post_id" in fields:
            return _metaculus_row(fields)
        if "qtype" in fields:
            return _autocast(fields)
    except (AttributeError, IndexError, KeyError, OSError, OverflowError, TypeError):
        raise ValueError("it is not laid out as its platform's exports are; export it again") from None
    return _forecastbench(fields) if "forecast_due_date" in fields or "freeze_datetime" in fields else fields


def _objects(value: Any) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _forecastbench_set(round_: Fields, path: Path) -> Iterator[Fields]:
    """Each question with its resolution, and one about a data series once for each of its dates."""
    due, resolutions = round_.get("forecast_due_date"), defaultdict(list)
    for row in _resolutions(path, str(due)):
        resolutions[str(row.get("source")), identify(row)].append(row)
    for question in _objects(round_["questions"]):
        rows = resolutions[str(question.get("source")), identify(question)]
        question = ({"forecast_due_date": due} if due else {}) | question
        if not isinstance(days := question.get("resolution_dates"), list) or not identify(question):
            yield question | next((row for row in rows if row.get("resolved")), {})
            continue
        for day in days:
            row = next((row for row in rows if row.get("resolution_date") == day), {})
            yield question | row | {"id": f"{identify(question)}@{day}", "resolution_date": day}


def _resolutions(path: Path, due: str) -> list[Fields]:
    """Those of the round, from beside its questions or from where the published repository keeps them."""
    published = f"{Path(due).name}_resolution_set.json"
    folders = path.parent, path.resolve().parent.parent / "resolution_sets"
    for file in (path.with_suffix(".resolutions.json"), *(folder / published for folder in folders)):
        if file.is_file():
            sets = [record.fields for record in json_records(read_text(file, limit=SIZE_LIMIT), file)]
            ours = [found for found in sets if str(found.get("forecast_due_date", due)) == due]
            return [row for found in ours for row in _objects(found.get("resolutions"))]
    return []


def _forecastbench(fields: Fields) -> Fields:
    if isinstance(fields.get("id"), list):
        raise ValueError("it combines two questions; ask each alone")
    # For a question about a data series, this field holds the series' value and not a probability.
    value, meaning = fields.get("freeze_datetime_value"), one_line(fields.get("freeze_datetime_value_explanation"))
    from_crowd = not meaning or any(word in meaning.lower() for word in _CROWD_WORDS)
    return {
        **{name: fields.get(name) for name in ("question", "background", "source", "url", "resolution_date")},
        **({"crowd": read_number(value)} if from_crowd else {"freeze_value": value, "freeze_meaning": meaning}),
        "id": identify(fields),
        "asked": fields.get("forecast_due_date") or fields.get("freeze_datetime"),
        "outcome": None if read_number(fields.get("resolved", True)) == 0 else fields.get("resolved_to"),
    }


def _manifold(market: Fields) -> Fields:
    kind, answers = market["outcome_type"], _objects(market.get("answers"))
    if kind != "BINARY" and not (answers and market.get("should_answers_sum_to_one", True)):
        raise ValueError(f"a {kind} market is not yes or no, and lists no answers of which just one is right")
    plain = {
        "id": market.get("id"),
        "question": market.get("question"),
        "background": market.get("text_description"),
        "url": market.get("url"),
        "options": [answer["text"] for answer in answers],
    }
    if not market.get("is_resolved"):
        crowd = [each.get("probability") for each in answers or [market]]
        return plain | {"crowd": None if None in crowd else crowd}
    resolution = market["resolution"]
    if resolution in ("CANCEL", "MKT", "CHOOSE_MULTIPLE"):
        raise ValueError(f"the market resolved to {resolution}, and not to one answer")
    return plain | {
        "asked": _day(market["created_time"] / 1000),
        "resolved": _day(market["resolution_time"] / 1000),
        "outcome": next((answer["text"] for answer in answers if answer.get("id") == resolution), resolution),
    }


def _metaculus(post: Fields, question: Fields) -> Fields:
    if question.get("type") not in ("binary", "multiple_choice"):
        raise ValueError(f"a {question.get('type')} question has no options to choose from")
    in_group = post.get("group_of_questions")
    title = question.get("title") or post.get("title") or ""
    plain = {
        "id": question["id"] if in_group else post.get("id"),
        "question": f"{title} ({label})" if (label := question.get("label")) and label not in title else title,
        "background": question.get("description") or (in_group or post).get("description"),
        "url": post.get("url"),
        "options": question.get("options"),
    }
    crowd = (question.get("aggregations") or {}).get("recency_weighted") or {}
    latest = crowd.get("latest")
    if resolution := question.get("resolution"):
        asked = read_date(question.get("open_time") or post["published_at"])
        early = [entry for entry in _objects(crowd.get("history")) if _day(entry["start_time"]) <= asked]
        latest = early[-1] if early else None
        plain |= {"asked": asked, "outcome": resolution, "resolved": question.get("actual_resolve_time")}
    elif question.get("actual_resolve_time"):
        raise ValueError("it has resolved, but the export withholds the answer")
    return plain | {"crowd": latest and (latest.get("forecast_values" if plain["options"] else "centers"))}


def _metaculus_row(row: Fields) -> Fields:
    """A row of `question_data.csv`."""
    question = {
        "title": row["question_title"],
        "label": row.get("label"),
        "type": row["question_type"].lower().replace(" ", "_"),
        "options": row.get("mc_options_current") or row.get("mc_options"),
        "actual_resolve_time": row.get("resolution_known_time") if row.get("resolution") else None,
    }
    post = {"id": row["question_id" if row.get("label") else "post_id"], "url": row.get("question_url")}
    return _metaculus(post, row | question)


def _autocast(question: Fields) -> Fields:
    if question["qtype"] not in ("t/f", "mc"):
        raise ValueError("a question that asks for a number has no options to choose from")
    plain = {name: question.get(name) for name in ("id", "question", "background")}
    plain["options"] = options = question["choices"] if question["qtype"] == "mc" else None
    forecasts = _objects(question.get("crowd"))
    if answer := question.get("answer"):
        asked = read_date(question["publish_time"])
        forecasts = [entry for entry in forecasts if read_date(entry["timestamp"]) <= asked]
        answer = dict(zip(ascii_uppercase, options or (), strict=False)).get(answer, answer)
        plain |= {"asked": asked, "outcome": answer, "resolved": question.get("close_time")}
    return plain | {"crowd": forecasts[-1]["forecast"] if forecasts else None}


def _day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()
