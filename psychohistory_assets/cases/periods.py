"""Find days, ranges of days, months and years in text, and read them as periods."""

import calendar
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from psychohistory_assets.cases.dates import read_date

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY, YEAR = r"\d{1,2}(?:st|nd|rd|th)?\b", r"(?:1[5-9]|2\d)\d\d\b"
_TO = r"\s*(?:[-–—/&]|to|and|until)\s*"
NUMERIC = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
_IN_WORDS = rf"{_DAY}\.? (?:of )?{MONTH}|{MONTH} {_DAY}"
WHEN = re.compile(
    rf"(?:(?:{NUMERIC}){_TO})?(?P<numeric>{NUMERIC})(?:T[\d:.]+Z?)?"
    rf"|(?P<iso_year>{YEAR})-(?P<iso_month>0[1-9]|1[0-2])\b"
    rf"|(?:(?:{_IN_WORDS})(?:,? {YEAR})?{_TO}|{_DAY}{_TO})?(?P<words>{_IN_WORDS})"
    rf"(?:[-–](?P<until>{_DAY})|{_TO}(?P<until_year>{_DAY})(?=,? {YEAR}))?(?:,? (?P<year>{YEAR}))?"
    rf"|(?:{MONTH}{_TO})?(?P<month>{MONTH}),? (?P<month_year>{YEAR})"
    rf"|(?:{YEAR}{_TO})?(?P<only_year>{YEAR})",
    re.IGNORECASE,
)
OPENING = re.compile(
    r"(?:(?:on|in|by|date:|early|mid|late|spring|summer|autumn|fall|winter|[qh][1-4]"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)[.,]?[ -])*",
    re.IGNORECASE,
)
_DATE_PHRASE = re.compile(rf" (?:(?:on|in|by|before|until) )?(?:{WHEN.pattern}|(?-i:(?=[A-Z])){MONTH})", re.IGNORECASE)


@dataclass(frozen=True)
class Period:
    """A span of days, including both ends."""

    first: date
    last: date

    def remark(self, written: str) -> str:
        """Return a message that says which day stands for a month or year. It is empty for a single day."""
        return "" if self.first == self.last else f"{written!r} names no day, so it counts as {self.last}"


def read_period(written: str, day_first: bool | None = None, above: date | None = None) -> Period:
    """Read a day, a range of days, a month or a year, or raise ValueError.

    A day without a year is taken to be the first such day in or after the month of `above`.
    """
    written = written.strip(" []")
    found = WHEN.fullmatch(written, OPENING.match(written).end())  # type: ignore[union-attr]
    if not found or found["numeric"]:
        day = read_date(found["numeric"] if found else written, day_first)
    elif found["only_year"]:
        return Period(date(int(found["only_year"]), 1, 1), date(int(found["only_year"]), 12, 31))
    elif not found["words"]:
        start = read_date(f"1 {found['month']} {found['month_year']}" if found["month"] else f"{found[0]}-01")
        return Period(start, start.replace(day=calendar.monthrange(start.year, start.month)[1]))
    else:
        until = found["until"] or found["until_year"]
        words = re.sub(_DAY, until, found["words"]) if until else found["words"]
        if not found["year"] and not above:
            raise ValueError(f"the date {written!r} has no year, and none stands above it")
        day = read_date(f"{words} {found['year'] or (above and above.year)}")
        if not found["year"] and above and day.month < above.month:
            day = read_date(f"{words} {above.year + 1}")
    return Period(day, day)


def date_in_name(name: str) -> date | None:
    """Return the last day that a file's name could mean, if the name holds a day or a month."""
    spaced = re.sub(r"(?<!\d)(\d{4})_?(\d\d)_?(\d\d)(?!\d)", r"\1-\2-\3", name).replace("_", " ")
    found = [when for when in WHEN.finditer(spaced) if not when["only_year"]]
    try:
        return max((read_period(when[0]).last for when in found), default=None)
    except ValueError:
        return None


def last_day_named(text: str, today: date) -> date:
    """Return the latest day that a text names, such as a question's deadline, or `today` if it names no later one."""
    days = [today]
    for when in WHEN.finditer(text):
        with suppress(ValueError):
            days.append(read_period(when[0], above=today).last)
    return max(days)


def without_dates(text: str) -> str:
    """Remove the dates from a text, with the word that leads up to each."""
    return _DATE_PHRASE.sub("", text)
