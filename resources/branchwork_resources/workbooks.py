"""Reads the rows of an Excel or OpenDocument workbook."""

from collections.abc import Callable, Mapping
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import HEADER_WITHIN, SIZE_LIMIT, Record, column_names

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def workbook_records(
    path: Path, aliases: Mapping[str, str], is_header: Callable[[set[str]], bool]
) -> list[Record] | None:
    """Return the rows under the header, with their cells as text, or None if no visible worksheet has a header."""
    found = {}
    for title, rows in _worksheets(path).items():
        for start, cells in enumerate(rows[:HEADER_WITHIN], 1):
            if names := column_names(cells, aliases, is_header, f"{path}, row {start}"):
                below = ((line, row) for line, row in enumerate(rows[start:], start + 1) if any(row) and row != cells)
                found[title] = [Record(line, dict(zip(names, row, strict=True))) for line, row in below]
                break
    if len(found) > 1:
        raise BranchworkError(f"{path} has rows on the worksheets {' and '.join(found)}; hide or delete all but one.")
    return next(iter(found.values()), None)


def _worksheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the rows of each visible worksheet, with their cells as text."""
    try:
        if path.stat().st_size > SIZE_LIMIT:
            raise BranchworkError(f"{path} is larger than the limit of {SIZE_LIMIT / 2**20:g} MiB; split it.")
        with CalamineWorkbook.from_path(path) as book:
            shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in shown)
            cells = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets}
    except OSError as error:
        raise BranchworkError(f"Cannot read {path}: {error.strerror or error}.") from None
    except CalamineError as error:
        raise BranchworkError(
            f"{path} is not a workbook that can be read ({error}); save it again, or as CSV."
        ) from None
    return {title: [list(map(_text, row)) for row in rows] for title, rows in cells.items()}


def _text(cell: object) -> str:
    """Return a cell as text. A workbook stores every number as a float, so 7 would otherwise read as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
