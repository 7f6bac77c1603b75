"""From a file's text, or a model's reply, to JSON."""

import re
from typing import Any

from pydantic_core import from_json

from resources.errors import BranchworkError

MAX_BYTES = 64 * 2**20
MAX_NESTING = 200  # the parser's own limit

_FENCED = re.compile(r"`{3,9}[ \t]*([a-z]*)(.*?)(?:`{3,9}[ \t\r]*$|\n[ \t]*`{3,9}|\Z)", re.S | re.M | re.I)


def _unfenced(text: str) -> str:
    """The first block labelled json, else the first block, padded so that its lines keep their numbers."""
    if text.lstrip().startswith("{"):
        return text
    blocks = list(_FENCED.finditer(text))
    if not blocks:
        return text
    block = next((block for block in blocks if block[1].lower() == "json"), blocks[0])
    before = text[: block.start(2)]
    return "\n" * before.count("\n") + " " * len(before.rpartition("\n")[2]) + block[2]


def parse_json(text: str, name: str = "The text") -> Any:
    """The JSON value in `text`, which may stand in a code fence among other prose."""
    if len(text) > MAX_BYTES:
        raise BranchworkError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB; split or shorten it.")
    text = _unfenced(text.removeprefix("\ufeff"))
    if not text.strip():
        raise BranchworkError(f"{name} is empty; give a SweepWeave storyworld in JSON.")
    try:
        return from_json(text.encode(errors="replace"), allow_inf_nan=False)
    except ValueError as error:
        reason, _, place = str(error).partition(" at line ")
        if reason.startswith("recursion"):
            raise BranchworkError(f"{name} nests deeper than the limit of {MAX_NESTING} levels; flatten it.") from None
        line, column = map(int, place.split(" column "))
        # The parser counts a line's bytes, and editors count its characters.
        column = len(text.split("\n", line)[line - 1].encode(errors="replace")[:column].decode(errors="replace"))
        raise BranchworkError(
            f"{name} is not valid JSON ({reason} at line {line}, column {max(column, 1)}); correct it there."
        ) from None
