"""Finds and parses the JSON in a storyworld file, an exported page or a model's reply."""

import html
import re
from typing import Any

from pydantic_core import from_json

from branchwork_resources.errors import BranchworkError

MAX_BYTES = 64 * 2**20
MAX_NESTING = 200  # the parser's own limit

_EXPORTED = re.compile(r"storyworld_data\s{0,9}=\s{0,9}(?=\{)")
_SCRIPT_END = re.compile("</script", re.I)
_HEAD = {
    "storyworld_title": re.compile("<title>([^<]+)</title>", re.I),
    "storyworld_author": re.compile('<meta name="author" content="([^"<]+)"', re.I),
}
_FENCED = re.compile(r"`{3,9}[ \t]*([a-z]*)(.*?)(?:`{3,9}[ \t\r]*$|\n[ \t]*`{3,9}|\Z)", re.S | re.M | re.I)
_OTHER_FORMATS = {
    "a Twine": re.compile(r"^\ufeff?:: ?\S|<tw-storydata", re.MULTILINE),
    "an ink": re.compile(r"^[ \t]*(?:={2,3} ?\w|-> ?\w|VAR \w|[*+][ *+]*\[)|-> ?(?:END|DONE)\b", re.MULTILINE),
}


def other_format(text: str) -> str | None:
    """Return "a Twine" or "an ink" if a text that is not JSON looks like a story in that language."""
    return next((name for name, pattern in _OTHER_FORMATS.items() if pattern.search(text)), None)


def _unfenced(text: str) -> str:
    """Return the JSON block from a text with code fences, padded so that its lines keep their numbers.

    That is the first block labelled json, or else the first block.
    """
    if text.lstrip().startswith("{"):
        return text
    blocks = list(_FENCED.finditer(text))
    if not blocks:
        return text
    block = next((block for block in blocks if block[1].lower() == "json"), blocks[0])
    return _in_place(block[2], text[: block.start(2)])


def _in_place(part: str, before: str) -> str:
    """Pad part of a text with blank space, so that an error in it has the line and column of the whole."""
    return "\n" * before.count("\n") + " " * len(before.rpartition("\n")[2]) + part


def _exported(text: str, start: int, name: str) -> Any:
    """Parse the storyworld in a page or script that the editor exported, with the page's title and author."""
    data = _SCRIPT_END.split(text[start:], maxsplit=1)[0].rstrip("; \t\r\n")
    document = _json(_in_place(data.replace("<br>\\n", "\\n"), text[:start]), name)
    for key, pattern in _HEAD.items():
        if said := pattern.search(text, 0, start):
            document.setdefault(key, html.unescape(said[1]))
    return document


def parse_json(text: str, name: str = "The text") -> Any:
    """Parse the JSON in a text, which may be in a code fence among other prose, or in the editor's export."""
    if len(text) > MAX_BYTES:
        raise BranchworkError(f"{name} is larger than the limit of {MAX_BYTES >> 20} MiB; split or shorten it.")
    text = text.removeprefix("\ufeff")
    if not text.lstrip().startswith("{"):
        if data := _EXPORTED.search(text):
            return _exported(text, data.end(), name)
        if name.lower().endswith((".yaml", ".yml")):
            raise BranchworkError(f"{name} is a batch file, not a storyworld; give it to `branchwork run`.")
        if not _FENCED.search(text) and (other := other_format(text)):
            raise BranchworkError(f"{name} is {other} story, not a storyworld; give a SweepWeave storyworld in JSON.")
        if name.lower().endswith((".html", ".htm", ".js")):
            raise BranchworkError(f"{name} holds no storyworld_data; give SweepWeave's project file, or its export.")
    return _json(_unfenced(text), name)


def _json(text: str, name: str) -> Any:
    """Parse JSON, and raise an error that gives the line and column if it is not valid."""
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
