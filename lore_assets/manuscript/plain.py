"""Read plain text and Markdown, where blank rows, indents and the width of the rows show the paragraphs."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from lore_assets import prose
from lore_assets.manuscript.structure import Manuscript, heading_or_break, tidied

WIDEST_WRAP = 130
LONGEST_VERSE = 80

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n((?:(?:[\w-]+:|[ \t-]).*\n)+?)---[ \t]*\n")
_FRONT_TITLE = re.compile(r"^title:[ \t]*[\"']?(.*[^\"'\s])", re.MULTILINE | re.IGNORECASE)
_NOTE = re.compile(
    r"""(?<!\\) (?:
        <!-- (?:(?!<!--).)*? -->  |  \{>> (?:(?!\{>>).)*? <<\}  |  %% (?!%) .*? %%      # HTML, CriticMarkup, Obsidian
      | ^\ {0,3} \[ [^\]\n]* \]:\ * (?:\#|<>) \ + [("'] (?:[^\n]|\n(?!\n))*? [)"'] $      # [//]: # (a note)
      | ^\[\^ [^\]\s]+ \]: (?:[^\n]|\n(?!\n)|\n\n(?=\ {4}|\t))*  |  \[\^ [^\]\s]+ \]    # a footnote, and its mark
      | \ ? ~~ (?=[^\s~]) [^~\n]+ ~~                                                  # struck-through words
    )""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_LAYOUT_TAG = re.compile(r"(?<!\\)</?(?:center|div|p|span)(?: [^<>]*)?>|^(?:<br ?/?>|&nbsp;|\\newpage)$", re.I | re.M)
_RULE_TAG = re.compile(r"^<hr\b[^<>]*>$", re.IGNORECASE | re.MULTILINE)
_UNDERLINED = re.compile(r"(?:\A|(?<=\n\n))(\w.{0,80})\n(={3,}|-{3,})$", re.MULTILINE)
_LIST_ITEM = re.compile(r"[-*+] |\d{1,2}[.)] ")
_ESCAPE = re.compile(r"\\([<\[\\~%{])")
_SPEECH_OPENERS = (*prose.QUOTATION_MARKS.replace("'", "").replace("’", ""), "—", "―")


def read(text: str) -> Manuscript:
    """Read the title from the front matter and the lines from the rest, leaving out the author's notes."""
    text = "\n".join(row.rstrip() for row in tidied(text).splitlines())
    text, notes = _NOTE.subn("", text)
    text = _ESCAPE.sub(r"\1", _RULE_TAG.sub(prose.SCENE_BREAK, _LAYOUT_TAG.sub("", text)))
    title = None
    if front := _FRONT_MATTER.match(text):
        named = _FRONT_TITLE.search(front[1])
        title, text = named and named[1], text[front.end() :]
    text = _UNDERLINED.sub(lambda match: f"{'#' if match[2][0] == '=' else '##'} {match[1]}", text.strip("\n"))
    return Manuscript(title, list(paragraphs([row.rstrip() for row in text.split("\n")])), notes)


def paragraphs(rows: list[str]) -> Iterator[str]:
    """Yield the story lines in rows of text. Hard-wrapped rows are joined, and verse keeps its line breaks."""
    width = _wrap_width(rows)
    blocks = [list(block) for filled, block in groupby(rows, bool) if filled]
    # Where blank lines do not part the paragraphs, an indent or a short last line does.
    dense = len(blocks) * 25 < len(rows) or len(blocks) == 1
    for block in blocks:
        paragraph = last = ""
        verse = len(block) > 3 and not dense and all(row.lstrip(" \t\"'‘“(")[:1].isupper() for row in block)
        row_each = width is None and _is_row_for_paragraph(block)
        for row in block:
            marked = heading_or_break(row.strip())
            wrapped = width is not None and not verse and len(last) + len(row.split()[0]) >= 0.8 * width
            if marked and paragraph and wrapped and not prose.ends_sentence(last) and row.lstrip()[0].isalnum():
                marked = None
            if paragraph and (marked or row_each or _starts_paragraph(last, row, wrapped, width, dense)):
                yield paragraph
                paragraph = ""
            if marked:
                yield marked
            else:
                joint = "\n" if not wrapped or _LIST_ITEM.match(row) else "" if re.search(r"\w-$|--$", last) else " "
                paragraph = paragraph + joint + row.strip() if paragraph else row.strip()
            last = row
        if paragraph:
            yield paragraph


def _is_row_for_paragraph(block: list[str]) -> bool:
    """Return whether each row is a paragraph of its own. Rows of verse are short, and mostly end in mid-sentence."""
    closed = sum(
        prose.ends_sentence(row) or row.endswith(tuple(prose.QUOTATION_MARKS)) or bool(heading_or_break(row.strip()))
        for row in block
    )
    running_on = sum(row.endswith((",", ";")) or row.lstrip()[0].islower() for row in block)
    indented = all(row.startswith(("\u3000", "\t")) for row in block[1:])
    long = any(len(row) > LONGEST_VERSE for row in block)
    return 4 * running_on < len(block) and (indented or long or 2 * closed > len(block))


def _starts_paragraph(last: str, row: str, wrapped: bool, width: int | None, dense: bool) -> bool:
    """Guess whether a row starts a new paragraph although no blank row comes before it."""
    if width is None:
        return prose.ends_sentence(last) and not row.lstrip()[0].islower()
    ended = prose.ends_sentence(last) or row.startswith(_SPEECH_OPENERS) or last.endswith(("—”", '—"', '--"'))
    return dense and ((row[0].isspace() and not last[0].isspace()) or (not wrapped and ended))


def _wrap_width(rows: list[str]) -> int | None:
    """Estimate the column at which the text is hard-wrapped, from the rows that stop in mid-sentence."""
    broken = sorted(
        len(row)
        for row, following in pairwise(rows)
        if row and following.lstrip()[:1].islower() and not prose.ends_sentence(row)
    )
    width = broken[len(broken) // 2] if broken else 0
    longer = sum(len(row) > 1.5 * width for row in rows)
    return width if 30 <= width <= WIDEST_WRAP and longer <= len(broken) else None
