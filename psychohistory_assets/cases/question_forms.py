"""Read one question from its columns, under the various names that people give them."""

import json
import math
import re
from contextlib import suppress
from datetime import date
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.records import field_name
from psychohistory_assets.cases.case import MOST_CANDIDATES, YES_NO, wording
from psychohistory_assets.cases.dates import read_date
from psychohistory_assets.cases.forms import Fields, event_text, one_line, read_list, read_number
from psychohistory_assets.cases.later_text import known_on
from psychohistory_assets.cases.platforms import plain_form
from psychohistory_assets.cases.question import KNOWN_PREFIX, LONGEST_QUESTION, Question

NAMES = {
    "id": "id case_id question_id qid",
    "question": "question question_text question_title",
    "asked": "asked asked_on date_asked asked_date ask_date forecast_date opened open_date open_time created "
    "created_at question_created_at date asked_at as_of as_of_date question_date date_opened opened_on opened_at "
    "date_created created_on",
    "background": "background description context",
    "options": "options choices answers",
    "crowd": "crowd crowd_probability crowd_forecast market_probability market_price community_prediction",
    "outcome": "outcome answer result resolution resolved_to",
    "resolved": "resolution_date resolved_on date_resolved resolved_date resolve_date resolved_at resolved",
    "url": "url",
    "kind": "question_type",
}
"""For each meaning, the columns that can hold it. The first that a record fills in is used."""
_MEANINGFUL = {name for names in NAMES.values() for name in names.split()}
_HINDSIGHT = re.compile(
    rf"(?!{KNOWN_PREFIX}|resolution_criteria)(?:\w+_)?"
    r"(?:resol|outcome|result|final|actual|brier|scor|correct|settled|verdict|happen|accuracy)"
)
"""Columns that are never read as context, whether or not the question has resolved."""
_AUXILIARY = r"(?:will|would|shall|should|can|could|might|is|are|was|were|do|does|did|has|have)"
_CLAUSE_START = r"(?:^|[,:;.\])] )"
_QUESTION_WORD = re.compile(
    rf"{_CLAUSE_START}(?:(?:by|on|in|at|to|for|until|from|of|with) )?"
    r"(?:how|what|which|(?!(?-i:WHO))who(?:m|se)?|where|when)\b|\b(?:what|when|whom?|how \w+)\?",
    re.IGNORECASE,
)
_ASKS_FOR_CHANCE = re.compile(r"\b(?:how (?:likely|probable)|what.{0,12}(?:probability|chance|odds|likelihood))", re.I)
_YES_OR_NO_CLAUSE = re.compile(
    rf"{_CLAUSE_START}{_AUXILIARY} |^(?:when|where) (?!{_AUXILIARY} ).+ will (?:the|an?|it|there) ", re.IGNORECASE
)
_OPEN_CLAUSE = re.compile(
    rf"{_CLAUSE_START}(?:\w+ )?(?:how|what(?! if ))\b|^(?:\w+ )?which |^(?!(?-i:WHO))who\b"
    rf"|^when(?:,| \(| {_AUXILIARY} )",
    re.IGNORECASE,
)
"""A question word that stays open whatever follows, as in "How many seats, out of 150, will Labour win?"."""
_QUANTITY = re.compile(
    rf"\bhow (?:many|much)\b|^(?:the )?(?:number|date|amount|price|percentage|share) of (?!.* {_AUXILIARY} )(?!.*\?)"
    r"|^(?:estimate|predict|name) the (?!probability|chance)|\((?:in )?(?:%|percent)\)\??$|^(?:what|when) will .*\?$",
    re.IGNORECASE,
)
_CONTINUOUS = "numeric", "number", "date", "discrete", "continuous"
_ANNULLED = "annul", "annulled", "ambiguous", "cancel", "cancelled", "canceled", "void", "voided"
AUTOMATIC_ID = re.compile(r"question-[0-9a-f]{8}")
_BLANK = re.compile(r"\{([a-z]+(?:_[a-z]+)+)\}")
_OPEN = "", "open", "pending", "unresolved", "tbd", "n a", "na", "nan", "none", "null"


class AnnulledError(ValueError):
    """The question was withdrawn, and has no outcome."""


