"""Store and load a batch's cases and splits."""

from collections.abc import Sequence
from dataclasses import asdict

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage.tables import Row, Table, Tables
from psychohistory_assets.cases.case import Case
from psychohistory_assets.cases.problem import Problem
from psychohistory_assets.cases.splits import PlacedCase, Split
from psychohistory_assets.tables import CASES, PROBLEMS, SPLITS


def store_cases(tables: Tables, batch_id: str, cases: Sequence[Case], problems: Sequence[Problem]) -> None:
    """Replace a batch's stored cases, and the problems that were found in reading them."""
    tables[PROBLEMS].replace(batch_id, map(asdict, problems))
    tables[CASES].replace(
        batch_id,
        (
            _row(position, case)
            | {"kind": case.kind, "seed_event": case.seed.event, "seed_date": case.date, "verified": case.verified}
            for position, case in enumerate(cases)
        ),
    )


def stored_cases(tables: Tables, batch_id: str) -> list[Case]:
    """Load a batch's cases in their original order."""
    return [Case.model_validate_json(row["case"]) for row in _in_order(tables, CASES, batch_id)]


def store_splits(tables: Tables, batch_id: str, placed: Sequence[PlacedCase]) -> None:
    """Replace a batch's stored assignment of cases to training, validation and test."""
    tables[SPLITS].replace(
        batch_id,
        (
            _row(position, item.case) | {"story": item.story, "split": item.split, "learnable": item.learnable}
            for position, item in enumerate(placed)
        ),
    )


def stored_splits(tables: Tables, batch_id: str) -> list[PlacedCase]:
    """Load a batch's cases, each with the split that it belongs to."""
    return [
        PlacedCase(Case.model_validate_json(row["case"]), row["story"], row["split"], row["learnable"])
        for row in _in_order(tables, SPLITS, batch_id)
    ]


def splits_version(placed: Sequence[PlacedCase]) -> str:
    """Return a hash that changes whenever a case or its place in the split does."""
    return digest([(item.case.model_dump_json(), item.split, item.learnable) for item in placed])


def learnable(placed: Sequence[PlacedCase], split: Split) -> list[Case]:
    """Return the split's cases, with only the outcomes that are early enough to train on."""
    return [
        item.case.model_copy(update={"outcomes": item.case.outcomes[: item.learnable]})
        for item in placed
        if item.split == split and item.learnable
    ]


def required_rows(tables: Tables, table: Table, batch_id: str) -> list[Row]:
    """Return a batch's rows of a table, or raise an error that says to run the batch if there are none."""
    if rows := list(tables[table].rows(batch_id)):
        return rows
    raise BranchworkError(f"{table.name} has nothing for {batch_id}; run `branchwork forecast run {batch_id}`.")


def _row(position: int, case: Case) -> Row:
    """Return the table row that stores a case."""
    return {"position": position, "case_id": case.case_id, "case": case.model_dump_json()}


def _in_order(tables: Tables, table: Table, batch_id: str) -> list[Row]:
    """Return a batch's rows from a table, sorted by position."""
    return sorted(required_rows(tables, table, batch_id), key=lambda row: row["position"])
