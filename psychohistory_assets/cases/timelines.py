"""Read dated passages from a sheet or JSON with dates and texts, or from text whose lines or headings are dated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.records import SIZE_LIMIT, Record, is_json, json_records, sheet_records
from branchwork_resources.text import sentences, word_set
from psychohistory_assets.cases.dated_text import DatedEntry, dated_entries
from psychohistory_assets.cases.dates import day_comes_first
from psychohistory_assets.cases.forms import one_line
from psychohistory_assets.cases.later_text import dated_parts
from psychohistory_assets.cases.periods import date_in_name, read_period, without_dates
from psychohistory_assets.cases.problem import Problem

_TEXT = "text", "update", "passage", "note", "event", "description", "summary", "headline", "notes", "comment", "body"
_TOPIC = "topic", "subject", "title"
_GENERAL_NAMES = word_set("note notes log journal diary timeline misc untitled")
_DATE = "date", "day", "published", "when"
_CHANGED = "updated", "modified", "edited"


@dataclass(frozen=True)
class Passage:
    """A piece of a note or timeline. `source` is its file and line, and `date` the day from which it may be read.

    `topic` holds the headings above it and the name of its note. They help to retrieve it, but no model reads them, as
    they have no date.
    """

    source: str
    date: date
    text: str
    topic: str = ""

    def as_json(self) -> dict[str, str]:
        return {"date": str(self.date), "text": self.text, "source": self.source}

    @property
    def lead(self) -> str:
        """The first sentence, where a report says what happened. If that is only a title, the second is added."""
        first, *rest = sentences(self.text)
        return f"{first} {rest[0]}" if rest and len(first.split()) <= 3 else first


@dataclass(frozen=True)
class Timeline:
    """A file's passages in order of date, and the problems met in reading it."""

    passages: list[Passage]
    problems: list[Problem]


def read_timeline(path: Path, *, is_note: bool = False) -> Timeline:
    """Read a file's passages, and set aside any text whose date cannot be told.

    A file whose name holds a date is from that day if it has no dates of its own. If it `is_note`, nothing in it is
    dated before that day, since all of it was written with what was known then.
    """
    text = read_text(path, limit=SIZE_LIMIT)
    if path.suffix.lower() != ".md" and is_json(text):
        rows: list[Record] | None = list(json_records(text, path))
    elif _has_prose_beside_a_table(text, path):
        rows = None
    else:
        rows = sheet_records(text, path, {}, lambda names: bool(names & {*_DATE} and names & {*_TEXT}))
    entries = dated_entries(text) if rows is None else _dated_rows(rows)
    if rows is None and (is_note or not any(entry.date and any(entry.lines) for entry in entries)):
        entries = dated_entries(text, date_in_name(path.stem))
    saved = min(date.fromtimestamp(path.stat().st_mtime), date.today())
    passages, problems, name = [], [], _topic_in_name(path.stem) if is_note else ""
    for entry, day, said in _parts(entries, saved):
        remark = entry.remark
        if day != entry.date:
            remark = f"{said[:60]!r} may have been added later, so it counts as written on {day}"
        if day:
            passages.append(Passage(f"{path.name}:{entry.line}", day, said, f"{name} {entry.topic}".strip()))
        if remark:
            problems.append(Problem(entry.line, "", remark, usable=bool(day)))
    return Timeline(sorted(passages, key=lambda passage: passage.date), problems)


def _has_prose_beside_a_table(text: str, path: Path) -> bool:
    """Return whether a file has a Markdown table and dated text outside it, which reading it as a sheet would lose."""
    prose, table_lines = re.subn(r"(?m)^ *\|.*", "", text)
    entries = dated_entries(prose, date_in_name(path.stem)) if table_lines and path.suffix.lower() == ".md" else []
    return any(entry.date and any(entry.lines) for entry in entries)


def _topic_in_name(name: str) -> str:
    """Return what a file's name says that a note is about, such as "Harbour Bridge" for `2024-10-20-harbour-bridge`."""
    words = re.findall(r"\b[^\W\d]{3,}\b", without_dates(f" {name.replace('_', ' ')}"))
    return " ".join(word[0].upper() + word[1:] for word in words if word.lower() not in _GENERAL_NAMES)


def _parts(entries: list[DatedEntry], saved: date) -> Iterator[tuple[DatedEntry, date | None, str]]:
    """Split entries where later text begins. An entry with no date of its own is as late as the text above it."""
    latest = date.min
    for entry in entries:
        text = "\n".join(entry.lines).replace("\\n", " ")
        floor = latest if entry.inherits else date.min
        if entry.date is None:
            parts: list[tuple[date | None, str]] = [(None, text)]
            latest = floor if entry.inherits or entry.line == 1 else saved
        else:
            dated = dated_parts(text, entry.date, saved, follows_text=entry.inherits and latest > date.min)
            parts = [(max(day, floor), part) for day, part in dated]
            latest = max(floor, dated[-1][0]) if text.strip() or (not entry.inherits and entry.line > 1) else floor
        yield from ((entry, day, said) for day, part in parts if (said := one_line(part)))


def read_passages(path: Path) -> list[Passage]:
    """Read a timeline that cases will be made from. Refuses one that does not have passages on two dates."""
    timeline = read_timeline(path)
    if len({passage.date for passage in timeline.passages}) < 2:
        cause = f" ({timeline.problems[0]})" if timeline.problems else ""
        raise BranchworkError(
            f"{path} has no passages on two dates{cause}; give a sheet with the columns date and text, or dated lines."
        )
    return timeline.passages


def _dated_rows(rows: list[Record]) -> list[DatedEntry]:
    """Turn a sheet's rows into entries. A row with a date of last change counts as written on that date."""

    def cell(row: Record, names: tuple[str, ...]) -> str:
        """Return a row's text from the first of these columns that it has."""
        return next((str(row.fields[name] or "") for name in names if name in row.fields), "")

    day_first, entries = day_comes_first(cell(row, _DATE) for row in rows), []
    for row in rows:
        # An `update` column to the right of the text was filled in later, and so is not of the row's date.
        first = next((name for name in row.fields if name in _TEXT), None)
        written = cell(row, _DATE)
        said = cell(row, tuple(name for name in _TEXT if name != "update" or name == first))
        if not said.strip("-: ") and not row.fault:
            continue
        try:
            if row.fault or not written:
                raise ValueError(row.fault or "it has no date")
            period = read_period(written, day_first)
            changed = [
                read_period(str(value), day_first).last
                for name, value in row.fields.items()
                if value and name.removeprefix("last_").removesuffix("_at").removesuffix("_on") in _CHANGED
            ]
            day = max([period.last, *changed])
            entries.append(DatedEntry(row.line, day, period.remark(written), [said], topic=cell(row, _TOPIC)))
        except ValueError as error:
            entries.append(DatedEntry(row.line, None, str(error), [said or str(error)]))
    return entries