def is_question(fields: Fields) -> bool:
    """Return whether a record holds a question, and not a chain of events."""
    return any(name in fields for name in (*NAMES["question"].split(), "group_of_questions", "aggregations"))


def column_value(fields: Fields, meaning: str) -> Any:
    """Return a record's value for one of the meanings in `NAMES`, under whichever column name it has, or None."""
    return next((fields[name] for name in NAMES[meaning].split() if fields.get(name) not in (None, "", [])), None)


def read_question(record: Fields, day_first: bool | None = None, *, with_outcome: bool = True) -> Question:
    """Read a question, or raise ValueError to say what is wrong. An open question with no date is asked today.

    Without its outcome, a resolved question is returned as it stood on the day that it was asked.
    """
    fields = plain_form(record)
    asked = read_date(written, day_first) if (written := column_value(fields, "asked")) else None
    day, text = asked or date.today(), question_text(fields, day_first)
    _require_options(fields, text)
    options = _options(column_value(fields, "options"))
    question = Question(
        id=_cell(column_value(fields, "id")) or f"question-{digest(wording(text), str(asked), options, length=8)}",
        text=text,
        asked=day,
        background=known_on(day, _filled(one_line(column_value(fields, "background")), fields, day_first)),
        options=options,
        crowd=_crowd(column_value(fields, "crowd"), options),
        context={
            name: cell
            for name, value in fields.items()
            if name and name not in _MEANINGFUL and not _HINDSIGHT.match(name) and (cell := known_on(day, _cell(value)))
        },
        source=one_line(fields.get("url") or fields.get("source")),
    )
    try:
        outcome = read_outcome(column_value(fields, "outcome"), options)
    except ValueError as error:
        if with_outcome or isinstance(error, AnnulledError):
            raise
        return question.before_outcome()
    if not outcome:
        return question
    if not with_outcome:
        return question.before_outcome()
    if not asked:
        raise ValueError("the question has an outcome but no date; say when it was `asked`")
    if (resolved := resolution_day(fields, day_first)) and resolved < asked:
        raise ValueError(f"it resolved on {resolved}, before it was asked on {asked}")
    return question.model_copy(update={"outcome": outcome, "resolved": resolved})


def question_text(fields: Fields, day_first: bool | None) -> str:
    """Return a record's question with any blanks filled in, or raise ValueError if it is not a usable question."""
    text = _filled(event_text(column_value(fields, "question"), "the question", LONGEST_QUESTION), fields, day_first)
    if re.fullmatch(r"[A-Za-z]+:?", text):
        raise ValueError(f"{text!r} is one word, and not a question")
    if blank := _BLANK.search(text):
        raise ValueError(f"the question is a template with no value for {blank[0]}; fill it in")
    return text


def read_outcome(written: Any, options: tuple[str, ...]) -> str | None:
    """Return the option that `written` names, or None for a question that is still open."""
    said = wording(_cell(written))
    if named := [option for option in options if wording(option) == said]:
        return named[0]
    if said in _OPEN:
        return None
    if said in _ANNULLED:
        raise AnnulledError(f"it was annulled (its outcome is {_cell(written)!r})")
    if options != YES_NO:
        raise ValueError(f"its outcome {_cell(written)[:60]!r} is not one of its options")
    if (number := read_number(written)) not in (0, 1):
        raise ValueError(f"the question has not resolved to Yes or No (1 or 0), but to {_cell(written)[:60]!r}")
    return "Yes" if number else "No"


def resolution_day(fields: Fields, day_first: bool | None) -> date | None:
    """Return the day from which the outcome was known.

    A record may have several such dates, such as a scheduled and an actual one. The latest that has come is taken, so
    that the outcome never counts as known too early.
    """
    days = list(filter(None, [_stated_resolution_day(fields, day_first)]))
    for name, value in fields.items():
        if _HINDSIGHT.match(name) and isinstance(value, str):
            with suppress(ValueError):
                days.append(
                    max(read_date(value, order) for order in ((True, False) if day_first is None else [day_first]))
                )
    return max([day for day in days if day <= date.today()] or days, default=None)


