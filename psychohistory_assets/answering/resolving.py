"""Adding outcomes to the ledger."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.answering import ledger
from psychohistory_assets.answering.track_record import Tracked, tracked_questions
from psychohistory_assets.cases.case import wording
from psychohistory_assets.cases.dates import read_date
from psychohistory_assets.cases.exports import plain_form
from psychohistory_assets.cases.forms import Fields, identify, read_number
from psychohistory_assets.cases.question_forms import given, question_text, read_outcome, resolution_day
from psychohistory_assets.cases.questions import date_order, question_records
from psychohistory_assets.cases.records import Problem, Record


def outcomes_in(file: str | None, typed: Mapping[str, str]) -> list[Record]:
    return question_records(Path(file)) if file else [Record(0, dict(typed))] if typed else []


def resolve(records: Sequence[Record], *, correct: bool = False) -> tuple[int, list[str]]:
    """How many outcomes were added, and remarks on the rows that gave none.

    An outcome that differs from the one recorded is set aside, unless it is to `correct` it. Both lines then stay.
    """
    index: defaultdict[str, list[Tracked]] = defaultdict(list)
    for tracked in tracked_questions()[0]:
        for key in {tracked.question.id, wording(tracked.question.text)}:
            index[key].append(tracked)
    day_first, unknown, problems = date_order(records), 0, []
    new: dict[int, tuple[str, date]] = {}
    for record in records:
        try:
            if record.fault:
                raise ValueError(record.fault)
            fields = plain_form(record.fields)
            named = _named(fields, index, day_first)
            new |= _outcomes(fields, named, new, day_first, correct)
            unknown += not named
        except ValueError as error:
            problems.append(Problem(record.line, identify(record.fields), str(error)))
    bodies = [{"forecast": line, "outcome": outcome, "resolved": str(day)} for line, (outcome, day) in new.items()]
    if records and unknown + len(problems) == len(records):
        cause = problems[0] if problems else "no such question is in the ledger; check its ID, or ask it first"
        raise BranchworkError(f"Nothing was resolved ({cause}).")
    remarks = [*map(str, problems), *([f"Rows that name no question in the ledger: {unknown}"] if unknown else [])]
    return len(ledger.append("outcome", bodies)) if bodies else 0, remarks


def _named(fields: Fields, index: defaultdict[str, list[Tracked]], day_first: bool | None) -> list[Tracked]:
    """The questions with a row's ID and wording, as far as it gives them, and of its day if there are any such."""
    name = str(given(fields, "id") or "").strip()
    text = wording(question_text(fields, day_first)) if given(fields, "question") else ""
    found = index[name or text] or index[f"{name}@{fields.get('resolution_date')}"]
    found = [tracked for tracked in found if text in ("", wording(tracked.question.text))]
    asked = read_date(written, day_first) if (written := given(fields, "asked")) else None
    of_that_day = [tracked for tracked in found if asked in (None, tracked.question.asked)]
    found = of_that_day or (found if name else [])
    if len({wording(tracked.question.text) for tracked in found}) > 1:
        raise ValueError("several questions have this ID; give the question's text as well")
    return found


def _outcomes(
    fields: Fields, named: Iterable[Tracked], new: dict[int, tuple[str, date]], day_first: bool | None, correct: bool
) -> dict[int, tuple[str, date]]:
    found = {}
    for tracked in named if read_number(fields.get("resolved", True)) != 0 else ():
        question, line = tracked.question, tracked.first.number
        if not (outcome := read_outcome(given(fields, "outcome"), question.options)):
            continue
        day = resolution_day(fields, day_first) or date.today()
        if day < question.asked:
            raise ValueError(f"it resolved on {day}, before it was asked on {question.asked}")
        if line in new and new[line][0] != outcome:
            raise ValueError(f"an earlier row resolves it to {new[line][0]}")
        if question.outcome not in (None, outcome) and not correct:
            raise ValueError(f"it has already resolved to {question.outcome}; give --correct if that was a mistake")
        if question.outcome != outcome or (correct and question.resolved != day):
            found[line] = outcome, day
    return found
