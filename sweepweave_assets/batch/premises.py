"""Checks the rows of a sheet of premises, and turns them into the configs of worlds.

A row is a mapping from column names to cells. A column that is a story key takes the place of that key of the batch
file, for this row's worlds. Any other column can be used in prompt templates, and goes to the export.

A world's row key is the digest of its row and its repeat number, as in `3fa1.../0`. Its config depends on that key and
not on the row's place, so rows can be added and reordered.
"""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import polars as pl

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.records import field_name
from sweepweave_assets.batch.rules import Rules
from sweepweave_assets.configs import Config, ConfigSpace
from sweepweave_assets.configs.brief import Style

MOST_ROWS = 10_000
LONGEST_CELL = 8000

SheetRow = dict[str, Any]
ROW_KEY = pl.col("brief").str.json_path_match("$.row_key").alias("row_key")
"""Selects the row key from the table of configs."""

_OWN_KEYS = ("premise", "outline", "cast", "language", "density", "options", "shape", "encounters", "characters")
_LISTS = {"theme": "themes", "themes": "themes", "setting": "settings", "settings": "settings"}
_STYLE = {prefix + key: key for key in Style.model_fields for prefix in ("", "style_")} | {"style": "notes"}
STORY_KEYS = (*_OWN_KEYS, *_LISTS, *_STYLE, "audience")
_WHOLE_BATCH = ("forbid", "criteria", "banned_words")
_MEMBER = re.compile(r"(.+?)\s*(?:(?:[:,]|\s[-–—]\s)\s*(.*)|\((.*)\))?", re.S)


def checked_row(keys: Mapping[str, Any], cells: Mapping[str, Any], source: str) -> SheetRow:
    """Validate one row of a sheet, and return it with plain column names, trimmed cells and no empty ones.

    Raise an error that names `source` if the row, with the batch file's `keys`, does not describe a world.
    """
    if isinstance(style := cells.get("style"), Mapping):
        cells = {name: cell for name, cell in cells.items() if name != "style"} | dict(style)
    row: SheetRow = {}
    for written, cell in cells.items():
        name = field_name(str(written))
        if not name or cell is None or (isinstance(cell, str | list) and not cell):
            continue
        text = cell.strip() if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
        # Saving a sheet with another program must not change a row. pandas writes 7 as 7.0 once a column has a gap.
        text = re.sub(r"\A(\d+)\.0\Z", r"\1", unicodedata.normalize("NFC", text))
        if len(text) > LONGEST_CELL:
            raise BranchworkError(f"{source}: `{name}` is longer than {LONGEST_CELL:,} characters; shorten it.")
        if name == "characters" and "cast" not in cells and not re.match(r"\[?\d", text):
            name = "cast"  # A batch file gives their number under this key, but a sheet often gives their names.
        if text:
            row[name] = cell if isinstance(cell, list) and name in STORY_KEYS else text
    if wider := next((name for name in _WHOLE_BATCH if name in row), None):
        raise BranchworkError(f"{source}: `{wider}` holds for a whole batch; move it to the batch file.")
    row_space(keys, row, source)
    _audience(row, source)
    return row


def row_keys(rows: Sequence[SheetRow], size: int, finished: Collection[str] = ()) -> list[str]:
    """Choose the sheet's row and repeat number for each of `size` worlds, taking the rows in turn.

    Worlds in `finished` whose rows are still in the sheet keep their places, as long as there is room for them all.
    """
    places = {content: place for place, content in enumerate(dict.fromkeys(map(_content, rows)))}
    kept = {key for key in finished if key.partition("/")[0] in places}
    kept = kept if len(kept) <= size else set()
    keys = [*kept, *islice((key for key in _rounds(rows) if key not in kept), size - len(kept))]
    return sorted(keys, key=lambda key: (int(key.partition("/")[2]), places[key.partition("/")[0]]))


def rows_left_out(rows: Sequence[SheetRow], keys: Collection[str]) -> int:
    """Count the sheet's rows that get no world, given the row keys of a batch's worlds."""
    return len(set(map(_content, rows)) - {key.partition("/")[0] for key in keys})


