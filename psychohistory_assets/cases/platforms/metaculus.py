"""Read Metaculus questions: from its API, from its data download, and as its forecasting-tools library saves them."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import decode, read_text
from branchwork_resources.records import SIZE_LIMIT, Record, sheet_records
from psychohistory_assets.cases.dates import day_of, read_date
from psychohistory_assets.cases.forms import Fields, objects_in, read_list

QUESTIONS, FORECASTS = "question_data.csv", "forecast_data.csv"
_METHODS = "recency_weighted", "unweighted", "single_aggregation", "metaculus_prediction"
"""The ways of aggregating a crowd. A question that does not name its own gets the first of these that it has."""


def api_question(post: Fields, question: Fields) -> Fields:
    """Convert a question from Metaculus's API to the plain columns. `post` is the post that holds it."""
    if question.get("type") not in ("binary", "multiple_choice"):
        raise ValueError(f"a {question.get('type')} question has no options to choose from")
    group = post.get("group_of_questions")
    title = question.get("title") or post.get("title") or ""
    options = question.get("options") if question["type"] == "multiple_choice" else None
    plain = {
        "id": question["id"] if group else post.get("id"),
        "question": f"{title} ({label})" if (label := question.get("label")) and label not in title else title,
        "background": question.get("description") or (group or post).get("description"),
        "url": post.get("url"),
        "options": options if question["type"] == "multiple_choice" else "Yes|No",
    }
    crowd = _aggregation(question)
    latest = crowd.get("latest")
    if resolution := question.get("resolution"):
        asked = read_date(question.get("open_time") or post["published_at"])
        latest = _as_of(asked, objects_in(crowd.get("history")))
        plain |= {"asked": asked, "outcome": resolution, "resolved": question.get("actual_resolve_time")}
    elif question.get("actual_resolve_time") or question.get("status") == "resolved":
        raise ValueError("it has resolved, but the export withholds the answer")
    chances = latest and latest.get("forecast_values" if options else "centers")
    if chances and options and (ever := question.get("all_options_ordered")):
        # Options can be added or removed, and a forecast has a place for every one that the question ever had.
        by_option = dict(zip(read_list(ever), read_list(chances), strict=False))
        current = [by_option.get(option) for option in read_list(options)]
        chances = None if None in current else current
    return plain | {"crowd": chances}


def saved_question(saved: Fields) -> Fields:
    """Convert a Metaculus question that the forecasting-tools library saved to the plain columns."""
    original = (saved.get("api_json") or {}).get("question") or {}
    kind = "multiple_choice" if saved.get("options") else "numeric" if "upper_bound" in saved else "binary"
    question = original | {
        "title": saved["question_text"],
        "label": saved.get("group_question_option"),
        "type": saved.get("question_type") or original.get("type") or kind,
        "options": saved.get("options"),
        "description": saved.get("background_info"),
        "status": saved.get("state"),
        "open_time": saved.get("open_time") or saved.get("published_time"),
        "resolution": saved.get("resolution_string"),
        "actual_resolve_time": saved.get("actual_resolution_time"),
    }
    if not _aggregation(question) and (crowd := saved.get("community_prediction_at_access_time")) is not None:
        question |= {"default_aggregation_method": "saved", "aggregations": {"saved": {"latest": {"centers": [crowd]}}}}
    is_one_of_several = question["label"] or saved.get("conditional_type") or not saved.get("id_of_post")
    post = {"id": saved.get("id_of_question" if is_one_of_several else "id_of_post"), "url": saved.get("page_url")}
    return api_question(post, question)


def downloaded_row(row: Fields) -> Fields:
    """Convert a row of Metaculus's `question_data.csv`, with the crowd from `with_forecasts`, to plain columns."""
    question = {
        "title": row["question_title"],
        "label": row.get("label"),
        "type": row["question_type"].lower().replace(" ", "_"),
        "options": row.get("mc_options_current") or row.get("mc_options"),
        "all_options_ordered": row.get("mc_options_all"),
        "actual_resolve_time": row.get("resolution_known_time") if row.get("resolution") else None,
        "aggregations": {
            method: {"history": history, "latest": _as_of(date.today(), history)}
            for method, history in row.get("forecasts", {}).items()
        },
    }
    post = {"id": row["question_id" if row.get("label") else "post_id"], "url": row.get("question_url")}
    return api_question(post, row | question)


def is_download(path: Path) -> bool:
    """Return whether the path is a folder or a zip file, as a data download from Metaculus is."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def download_file(path: Path, name: str) -> str | None:
    """Return the text of one file in a download, which is a folder, a zip file, or the folder that holds `path`."""
    if path.suffix.lower() != ".zip" or path.is_dir():
        file = (path if path.is_dir() else path.parent) / name
        return read_text(file, limit=SIZE_LIMIT) if file.is_file() else None
    try:
        with zipfile.ZipFile(path) as archive:
            member = next((each for each in archive.infolist() if Path(each.filename).name == name), None)
            if member and member.file_size > SIZE_LIMIT:
                raise BranchworkError(f"{name} in {path} is over the limit of {SIZE_LIMIT >> 20} MiB; download less.")
            return decode(archive.read(member), f"{name} in {path}") if member else None
    except (OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise BranchworkError(f"Cannot read {path} ({error}); check its name, or download it again.") from None


def with_forecasts(rows: list[Record], path: Path) -> list[Record]:
    """Add the crowd's history in `forecast_data.csv` to the rows of `question_data.csv`. Other rows are unchanged."""
    if not rows or not {"question_id", "post_id"} <= rows[0].fields.keys():
        return rows
    is_header: Callable[[set[str]], bool] = {"question_id", "start_time"}.issubset
    histories: defaultdict[str, dict[str, list[Fields]]] = defaultdict(dict)
    for record in sheet_records(download_file(path, FORECASTS) or "", path, {}, is_header) or []:
        cells = record.fields
        method = cells.get("forecaster_username") or cells.get("forecaster_anonymized")
        if method in _METHODS and not cells.get("forecaster_id") and cells.get("start_time"):
            values = {
                "centers": cells.get("probability_yes"),
                "forecast_values": cells.get("probability_yes_per_category"),
            }
            histories[cells["question_id"]].setdefault(method, []).append(values | {"start_time": cells["start_time"]})
    return [
        Record(row.line, row.fields | {"forecasts": histories[row.fields.get("question_id", "")]}, row.fault)
        for row in rows
    ]


def _aggregation(question: Fields) -> Fields:
    """Return the crowd's forecasts by the question's own method of aggregating them."""
    every: dict[str, Any] = question.get("aggregations") or {}
    methods = question.get("default_aggregation_method"), *_METHODS
    filled = (every.get(str(method)) or {} for method in methods)
    return next((crowd for crowd in filled if crowd.get("latest") or crowd.get("history")), {})


def _as_of(day: date, history: list[Fields]) -> Fields | None:
    """Return the last entry that had begun by `day`."""
    dated = [(day_of(entry["start_time"]), place) for place, entry in enumerate(history)]
    known = [pair for pair in dated if pair[0] <= day]
    return history[max(known)[1]] if known else None
