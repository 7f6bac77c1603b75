"""Read dates as people write them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime

from dateutil import parser

_YEAR_LAST = re.compile(r"(\d{1,2})\s*[-/.]\s*(\d{1,2})\s*[-/.]\s*(?:\d{4}|\d\d)(?!\d)")
_FILLERS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def read_date(written: object, day_first: bool | None = None) -> date:
    """Parse a full date, or raise a ValueError that says how to fix it. `day_first` says how to read 01/02/2024."""
    text = str(written).strip().strip("[]")
    numeric = _YEAR_LAST.match(text)
    try:
        if len(text) > 60 or re.fullmatch(r"\d{1,7}(\.\d+)?", text):
            raise ValueError
        # A part that the text leaves out comes from the filler, so the two readings differ.
        first, second = (
            parser.parse(text, default=filler, dayfirst=bool(numeric and day_first), ignoretz=True).date()
            for filler in _FILLERS
        )
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:60]!r} is not a date; write it as YYYY-MM-DD") from None
    if first != second:
        raise ValueError(f"the date {text!r} lacks a day, month or year; write it as YYYY-MM-DD")
    if day_first is None and is_ambiguous(text):
        other = first.replace(month=first.day, day=first.month)
        raise ValueError(f"the date {text!r} is ambiguous; write {first} or {other}")
    return first


def day_of(moment: float | str) -> date:
    """Return the date of a timestamp, given as seconds since 1970 or as text."""
    if not isinstance(moment, str):
        return datetime.fromtimestamp(moment, UTC).date()
    return date.fromisoformat(moment[:10]) if re.match(r"\d{4}-\d\d-\d\d", moment) else read_date(moment)


def is_ambiguous(text: str) -> bool:
    """Return whether a date could be read with either the day or the month first, as 01/02/2024 can."""
    numeric = _YEAR_LAST.match(text.strip().strip("[]"))
    return bool(numeric and int(numeric[1]) != int(numeric[2]) and max(int(numeric[1]), int(numeric[2])) <= 12)


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Return whether a file's dates put the day first, or None if they do not show it or disagree."""
    pairs = [(int(found[1]), int(found[2])) for text in texts if (found := _YEAR_LAST.match(text.strip("[] ")))]
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None