def row_configs(
    space: ConfigSpace, rows: Sequence[SheetRow], keys: Sequence[str], seed: int, batch_id: str
) -> Iterator[Config]:
    """Yield a config for each row key, from its row of the sheet.

    Whatever a row leaves open, such as the number of scenes, is drawn from `space`.
    """
    by_content, spaces = {_content(row): row for row in rows}, dict[str, ConfigSpace]()
    for key in keys:
        row = by_content[content := key.partition("/")[0]]
        if content not in spaces:
            spaces[content] = row_space(vars(space), row, batch_id).model_copy(update={"prompts": space.prompts})
        [config] = spaces[content].draw(1, seed, f"{batch_id}/{key}")
        yield replace(config, row_key=key, columns=own_columns(row), audience=_audience(row, batch_id))


def own_columns(row: SheetRow) -> tuple[tuple[str, str], ...]:
    """Return the cells of a row that are not story keys, in order of their names."""
    return tuple(sorted((name, cell) for name, cell in row.items() if name not in STORY_KEYS))


def _content(row: SheetRow) -> str:
    """Return a digest of a row's cells that ignores the order of the columns and the spacing."""
    return digest(sorted((name, cell.split() if isinstance(cell, str) else cell) for name, cell in row.items()))


def _rounds(rows: Sequence[SheetRow]) -> Iterator[str]:
    """Yield row keys without end, going round the rows. A row that is there twice gets two in each round."""
    repeats: Counter[str] = Counter()
    for content in cycle(map(_content, rows)):
        yield f"{content}/{repeats[content]}"
        repeats[content] += 1


def row_space(keys: Mapping[str, Any], row: SheetRow, source: str) -> ConfigSpace:
    """Return the space that a row's configs are drawn from: the batch file's `keys`, with the row's cells in place.

    Prompt templates are left out, since they are checked once for all rows. An error names `source`.
    """
    fields = ConfigSpace.model_fields
    data = {name: value for name, value in keys.items() if name in fields and value != fields[name].default}
    data.pop("prompts", None)
    data |= {name: row[name] for name in _OWN_KEYS if name in row}
    if isinstance(row.get("cast"), str):
        data["cast"] = _cast(row["cast"])
    if isinstance(outline := row.get("outline"), str) and "\n" not in outline:
        data["outline"] = re.sub(r"[|;]|\s(?=\d+[.)]\s)" if outline.startswith("1") else r"[|;]", "\n", outline)
    for name, key in _LISTS.items():
        if name in row:
            data[key] = _items(row[name], r"[\n|;,]" if key == "themes" else r"[\n|;]")
    style = {key: row[name] for name, key in _STYLE.items() if name in row}
    data["style"] = data.get("style", Style()).model_dump(exclude_none=True) | style
    return parse_spec(ConfigSpace, data, source=source)


def _audience(row: SheetRow, source: str) -> str | None:
    """Return a row's own audience, validated, or None if it has none."""
    return parse_spec(Rules, {"audience": row["audience"]}, source=source).audience if "audience" in row else None


def _items(cell: Any, separator: str) -> Any:
    """Split a cell of text into trimmed items. A cell that is already a list is returned as it is."""
    return [item.strip() for item in re.split(separator, cell) if item.strip()] if isinstance(cell, str) else cell


def _cast(cell: str) -> list[dict[str, str | None]]:
    """Read a cell as a list of characters, each with a name and perhaps a description.

    It takes `Mia, Tom`, `Mia and Tom`, `Mia: a fox; Tom: her brother` or `Mia (a fox), Tom (her brother)`.
    """
    if re.search(r"[\n|;]", cell):
        separator = r"[\n|;]"
    elif ":" in cell:
        separator = r",(?=[^,:]+:)"
    else:
        separator = r"(?:,|\s(?:and|&)\s)(?![^(]*\))"
    found = filter(None, map(_MEMBER.fullmatch, _items(cell, separator)))
    return [{"name": member[1], "description": member[2] or member[3] or None} for member in found]
