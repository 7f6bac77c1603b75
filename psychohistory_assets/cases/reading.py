"""Read a case file, and set aside the cases that would mislead training or scoring."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import Record, is_json, json_records
from branchwork_resources.workbooks import WORKBOOK_SUFFIXES
from psychohistory_assets.cases.case import LONGEST_CONTEXT, Case, wording
from psychohistory_assets.cases.dates import day_comes_first, is_ambiguous
from psychohistory_assets.cases.forms import read_case, record_id
from psychohistory_assets.cases.platforms import unpack_questions
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.question_forms import is_question, read_question
from psychohistory_assets.cases.questions import date_order, question_records, question_rows, text_of
from psychohistory_assets.cases.sheet import gather, outcome_rows
from psychohistory_assets.words import stems

Lined = list[tuple[int, Case]]


@dataclass(frozen=True)
class CaseFile:
    """What was found in a file of `read` records. `open` questions can be asked, but not trained on or scored."""

    read: int
    usable: list[Case]
    problems: list[Problem]
    open: list[Question]


def read_cases(path: Path, *, keep_placeholders: bool = False) -> CaseFile:
    """Read a file of cases or questions, and sort them into usable ones, open questions and problems.

    Cases that share a filler outcome with unrelated ones are set aside, unless `keep_placeholders` is set.
    """
    records, day_first, problems = _records(path)
    cases: Lined = []
    unresolved = []
    for record in records:
        try:
            if record.fault:
                raise ValueError(record.fault)
            if not is_question(record.fields):
                case = read_case(record.fields, day_first)
            elif (question := read_question(record.fields, day_first)).outcome:
                case = question.as_case()
            else:
                unresolved.append(question)
                continue
            require_no_hindsight(case)
            cases.append((record.line, case))
        except ValueError as error:
            problems.append(Problem(record.line, record_id(record.fields), str(error)))
    placeholders = _placeholders([case for _, case in cases if case.kind == "chain"])
    kept: Lined = []
    for line, case in cases:
        if shared := [outcome.event for outcome in case.outcomes if wording(outcome.event) in placeholders]:
            reason = f"{shared[0]!r} is a placeholder shared by unrelated cases"
            problems.append(Problem(line, case.case_id, reason, usable=keep_placeholders))
        if keep_placeholders or not shared:
            kept.append((line, case))
    problems += _remarks(kept)
    problems.sort(key=lambda problem: problem.line)
    return CaseFile(len(records), [case for _, case in kept], problems, unresolved)


def require_usable(found: CaseFile, path: Path) -> None:
    """Raise an error that names the cause if the file has no case that can be trained on or scored."""
    if not found.usable:
        faults = [f"line {problem.line}: {problem.reason}" for problem in found.problems if not problem.usable]
        cause = "its questions have not resolved; `forecast ask` takes them" if found.open else faults[0]
        raise BranchworkError(f"{path} has no usable case ({cause}).")


def _records(path: Path) -> tuple[list[Record], bool | None, list[Problem]]:
    """Return a file's records, whether its dates put the day first, and any remark about that."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES and (records := question_records(path)):
        return records, date_order(records), []
    text = text_of(path)
    remarks = []
    if is_json(text) or not text.strip():
        records = list(unpack_questions(json_records(text, path), path))
        day_first = date_order(record for record in records if is_question(record.fields))
    elif (rows := outcome_rows(text, path)) is not None:
        dates = [(row, row.fields.get(name, "")) for row in rows for name in ("seed_date", "date")]
        records, day_first = gather(rows), day_comes_first(written for _, written in dates)
        unclear = next(((row, written) for row, written in dates if is_ambiguous(written)), None)
        if unclear and day_first is not None:
            order = "day" if day_first else "month"
            reason = f"ambiguous dates such as {unclear[1]!r} are read {order} first, as the sheet's other dates are"
            remarks.append(Problem(unclear[0].line, record_id(unclear[0].fields), reason, usable=True))
    elif (rows := question_rows(text, path)) is not None and all(is_question(row.fields) for row in rows):
        records, day_first = rows, date_order(rows)
    else:
        raise BranchworkError(
            f"{path} is neither JSON nor a sheet with the column question, or with seed_event, seed_date and event; "
            "give JSON Lines, a JSON array, or CSV with one row for each question or outcome."
        )
    if not records:
        raise BranchworkError(f"{path} holds no cases; add at least one.")
    return records, day_first, remarks


def require_no_hindsight(case: Case) -> None:
    """Raise ValueError if the outcomes run backwards in time, or if the seed already quotes one."""
    latest, known = case.date, f" {wording(case.seed.event)} {wording(case.seed.context)} "
    for depth, outcome in enumerate(case.outcomes, 1):
        if outcome.date and outcome.date < latest:
            raise ValueError(f"the chain runs backwards: outcome {depth} is dated {outcome.date}, before {latest}")
        latest, said = outcome.date or latest, wording(outcome.event)
        if case.kind == "chain" and said.count(" ") >= 2 and f" {said} " in known:
            raise ValueError(f"the seed or its context gives away outcome {depth}")


def _placeholders(cases: list[Case]) -> set[str]:
    """Find the outcomes that look like filler, because unrelated cases share them.

    An outcome is suspect if it follows three different seeds, or is part of a chain that two seeds have in common. It
    is filler if it shares words with at most half of those seeds. Short answers, such as Yes, are exempt.
    """
    followed: defaultdict[str, dict[str, Case]] = defaultdict(dict)
    chains: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for case in cases:
        if case.seed.event.endswith("?") or all(len(outcome.event.split()) <= 2 for outcome in case.outcomes):
            continue
        seed, chain = wording(case.seed.event), tuple(wording(outcome.event) for outcome in case.outcomes)
        chains[chain].add(seed)
        for outcome in chain:
            followed[outcome][seed] = case
    suspects = {outcome for outcome, seeds in followed.items() if len(seeds) >= 3}
    suspects |= {outcome for chain, seeds in chains.items() if len(seeds) > 1 and len(chain) > 1 for outcome in chain}

    def related(outcome: str) -> int:
        """Count the starting events, among those that an outcome follows, that share a word with it."""
        seeds = [case.seed for case in followed[outcome].values()]
        return sum(bool(stems(outcome) & stems(f"{seed.event} {seed.context}")) for seed in seeds)

    return {outcome for outcome in suspects if related(outcome) <= len(followed[outcome]) / 2}


def _remarks(cases: Lined) -> Iterator[Problem]:
    """Yield the problems that do not set a case aside, such as a repeated ID."""
    first_line: dict[tuple[str, str], int] = {}
    for line, case in cases:
        for what, value in (("ID", case.case_id), ("seed", wording(case.seed.event))):
            if (what, value) in first_line:
                reason = f"repeated {what}, first on line {first_line[what, value]}"
                reason += "; both are kept in one split" if case.kind == "chain" else ""
                yield Problem(line, case.case_id, reason, usable=True)
            first_line.setdefault((what, value), line)
        if case.kind == "chain" and len(case.seed.context) > (most := LONGEST_CONTEXT["chain"]):
            yield Problem(line, case.case_id, f"a model reads only {most:,} characters of its context", usable=True)
        if not all(outcome.date for outcome in case.outcomes):
            reason = "an outcome has no date, so it can be scored but not trained on"
            yield Problem(line, case.case_id, reason, usable=True)
