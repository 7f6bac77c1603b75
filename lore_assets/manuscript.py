"""Reading a manuscript, in plain text or Markdown, as story lines: one for each paragraph, heading or scene break."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from lore_assets import prose
from lore_assets.errors import TooLong
from resources.errors import BranchworkError

MANUSCRIPT_BYTES = 8 * 2**20
MANUSCRIPT_LINES = 100_000
WIDEST_WRAP = 130

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n((?:(?:[\w-]+:|[ \t-]).*\n)+?)---[ \t]*\n")
_FRONT_TITLE = re.compile(r"^title:[ \t]*[\"']?(.*[^\"'\s])", re.MULTILINE | re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\\)<!--[^<>]*-->")
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w.{0,80})\n(={3,}|-{3,})$", re.MULTILINE)
_SCENE_BREAK = re.compile(r"(?:[*_~=—-]\s*){3,}|#|⁂")
_NUMBER = r"\d+|[IVXLC]+|(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|\w+ty(?:-\w+)?)"
_CHAPTER = re.compile(rf"(?:(?i:chapter|part|book|act) (?:{_NUMBER})|(?i:prologue|epilogue))(?: ?[.:—–-].*| [A-Z].*)?")
_LIST_ITEM = re.compile(r"[-*+] |\d{1,2}[.)] ")
_ESCAPE = re.compile(r"\\([<\[\\])")
_STRAY_HARD_SPACE = re.compile(r"(?<!«)\xa0(?![:;!?»])")
"""Word processors leave these behind. Those that French sets beside punctuation are meant."""


@dataclass(frozen=True)
class Manuscript:
    title: str | None
    lines: list[str]


def read_manuscript(data: bytes) -> Manuscript:
    text = _ESCAPE.sub(r"\1", _COMMENT.sub("", _decode(data)))
    title = None
    if front := _FRONT_MATTER.match(text):
        named = _FRONT_TITLE.search(front[1])
        title, text = named and named[1], text[front.end() :]
    text = _UNDERLINED.sub(lambda match: f"{'#' if match[2][0] == '=' else '##'} {match[1]}", text.strip("\n"))
    rows = text.split("\n")
    if len(rows) > 5 * MANUSCRIPT_LINES:
        raise _too_many()
    lines: list[str] = []
    for line in _paragraphs(rows):
        if line != prose.SCENE_BREAK or lines[-1:] != [line]:
            lines.append(line)
    if len(lines) > 1 and lines[0].startswith("# ") and not any(line.startswith("# ") for line in lines[1:]):
        title = lines.pop(0)[2:].strip()
    if not lines:
        raise BranchworkError("The manuscript is empty; choose a file with text in it.")
    if len(lines) > MANUSCRIPT_LINES:
        raise _too_many()
    return Manuscript(title, lines)


def _too_many() -> TooLong:
    return TooLong(f"One import holds at most {MANUSCRIPT_LINES:,} paragraphs; import the manuscript in parts.")


def _decode(data: bytes) -> str:
    """The text with composed accents, plain spaces and line ends, and no trailing spaces."""
    if len(data) > MANUSCRIPT_BYTES:
        raise TooLong(f"One import holds at most {MANUSCRIPT_BYTES >> 20} MiB; import the manuscript in parts.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise BranchworkError("The manuscript is not UTF-8 text; save it as plain text or Markdown, in UTF-8.")
    text = _STRAY_HARD_SPACE.sub(" ", unicodedata.normalize("NFC", text))
    return "\n".join(row.rstrip() for row in text.splitlines())


def _paragraphs(rows: list[str]) -> Iterator[str]:
    width = _wrap_width(rows)
    blocks = [list(block) for filled, block in groupby(rows, bool) if filled]
    # Where blank lines do not part the paragraphs, an indent or a short last line does.
    dense = len(blocks) * 25 < len(rows) or len(blocks) == 1
    for block in blocks:
        paragraph = last = ""
        verse = len(block) > 3 and not dense and all(row.lstrip(" \t\"'‘“(")[:1].isupper() for row in block)
        for row in block:
            mark = _mark(row.strip())
            wrapped = width is not None and not verse and len(last) + len(row.split()[0]) >= 0.8 * width
            if mark and paragraph and wrapped and not prose.ends_sentence(last) and row.lstrip()[0].isalpha():
                mark = None
            if paragraph and (mark or _starts_paragraph(last, row, wrapped, width, dense)):
                yield paragraph
                paragraph = ""
            if mark:
                yield mark
            else:
                joint = "\n" if not wrapped or _LIST_ITEM.match(row) else "" if re.search(r"\w-$|--$", last) else " "
                paragraph = paragraph + joint + row.strip() if paragraph else row.strip()
            last = row
        if paragraph:
            yield paragraph


def _starts_paragraph(last: str, row: str, wrapped: bool, width: int | None, dense: bool) -> bool:
    if width is None:
        return prose.ends_sentence(last) and not row.lstrip()[0].islower()
    return dense and ((row[0].isspace() and not last[0].isspace()) or (not wrapped and prose.ends_sentence(last)))


def _mark(row: str) -> str | None:
    """The line for a row that is a heading or a scene break."""
    if _SCENE_BREAK.fullmatch(row):
        return prose.SCENE_BREAK
    if prose.heading(row):
        return re.sub(r" #+$", "", row)
    if len(row) <= 80 and _CHAPTER.fullmatch(row) and row[0].isupper():
        return f"## {row}"
    return None


def _wrap_width(rows: list[str]) -> int | None:
    """The column at which the text is hard-wrapped, judged by the rows that stop in the middle of a sentence."""
    broken = sorted(
        len(row)
        for row, following in pairwise(rows)
        if row and following.lstrip()[:1].islower() and not prose.ends_sentence(row)
    )
    width = broken[len(broken) // 2] if broken else 0
    longer = sum(len(row) > 1.5 * width for row in rows)
    return width if 30 <= width <= WIDEST_WRAP and longer <= len(broken) else None
