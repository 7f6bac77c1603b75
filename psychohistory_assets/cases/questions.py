"""Read a file of questions: an analyst's sheet, JSON in the plain form, or a platform's export."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.records import SIZE_LIMIT, Record, is_json, json_records, sheet_records
from branchwork_resources.workbooks import WORKBOOK_SUFFIXES, workbook_records
from psychohistory_assets.cases.dates import day_comes_first
from psychohistory_assets.cases.forms import record_id
from psychohistory_assets.cases.platforms import fatebook, metaculus, unpack_questions
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.question_forms import NAMES, column_value, read_question


@dataclass(frozen=True)
class QuestionFile:
    """The usable questions of a file, and the problems with its other rows."""

    questions: list[Question]
    problems: list[Problem]


def read_questions(path: Path, *, with_outcomes: bool = True) -> QuestionFile:
    """Read a file's usable questions, or refuse it if it has none. `with_outcomes=False` treats them all as open."""
    records = question_records(path)
    day_first, questions, problems = date_order(records), [], []
    for record in records:
        try:
            if record.fault:
                raise ValueError(record.fault)
            questions.append(read_question(record.fields, day_first, with_outcome=with_outcomes))
        except ValueError as error:
            problems.append(Problem(record.line, record_id(record.fields), str(error)))
    if not questions:
        cause = f"line {problems[0].line}: {problems[0].reason}" if problems else "it is empty"
        raise BranchworkError(f"{path} has no usable question ({cause}).")
    return QuestionFile(questions, problems)


def text_of(path: Path) -> str:
    """Return the text of a file, or of the questions in a download from Metaculus."""
    if not metaculus.is_download(path):
        return read_text(path, limit=SIZE_LIMIT)
    if (text := metaculus.download_file(path, metaculus.QUESTIONS)) is None:
        raise BranchworkError(f"{path} holds no {metaculus.QUESTIONS}; give a file, or a download from Metaculus.")
    return text


def question_records(path: Path) -> list[Record]:
    """Read the raw rows of a workbook, sheet, JSON file or platform export, one record for each question."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        if (rows := workbook_records(path, {}, _is_header)) is None:
            raise BranchworkError(f"{path} has no worksheet with a column named question; add a header.")
        return fatebook.gather_questions(rows)
    text = text_of(path)
    if is_json(text) or not text.strip():
        return list(unpack_questions(json_records(text, path), path))
    if (rows := question_rows(text, path)) is None:
        raise BranchworkError(f"{path} is neither JSON nor a sheet with a column named question; add a header.")
    return rows


def question_rows(text: str, path: Path) -> list[Record] | None:
    """Return a record for each question of a sheet, or None if the text is no sheet of questions."""
    rows = sheet_records(text, path, {}, _is_header)
    return rows and fatebook.gather_questions(metaculus.with_forecasts(rows, path))


def date_order(records: Iterable[Record]) -> bool | None:
    """Return whether the dates in these questions put the day before the month, or None if they do not show it."""
    return day_comes_first(
        str(column_value(record.fields, name)) for record in records for name in ("asked", "resolved")
    )


def _is_header(names: set[str]) -> bool:
    """Return whether these column names head a sheet of questions, or a sheet of IDs and outcomes."""
    has = {meaning for meaning, written in NAMES.items() if names.intersection(written.split())}
    return "question" in has or has >= {"id", "outcome"}
