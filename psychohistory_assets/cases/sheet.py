"""Read a spreadsheet that has one row for each outcome, and gather its rows into cases."""

import re
from pathlib import Path

from branchwork_resources.records import Record, sheet_records
from psychohistory_assets.cases.case import wording

_NAMES = {
    "case_id": "id case caseid",
    "seed_event": "seed seedevent",
    "seed_date": "seeddate",
    "context": "seed_context background",
    "depth": "step level outcome_depth",
    "event": "outcome outcome_event actual_event",
    "date": "outcome_date event_date",
    "alternatives": "alternative",
}
_ALIASES = {alias: name for name, aliases in _NAMES.items() for alias in aliases.split()}
_SEED_COLUMNS = ("case_id", "seed_event", "seed_date", "context", "domain", "written_by")


def outcome_rows(text: str, path: Path) -> list[Record] | None:
    """Read the rows of a sheet that has one outcome on each. Returns None if the text is not such a sheet."""
    return sheet_records(text, path, _ALIASES, lambda names: {"seed_event", "seed_date", "event"} <= names)


def gather(rows: list[Record]) -> list[Record]:
    """Gather rows into cases. A row with no seed continues the case that has its ID, or else the case above it."""
    cases: list[Record] = []
    latest: dict[tuple[str, ...], int] = {}
    index = None
    for row in rows:
        case_id, event, day = (wording(row.fields.get(name, "")) for name in _SEED_COLUMNS[:3])
        if event or case_id:
            index = latest.get((case_id, event, day) if day else (case_id, event) if event else (case_id,))
        if index is None or (event and _has_depth(cases[index], row)):
            index = len(cases)
            cases.append(Record(row.line, {"outcome_chain": []}))
            latest |= dict.fromkeys([(case_id,), (case_id, event), (case_id, event, day)], index)
        fields = cases[index].fields
        fields |= {name: row.fields[name] for name in _SEED_COLUMNS if row.fields.get(name) and name not in fields}
        if any(row.fields.get(name) for name in ("event", "date")):
            fields["outcome_chain"].append(row.fields | {"alternatives": _alternatives(row)})
        if row.fault:
            cases[index] = Record(cases[index].line, fields, row.fault)
    return cases


def _has_depth(case: Record, row: Record) -> bool:
    """Return whether a case already has an outcome at this row's step of the chain."""
    depth = row.fields.get("depth")
    return bool(depth) and any(step.get("depth") == depth for step in case.fields["outcome_chain"])


def _alternatives(row: Record) -> list[str]:
    """Return the events that a row lists as alternatives to what happened."""
    cells = [cell for name, cell in row.fields.items() if re.fullmatch(r"alternatives?(_?\d+)?", name)]
    return [part for cell in cells for part in re.split(r"[|\n]", cell) if part.strip()]
