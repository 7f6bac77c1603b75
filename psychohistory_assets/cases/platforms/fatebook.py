"""Read Fatebook's export, which has a row for each forecast and so several for a question."""

from collections import defaultdict

from branchwork_resources.digest import digest
from branchwork_resources.records import Record
from psychohistory_assets.cases.forms import Fields


def gather_questions(rows: list[Record]) -> list[Record]:
    """Merge the rows of a Fatebook export into one record for each question. Other sheets are returned unchanged.

    The user's own forecasts, scores, notes and comments are not read, since they may be from after the outcome.
    """
    if not rows or not {"question_title", "question_created_at", "forecast_scale_0_1"} <= rows[0].fields.keys():
        return rows
    by_question: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for row in rows:
        by_question[row.fields.get("question_title", ""), row.fields.get("question_created_at", "")].append(row)
    return [_question(title, created, group) for (title, created), group in by_question.items()]


def _question(title: str, created: str, rows: list[Record]) -> Record:
    """Combine the rows of one Fatebook question into a record with its options and outcome."""

    def resolution(cells: Fields) -> str:
        """Return how a row was resolved, in capitals, such as `YES` or `AMBIGUOUS`."""
        return str(cells.get("resolution") or cells.get("question_resolution") or "").upper()

    every = [row.fields for row in rows]
    options = {
        cells["multiple_choice_option"]: resolution(cells) for cells in every if cells.get("multiple_choice_option")
    }
    outcome, fault = resolution(every[0]), next((row.fault for row in rows if row.fault), None)
    if options and "AMBIGUOUS" not in options.values():
        right = [option for option, said in options.items() if said == "YES"]
        outcome = right[0] if right else ""
        if len(right) > 1 or (not right and all(options.values())):
            fault = f"{len(right)} of its options came true, and a question needs exactly one"
    days = (cells.get("resolved_at") or cells.get("question_resolved_at") or "" for cells in every)
    plain = {
        "id": f"fatebook-{digest(title, created, length=8)}",
        "question": title,
        "asked": created,
        "options": list(options),
        "outcome": outcome,
        "resolved": max(days),
        "tags": every[0].get("question_tags"),
    }
    return Record(rows[0].line, plain, fault)