def _stated_resolution_day(fields: Fields, day_first: bool | None) -> date | None:
    """Read the first column for the day of resolution. Some sheets use `resolved` for whether, and not for when."""
    written = column_value(fields, "resolved")
    return None if written is None or read_number(written) in (0, 1) else read_date(written, day_first)


def _require_options(fields: Fields, text: str) -> None:
    """Refuse to take a question that asks for a number, a date or a name as one of Yes and No."""
    if column_value(fields, "options"):
        return
    kind = wording(_cell(column_value(fields, "kind") or fields.get("type")))
    is_binary = (
        kind == "binary"
        or (column_value(fields, "crowd") is not None and not _QUANTITY.search(text))
        or wording(_cell(column_value(fields, "outcome"))) in ("yes", "no")
    )
    if kind in _CONTINUOUS or (_is_open_ended(text) and not is_binary):
        raise ValueError("it cannot be answered with Yes or No; list its `options`, or reword it")


def _is_open_ended(text: str) -> bool:
    """Return whether the wording asks for a number, a date or a name. Any rules after the question are not read."""
    asked = "".join(text.partition("?")[:2])
    if _ASKS_FOR_CHANCE.search(asked):
        return False
    if clause := _YES_OR_NO_CLAUSE.search(asked):
        return bool(_OPEN_CLAUSE.search(asked[: clause.end()]))
    return bool(_QUESTION_WORD.search(asked) or _QUANTITY.search(asked))


def _cell(value: Any) -> str:
    """Return any value as one line of text."""
    if value in (None, [], {}):
        return ""
    return one_line(json.dumps(value) if isinstance(value, list | dict) else str(value))


def _filled(template: str, fields: Fields, day_first: bool | None) -> str:
    """Fill in blanks such as {resolution_date} from the record's columns."""

    def fill(blank: re.Match[str]) -> str:
        """Return a placeholder's value, or keep the placeholder if it has none or would reveal the outcome."""
        if blank[1] == "resolution_date":
            return str(_stated_resolution_day(fields, day_first) or blank[0])
        if blank[1] == "forecast_due_date" and (asked := column_value(fields, "asked")):
            return str(read_date(asked, day_first))
        return blank[0] if _HINDSIGHT.match(blank[1]) else _cell(fields.get(blank[1])) or blank[0]

    return _BLANK.sub(fill, template)


def _options(written: Any) -> tuple[str, ...]:
    """Read a question's options, which are yes and no unless it lists others."""
    if written is None or wording(_cell(written)) in ("yes no", "no yes", "true false", "false true"):
        return YES_NO
    options = tuple(event_text(_cell(option), "an option") for option in read_list(written))
    if not 2 <= len(options) <= MOST_CANDIDATES or len(set(map(wording, options))) < len(options):
        raise ValueError(f"it needs 2 to {MOST_CANDIDATES} different options, with | between them")
    return options


def _crowd(written: Any, options: tuple[str, ...]) -> tuple[float, ...] | None:
    """Read a probability for each option. For Yes and No, one number is the probability of Yes."""
    if wording(_cell(written)) in _OPEN:
        return None
    parts = [written.get(field_name(option)) for option in options] if isinstance(written, dict) else read_list(written)
    if options == YES_NO and len(parts) != 1 and not isinstance(written, dict):
        raise ValueError("the crowd's probability must be one number, that of Yes")
    chances = [_probability(part) for part in parts]
    if len(options) == 2 and len(chances) == 1:
        chances.append(1 - chances[0])
    if len(chances) != len(options) or not any(chances):
        raise ValueError(f"the crowd needs a probability for each of the {len(options)} options")
    return tuple(chance / math.fsum(chances) for chance in chances)


def _probability(written: Any) -> float:
    """Read the crowd's probability, written as `0.35` or `35%`."""
    text = _cell(written).replace(",", ".")
    if (number := read_number(text.removesuffix("%"))) is None:
        raise ValueError(f"the crowd's probability {text[:60]!r} is not a number")
    if not 0 <= (number := number / 100 if text.endswith("%") else number) <= 1:
        raise ValueError(f"the crowd's probability {text} is outside 0 to 1; write 0.35 or 35%")
    return number
