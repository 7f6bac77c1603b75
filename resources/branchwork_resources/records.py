"""Read the records of a JSON Lines file, a JSON array or a spreadsheet, each with its line number."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text

SIZE_LIMIT = 64 * 2**20
HEADER_WITHIN = 20
_SPACE = re.compile(r"\s*")
_DATE_CELL = re.compile(r"\[?(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T \d:]*|(\d\d? )?\w{3,9},? (\d\d?,? )?\d{4})\]?")


@dataclass(frozen=True)
class Record:
    """One row or JSON object. If it could not be read properly, `fault` says why."""

    line: int
    fields: dict[str, Any]
    fault: str | None = None


def field_name(written: str) -> str:
    """Normalise a column's name, so that `Seed Event`, `seed-event` and `seedEvent` all give `seed_event`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", written).lower()))


_DECODER = json.JSONDecoder(object_pairs_hook=lambda pairs: {field_name(key): value for key, value in pairs})


def is_json(text: str) -> bool:
    """Return whether a file's text looks like JSON or JSON Lines, and not like a spreadsheet."""
    return re.match(r"\s*(\{|\[\s*[{\]])", text) is not None or re.search(r'(?m)^\{\s*"', text[:20_000]) is not None


def json_records(text: str, path: Path) -> Iterator[Record]:
    """Yield the objects of a JSON array or a JSON Lines file. A broken line yields a record with a `fault`.

    An object may also be spread over several lines.
    """
    in_array = re.match(r"\s*\[\s*[{\]]", text) is not None
    between = re.compile(r"[\s,\[\]]*") if in_array else _SPACE
    position, counted, line = 0, 0, 1
    while (position := between.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        line_end = found if (found := text.find("\n", position)) >= 0 else len(text)
        # An error costs time in proportion to the text before it, so a line is decoded apart where it can be.
        whole = in_array or text[position:line_end].strip() == "{"
        try:
            value, end = _DECODER.raw_decode(text, position) if whole else _DECODER.raw_decode(text[position:line_end])
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply or holds too long a number")
            if whole:
                at = getattr(error, "lineno", line)
                raise BranchworkError(f"{path}, line {at} is not valid JSON ({cause}); correct it.") from None
            yield Record(line, {}, f"it is not valid JSON ({cause})")
            position = line_end
            continue
        position = end if whole else position + end
        if not whole and text[position:line_end].strip() == ",":
            position = line_end
        yield Record(line, value) if isinstance(value, dict) else Record(line, {}, "it is not a JSON object")


def strict_records(path: Path, *required: str) -> Iterator[Record]:
    """Yield the records of a JSON file, and refuse the file at the first that is broken or incomplete."""
    for record in json_records(read_text(path, limit=SIZE_LIMIT), path):
        missing = [name for name in required if record.fields.get(name) is None]
        if record.fault or missing:
            cause = record.fault or f"it has no `{missing[0]}`"
            raise BranchworkError(f"{path}, line {record.line}: {cause}; each line needs {' and '.join(required)}.")
        yield record


def sheet_records(
    text: str, path: Path, aliases: Mapping[str, str], is_header: Callable[[set[str]], bool]
) -> list[Record] | None:
    """Find the sheet's header and separator, and return the rows below it. Returns None if there is no header."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in [mark for mark in ",;\t|" if mark in line] or ["\t"]:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            if names := column_names(cells, aliases, is_header, f"{path}, line {start + 1}"):
                return list(_rows(lines, start + 1, names, separator, path))
    return None


def column_names(
    cells: list[str], aliases: Mapping[str, str], is_header: Callable[[set[str]], bool], where: str
) -> list[str] | None:
    """Return the columns' names if these cells are the header. Two columns called `tag` are `tag` and `tag_2`."""
    names = [aliases.get(field_name(cell), field_name(cell)) for cell in cells]
    if not is_header(set(names)):
        return None
    if twice := [name for name in aliases.values() if names.count(name) > 1]:
        raise BranchworkError(f"{where}: two columns mean {twice[0]}; rename one.")
    repeats = (names[: place + 1].count(name) for place, name in enumerate(names))
    return [f"{name}_{repeat}" if name and repeat > 1 else name for name, repeat in zip(names, repeats, strict=True)]


def _rows(lines: list[str], start: int, names: list[str], separator: str, path: Path) -> Iterator[Record]:
    """Yield the records below a header, skipping empty rows and repeats of the header."""
    header = [field_name(cell) for cell in next(csv.reader([lines[start - 1]], delimiter=separator))]
    while start < len(lines):
        row, length = _row(lines, start, separator, path)
        cells, line, start = [cell.strip() for cell in row], start + 1, start + length
        if any(cells) and not (field_name(cells[0]) == header[0] and list(map(field_name, cells)) == header):
            fault = f"line {line} has more cells than the header; put quotes around text that holds {separator!r}"
            yield Record(line, dict(zip(names, cells, strict=False)), fault if any(cells[len(names) :]) else None)


def _row(lines: list[str], start: int, separator: str, path: Path) -> tuple[list[str], int]:
    """Return a row's cells and its number of lines. A quotation mark that would swallow other rows is taken as text."""
    rest = (lines[index] for index in range(start, len(lines)))
    reader, plain = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True), lines[start]
    try:
        row = next(reader)
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == 1:
            raise BranchworkError(f"{path}, line {start + 1} has too long a cell; shorten it.") from None
        return plain.split(separator), 1
    swallowed = lines[start + 1 : start + reader.line_num]
    if swallowed and any(_dated_columns(plain, separator) & _dated_columns(line, separator) for line in swallowed):
        return plain.split(separator), 1
    return row, reader.line_num


def _dated_columns(line: str, separator: str) -> set[int]:
    """Return the positions of the cells in a line that look like dates."""
    cells = line.split(separator)
    return {column for column, cell in enumerate(cells) if len(cells) > 1 and _DATE_CELL.fullmatch(cell.strip())}
