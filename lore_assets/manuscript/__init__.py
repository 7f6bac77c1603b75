"""Read a manuscript as story lines: one for each paragraph, heading or scene break."""

from itertools import groupby

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import decode
from lore_assets import prose
from lore_assets.errors import TooLong
from lore_assets.manuscript import formatted, plain
from lore_assets.manuscript.structure import Manuscript, is_chapter, without_gutenberg_notices

MANUSCRIPT_BYTES = 8 * 2**20
MANUSCRIPT_LINES = 100_000


def read_manuscript(data: bytes) -> Manuscript:
    """Read plain text, Markdown, HTML, RTF or a Word file. The format is recognised from the content."""
    if len(data) > MANUSCRIPT_BYTES:
        raise TooLong(f"One import holds at most {MANUSCRIPT_BYTES >> 20} MiB; import the manuscript in parts.")
    whole = _read_any_format(data)
    title, (named, found) = whole.title, without_gutenberg_notices(whole.lines)
    lines = [line for text, same in groupby(found) for line in ([text] if text == prose.SCENE_BREAK else same)]
    top_headings = [line for line in lines if line.startswith("# ")]
    if len(lines) > 1 and top_headings == lines[:1] and not is_chapter(lines[0][2:]):
        title = lines.pop(0)[2:].strip()
    if not lines:
        raise BranchworkError("The manuscript is empty; choose a file with text in it.")
    _refuse_if_too_many(len(lines), MANUSCRIPT_LINES)
    return Manuscript(named or title, lines, whole.notes_left_out)


def paragraphs(typed: str) -> list[str]:
    """Split what a writer typed or pasted into lines. A single paragraph is left exactly as it is."""
    rows = typed.splitlines()
    _refuse_if_too_many(len(rows), MANUSCRIPT_LINES)
    found = list(plain.paragraphs([row.rstrip() for row in rows])) if rows[1:] else []
    return found if found[1:] else [typed]


def _read_any_format(data: bytes) -> Manuscript:
    """Read a manuscript as Word, RTF, HTML or plain text, according to its content."""
    if data.startswith(b"PK\3\4"):
        return formatted.word(data)
    if data.startswith((b"%PDF-", b"\xd0\xcf\x11\xe0")):
        raise BranchworkError("PDF, .doc and password-protected files cannot be read; save the manuscript as .docx.")
    text = decode(data, "The manuscript")
    if "\0" in text:
        raise BranchworkError("The manuscript is not text; save it as .docx, RTF, HTML, Markdown or plain text.")
    if text.lstrip().startswith("{\\rtf"):
        return Manuscript(None, formatted.rich_text(text))
    if formatted.is_html(text):
        return formatted.html(text)
    _refuse_if_too_many(text.count("\n"), 5 * MANUSCRIPT_LINES)
    return plain.read(text)


def _refuse_if_too_many(count: int, most: int) -> None:
    if count > most:
        raise TooLong(f"One import holds at most {MANUSCRIPT_LINES:,} paragraphs; import the manuscript in parts.")
