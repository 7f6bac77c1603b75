"""Sources as dated passages: a sheet or JSON with a date and a text, or text whose lines or headings are dated."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.text import sentences
from psychohistory_assets.cases.case import Citation
from psychohistory_assets.cases.dated_text import DatedEntry, date_in_name, dated_entries, read_period
from psychohistory_assets.cases.dates import day_comes_first
from psychohistory_assets.cases.forms import one_line
from psychohistory_assets.cases.records import SIZE_LIMIT, Problem, Record, is_json, json_records, sheet_records

_TEXT = "text", "update", "passage", "note", "event", "description", "summary", "headline"
_DATE = "date", "day", "published", "when"


@dataclass(frozen=True)
class Passage:
    source: str
    date: date
    text: str

    def as_json(self) -> dict[str, str]:
        return {"date": str(self.date), "text": self.text, "source": self.source}

    @property
    def citation(self) -> Citation:
        return Citation(source=self.source, passage=self.text)

    @property
    def lead(self) -> str:
        """Its first sentence, which is where a report says what happened, with the next if it is only a title."""
        first, *rest = sentences(self.text)
        return f"{first} {rest[0]}" if rest and len(first.split()) <= 3 else first


@dataclass(frozen=True)
class Timeline:
    """The passages are in order of date."""

    passages: list[Passage]
    problems: list[Problem]


def read_timeline(path: Path, *, is_note: bool = False) -> Timeline:
    """An entry whose date cannot be told is set aside.

    A file that is named for a day is from that day if it has no dates of its own. If it `is_note`, nothing in it is
    from before that day, since it was written with what was known then.
    """
    text = read_text(path, limit=SIZE_LIMIT)
    if path.suffix.lower() != ".md" and is_json(text):
        rows: list[Record] | None = list(json_records(text, path))
    else:
        rows = sheet_records(text, path, {}, lambda names: bool(names & {*_DATE} and names & {*_TEXT}))
    entries = dated_entries(text) if rows is None else _dated_rows(rows)
    if rows is None and (is_note or not any(entry.date for entry in entries)):
        entries = dated_entries(text, date_in_name(path.stem))
    passages, problems = [], []
    for entry in entries:
        if said := one_line(" ".join(entry.lines).replace("\\n", " ")):
            if entry.date:
                passages.append(Passage(f"{path.name}:{entry.line}", entry.date, said))
            if entry.remark:
                problems.append(Problem(entry.line, "", entry.remark, usable=bool(entry.date)))
    return Timeline(sorted(passages, key=lambda passage: passage.date), problems)


def require_two_dates(timeline: Timeline, path: Path) -> None:
    if len({passage.date for passage in timeline.passages}) < 2:
        cause = f" ({timeline.problems[0]})" if timeline.problems else ""
        raise BranchworkError(
            f"{path} has no passages on two dates{cause}; give a sheet with the columns date and text, or dated lines."
        )


def read_passages(path: Path) -> list[Passage]:
    """Those of a source that cases can be made from."""
    require_two_dates(timeline := read_timeline(path), path)
    return timeline.passages


def _dated_rows(rows: list[Record]) -> list[DatedEntry]:
    def cell(row: Record, names: tuple[str, ...]) -> str:
        return next((str(row.fields[name] or "") for name in names if name in row.fields), "")

    day_first, entries = day_comes_first(cell(row, _DATE) for row in rows), []
    for row in rows:
        written, said = cell(row, _DATE), cell(row, _TEXT)
        if not said.strip("-: ") and not row.fault:
            continue
        try:
            if row.fault or not written:
                raise ValueError(row.fault or "it has no date")
            period = read_period(written, day_first)
            entries.append(DatedEntry(row.line, period.last, period.remark(written), [said]))
        except ValueError as error:
            entries.append(DatedEntry(row.line, None, str(error), [said or str(error)]))
    return entries
