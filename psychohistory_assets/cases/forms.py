"""Read a chain from either of the two forms in which it is written, `outcome_chain` and `levels`."""

import ast
import re
from contextlib import suppress
from datetime import date
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.case import (
    LONGEST_CHAIN,
    LONGEST_CONTEXT,
    LONGEST_EVENT,
    MOST_CANDIDATES,
    YES_NO,
    Case,
    Citation,
    Outcome,
    Seed,
    wording,
)
from psychohistory_assets.cases.dates import read_date

Fields = dict[str, Any]
_LONGEST_LIST = 4000


def read_case(fields: Fields, day_first: bool | None = None) -> Case:
    """Read a case from a record, or raise ValueError to say what is wrong."""
    nested = fields["seed"] if isinstance(fields.get("seed"), dict) else {}
    seed = Seed(
        event=event_text(nested.get("event") or fields.get("seed_event") or fields.get("event"), "the seed event"),
        date=_date(nested.get("date") or fields.get("seed_date") or fields.get("date"), "the seed", day_first),
        context=one_line(nested.get("context") or fields.get("context")),
    )
    steps = _in_order(_objects(fields.get("outcome_chain") or fields.get("levels"), "outcomes"))
    outcomes = tuple(_outcome(step, f"outcome {depth}", day_first) for depth, step in enumerate(steps, 1))
    is_question = len(outcomes) == 1 and wording(outcomes[0].event) in ("yes", "no")
    if is_question:
        answer, other = YES_NO if wording(outcomes[0].event) == "yes" else YES_NO[::-1]
        outcomes = (outcomes[0].model_copy(update={"event": answer, "alternatives": (other,)}),)
    return Case(
        case_id=record_id(fields) or f"case-{digest(seed.event, str(seed.date), length=8)}",
        seed=seed,
        outcomes=outcomes,
        kind="question" if is_question else "chain",
        domain=one_line(fields.get("domain") or nested.get("domain")),
        written_by=one_line(fields.get("written_by")),
    )


def typed_seed(event: str, day: str = "", context: str = "") -> Seed:
    """Validate the event, optional date and context that a user typed, and return them as a seed."""
    try:
        when = read_date(day) if day.strip() else None
        if len(one_line(context)) > (most := LONGEST_CONTEXT["chain"]):
            raise ValueError(f"the context is longer than {most:,} characters; shorten it, or give it as notes")
        return Seed(event=event_text(event, "the event"), date=when, context=one_line(context))
    except ValueError as error:
        raise BranchworkError(f"Cannot forecast: {error}.") from None


def record_id(fields: Fields) -> str:
    """Return a record's ID, or an empty string if it has none."""
    given = fields.get("case_id", fields.get("id"))
    return one_line(str(given)) if isinstance(given, str | int) else ""


def event_text(value: Any, what: str, longest: int = LONGEST_EVENT) -> str:
    """Return the value as one line. If it is empty or too long, raise a ValueError that calls it `what`."""
    text = one_line(value)
    if len(text) > longest:
        raise ValueError(f"{what} is longer than {longest} characters; shorten it")
    if not wording(text):
        raise ValueError(f"{what} is missing or is not text")
    return text


def one_line(value: Any) -> str:
    """Collapse a string's whitespace and replace invalid characters. Anything but a string gives an empty one."""
    return " ".join(value.encode(errors="replace").decode().split()) if isinstance(value, str) else ""


def objects_in(value: Any) -> list[Fields]:
    """Return the objects in a JSON list, or none if the value is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _date(value: Any, what: str, day_first: bool | None = None) -> date:
    """Read a required date. `what` names its owner in the error if it is missing."""
    if value in (None, ""):
        raise ValueError(f"{what} has no date")
    return read_date(value, day_first)


def read_number(value: Any) -> float | None:
    """Read a number, taking yes and true as 1, and no and false as 0. Anything else gives None."""
    try:
        words = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
        return float(words.get(str(value).strip(" .").lower(), value))
    except (TypeError, ValueError, OverflowError):
        return None


def read_list(value: Any) -> list[Any]:
    """Read a list from a cell: in brackets, or with bars, line breaks or semicolons between its items."""
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    if value.startswith("[") and len(value) <= _LONGEST_LIST:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return list(ast.literal_eval(value))
    return [part for part in re.split(r"[|\n]" if re.search(r"[|\n]", value) else ";", value) if part.strip()]


def _objects(value: Any, what: str) -> list[Fields]:
    """Return a value that must be a list of one or more JSON objects. `what` names it in errors."""
    if not value:
        raise ValueError(f"it has no {what}")
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f"its {what} must be a list of objects")
    return value


def _in_order(steps: list[Fields]) -> list[Fields]:
    """Sort a chain's steps by their `depth`, which must count from 1 without gaps."""
    if len(steps) > LONGEST_CHAIN:
        raise ValueError(f"it has more than {LONGEST_CHAIN} outcomes; split it")
    depths = [
        place if step.get("depth") in (None, "") else read_number(step["depth"]) for place, step in enumerate(steps, 1)
    ]
    if set(depths) != set(range(1, len(steps) + 1)):
        given = ", ".join(str(step.get("depth"))[:12] for step in steps)
        raise ValueError(f"its depths are {given}; number them from 1 with no gap or repeat")
    return [steps[depths.index(depth)] for depth in range(1, len(steps) + 1)]


def _outcome(step: Fields, what: str, day_first: bool | None) -> Outcome:
    """Read one step of a chain: the event that happened, its date, its alternatives and its source."""
    truth, others = step.get("event"), step.get("alternatives") or []
    if "candidates" in step:
        candidates = _objects(step["candidates"], f"candidates for {what}")
        true = [candidate for candidate in candidates if read_number(candidate.get("label")) == 1]
        if len(true) != 1:
            raise ValueError(f"{what} has {len(true)} candidates labelled 1; it needs exactly one")
        truth, others = true[0].get("event"), [other.get("event") for other in candidates if other is not true[0]]
    if not isinstance(others, list) or len(others) >= MOST_CANDIDATES:
        raise ValueError(f"the alternatives to {what} must be a list of at most {MOST_CANDIDATES - 1}")
    event = event_text(truth, what)
    alternatives = {
        wording(text): text for text in (event_text(other, f"an alternative to {what}") for other in others)
    }
    if wording(event) in alternatives:
        raise ValueError(f"{what} is also listed as its own alternative")
    source = one_line(step.get("source"))
    return Outcome(
        event=event,
        date=read_date(step["date"], day_first) if step.get("date") else None,
        alternatives=tuple(alternatives.values()),
        citation=Citation(source=source, passage=one_line(step.get("passage"))) if source else None,
    )
