"""Split text into entries by the dates that open its lines and headings."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from psychohistory_assets.cases.dates import day_comes_first
from psychohistory_assets.cases.later_text import is_update_label, opens_with_a_plan
from psychohistory_assets.cases.periods import MONTH, NUMERIC, OPENING, WHEN, YEAR, Period, read_period

_MARKS = re.compile(r"\s*(?:(?P<heading>#{1,6})\s*|(?P<bullet>[-*+•|]|\d{1,3}[.)])\s+)?[*_\[(]*")
_SET_OFF = re.compile(r"[\])*_]*\s*(?:[:|–—\t]|- |$)")
_LABEL = re.compile(r"([^:–—|]{1,40})(?:[:–—|]| - )")
_SOME_TIME = re.compile(rf"\b(?:{YEAR}|{MONTH}|later\b|next (?:day|week|month|year)|undated)", re.IGNORECASE)


@dataclass
class DatedEntry:
    """Some lines of text, dated by the last day that they could be from. `remark` explains a missing or vague date.

    An entry `inherits` its date if it has none of its own, and takes that of its section or file. Its `topic` is the
    text of the undated headings that it stands under.
    """

    line: int
    date: date | None
    remark: str = ""
    lines: list[str] = field(default_factory=list)
    inherits: bool = False
    topic: str = ""


def dated_entries(text: str, written_on: date | None = None) -> list[DatedEntry]:
    """Split text into entries by the dates that open its lines and headings. None is dated before `written_on`.

    A line with no date continues the entry above it, unless it is another heading or list item of the same rank. A
    sentence that opens with a date may be looking back, so it is never dated before the entry that it stands in.
    """
    lines = text.split("\n")
    written_on = max(filter(None, [written_on, *_front_matter_dates(text)]), default=None)
    last_line = text.rstrip().count("\n") + 1
    day_first = day_comes_first(found[0] for line in lines if (found := re.search(NUMERIC, line[:60])))
    entries = [DatedEntry(1, written_on, "" if written_on else "it stands before the first date")]
    headings: list[tuple[int, Period]] = []
    topics: dict[int, str] = {}
    above, item_indent, previous, current = written_on, None, "", date.min
    for number, line in enumerate(lines, 1):
        marks = _MARKS.match(line)
        assert marks
        rank, rest, indent = len(marks["heading"] or ""), line[marks.end() :], len(line) - len(line.lstrip())
        wrapped = not rank and not marks["bullet"] and previous[-1:].isalnum() and not previous.startswith("#")
        previous = line.strip()
        if rank:
            headings, item_indent = [heading for heading in headings if heading[0] < rank], None
        if not any(character.isalnum() for character in line):
            entries[-1].lines.append("")
            continue
        when, said = _split_off_date(rest, is_heading=bool(rank), wrapped=wrapped)
        is_sign_off = when and not said and number == last_line and any(entries[-1].lines)
        if when and not rank and entries[-1].date and (is_sign_off or opens_with_a_plan(rest)):
            when = ""
        sibling = marks["bullet"] and item_indent is not None and indent <= item_indent
        if when:
            try:
                period = read_period(when, day_first, above)
            except ValueError as error:
                entries.append(DatedEntry(number, None, str(error), [said]))
                continue
            after = rest.partition(when)[2]
            if rank or marks["bullet"] or _SET_OFF.match(after) or after.startswith(("*", "]", ")")):
                current = period.last
            day_headings = [outer.last for level, outer in headings if level < 7 and outer.first == outer.last]
            day = max(period.last, current, written_on or date.min, *day_headings)
            current = day if written_on or current > date.min else current
            above = period.first if day == period.last else above
            entries.append(DatedEntry(number, day, period.remark(when), [_closed(said) if rank else said]))
            item_indent = indent if marks["bullet"] else None
            if rank or (not said and not marks["bullet"]):
                headings = [heading for heading in headings if heading[0] < (rank or 7)] + [(rank or 7, period)]
            if rest.lower().startswith("date:"):
                written_on = day
        elif rank or sibling:
            enclosing = max([outer.last for _, outer in headings] + ([written_on] if written_on else []), default=None)
            kept = [] if rank else [rest]
            if rank and is_update_label(rest) and any(any(entry.lines) for entry in entries):
                kept = [f"{rest}:"]
            remark = "" if enclosing else f"{rest[:60]!r} has no date"
            entries.append(DatedEntry(number, enclosing, remark, kept, inherits=True))
        else:
            entries[-1].lines += ["", rest] if marks["bullet"] or is_sign_off else [line]
        if rank:
            topics = {level: topic for level, topic in topics.items() if level < rank} | ({} if when else {rank: rest})
        entries[-1].topic = ", ".join(topics.values())
    return entries


def _front_matter_dates(text: str) -> list[date]:
    """Return the days on which a Markdown file's front matter says that it was changed."""
    front = re.match(r"---\n(.*?)\n---", text, re.DOTALL)
    days = []
    for written in re.findall(r"(?im)^\w*(?:updated|modified|edited|lastmod)\w*: *(.+)", front[1] if front else ""):
        with suppress(ValueError):
            days.append(read_period(written.strip("\"' ")).last)
    return days


def _split_off_date(line: str, *, is_heading: bool, wrapped: bool) -> tuple[str, str]:
    """Return the words that date a line, which may turn out to be unreadable, and the rest of the line."""
    found = WHEN.match(line, OPENING.match(line).end())  # type: ignore[union-attr]
    if found:
        set_off = _SET_OFF.match(line, found.end())
        is_count = found["only_year"] and found.start() == 0 and not is_heading
        if set_off or not (is_count or (wrapped and not found["numeric"])):
            return found[0], line[found.end() :].lstrip(" \t])*_:,.|–—-").rstrip(" |")
    if is_heading or (line.rstrip().endswith((")", "*")) and len(line) < 200 and not wrapped):
        later = [when for when in WHEN.finditer(line) if not when["only_year"]]
        if later and (is_heading or not line[later[-1].end() :].strip(" )*")):
            return later[-1][0], f"{line[: later[-1].start()]}{line[later[-1].end() :]}".strip(" ()[]*_:,|–—-")
    label = None if wrapped else _LABEL.match(line)
    # A label with a readable date, such as "Call on 3 May", is left to `later_text`, which never dates text earlier.
    is_readable = label and not all(when["only_year"] for when in WHEN.finditer(label[1]))
    if label and not is_readable and len(label[1].split()) <= 5 and _SOME_TIME.search(label[1]):
        return label[1].strip(" *_"), line[label.end() :]
    return "", line


def _closed(heading: str) -> str:
    """Add a full stop to a heading, so that it is read as a sentence of its own."""
    return f"{heading}." if heading[-1:].isalnum() else heading
