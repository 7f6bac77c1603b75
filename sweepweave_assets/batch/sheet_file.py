"""Reads a file of premises: CSV, an Excel or OpenDocument workbook, or JSON Lines."""

import re
from collections.abc import Collection
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from branchwork_resources.phrases import nearest
from branchwork_resources.progress import log
from branchwork_resources.records import SIZE_LIMIT, Record, is_json, json_records, sheet_records
from branchwork_resources.workbooks import WORKBOOK_SUFFIXES, workbook_records

SHEET_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".txt", *WORKBOOK_SUFFIXES)
_IDEAS = {"premise", "outline"}
_NOTHING = re.compile(r"\s*(?:#?n/a|nan|null|none|[-–—]+)\s*", re.IGNORECASE)


def read_sheet(path: Path, story_keys: Collection[str], in_prompts: Collection[str]) -> list[Record]:
    """Read a file of premises, and return the rows that say something about a story.

    `in_prompts` has the column names that the batch's prompt templates use.
    """
    useful = {*story_keys, *in_prompts}
    # A title above the header may hold a word such as "cast", so a line that names the premise is looked for first.
    records = _records(path, story_keys, _IDEAS) or _records(path, story_keys, useful)
    if not records:
        raise BranchworkError(f"{path} has no rows under a header with a `premise` column; add one on its first line.")
    if faulty := next((record for record in records if record.fault), None):
        raise BranchworkError(f"{path}, line {faulty.line}: {faulty.fault}.")
    names = list(dict.fromkeys(name for record in records for name in record.fields if name))
    others = [name for name in names if name not in story_keys]
    if others and _IDEAS.isdisjoint(names) and set(others).isdisjoint(in_prompts):
        raise BranchworkError(
            f"{path} has no `premise` or `outline` column, so the writer would never see its column "
            f"`{nearest('premise', others) or others[0]}`; rename the column that holds the ideas to `premise`."
        )
    kept = []
    for record in records:
        for name in record.fields.keys() & story_keys:
            if _NOTHING.fullmatch(str(record.fields[name])):  # The writer would take "N/A" for a genre or a name.
                del record.fields[name]
        said = {name for name, cell in record.fields.items() if cell and re.search(r"\w", str(cell))}
        if said & useful:
            kept.append(record)
            if _IDEAS.intersection(names) and not said & _IDEAS:
                log.warning("%s, line %d has no premise or outline of its own.", path, record.line)
        elif said.intersection(others):
            log.warning("%s, line %d says nothing about a story, so it is left out.", path, record.line)
    return kept


def _records(path: Path, story_keys: Collection[str], header: set[str]) -> list[Record] | None:
    """Read the rows under the first line that has one of the names in `header`."""
    aliases = {name: name for name in story_keys}
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return workbook_records(path, aliases, lambda names: bool(names & header))
    text = read_text(path, limit=SIZE_LIMIT)
    if is_json(text):
        return list(json_records(text, path))
    return sheet_records(text, path, aliases, lambda names: bool(names & header))
