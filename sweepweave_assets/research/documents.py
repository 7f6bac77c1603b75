"""Reads a folder of text, Markdown and JSON Lines files as passages, in bounded memory."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from semantic_text_splitter import TextSplitter

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import encoding_of

PASSAGE_CHARACTERS = 600  # about 140 tokens, well inside what a sentence encoder reads
LINE_LIMIT = 2**24
SUFFIXES = (".txt", ".text", ".md", ".markdown", ".jsonl", ".ndjson")
_TEXT_KEYS = ("text", "content", "body")
_BLOCK, _SAMPLE_BYTES = 2**18, 2**24
_HEADING_CHARACTERS = 80
_BLANK_LINE = re.compile(r"\n\s*\n")
_SPLITTER = TextSplitter(PASSAGE_CHARACTERS)


def list_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """List a research folder's files of text, and separately its other files. Hidden ones are left out."""
    if not folder.is_dir():
        raise BranchworkError(f"The research folder {folder} is not a folder; correct `research` in the batch file.")
    found = []
    for parent, folders, names in os.walk(folder, onerror=_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    wanted = {path for path in found if path.suffix.lower() in SUFFIXES and path.is_file()}
    return sorted(wanted), sorted(set(found) - wanted)


def read_passages(path: Path) -> Iterator[str]:
    """Yield the passages of one research file, and raise an error if it is not text."""
    try:
        with path.open("rb") as raw:
            encoding = encoding_of(raw.read(_SAMPLE_BYTES))
        with path.open(encoding=encoding) as file:
            for text in _records(file, path) if path.suffix.lower().endswith(("jsonl", "json")) else _blocks(file):
                if "\0" in text:
                    raise UnicodeError
                yield from split(text)
    except OSError as error:
        _unreadable(error)
    except UnicodeError:
        raise BranchworkError(f"{path} is not text in a known encoding; save it as UTF-8.") from None


def split(text: str) -> list[str]:
    """Cut a text into passages, at paragraphs or else at sentences. A heading stays with the text under it."""
    paragraphs = filter(None, (" ".join(paragraph.split()) for paragraph in _BLANK_LINE.split(text)))
    joined = "".join(part + (" " if len(part) < _HEADING_CHARACTERS else "\n") for part in paragraphs)
    return [passage.replace("\n", " ") for passage in _SPLITTER.chunks(joined)]


def _blocks(file: TextIO) -> Iterator[str]:
    """Yield a text file in large blocks, each ending at a paragraph, line or word where it can."""
    held = ""
    while block := file.read(_BLOCK):
        if held:
            cut = next((at for gap in ("\n\n", "\n", " ") if (at := held.rfind(gap, -_BLOCK // 2)) > 0), len(held))
            yield held[:cut]
            held = held[cut:]
        held += block
    yield held


def _records(file: TextIO, path: Path) -> Iterator[str]:
    """Yield the text of each record in a JSON Lines file."""
    for number, line in enumerate(iter(lambda: file.readline(LINE_LIMIT), ""), 1):
        if len(line) == LINE_LIMIT:
            raise BranchworkError(f"{path}, line {number} is longer than {LINE_LIMIT:,} characters; split it.")
        if line.strip():
            yield _text_of(line, f"{path}, line {number}")


def _text_of(line: str, place: str) -> str:
    """Return the text in one line of JSON Lines, which is a string or an object with `text`, `content` or `body`."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise BranchworkError(f"{place} is not valid JSON; put one whole record on each line.") from None
    if isinstance(record, dict):
        fields = {key.strip().lower(): value for key, value in record.items()}
        record = next((fields[key] or "" for key in _TEXT_KEYS if key in fields), None)
    if not isinstance(record, str):
        raise BranchworkError(f'{place} has no text; write each record as {{"text": "..."}}.')
    return record


def _unreadable(error: OSError) -> None:
    """Raise a clear error for a file or folder that cannot be read."""
    raise BranchworkError(f"Cannot read {error.filename}: {error.strerror}.") from None
