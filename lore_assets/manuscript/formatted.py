"""Read manuscripts whose format says where each paragraph ends: Word, HTML and RTF."""

import io
import re
import zipfile
from collections.abc import Iterable
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import mammoth
from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter
from striprtf.striprtf import rtf_to_text

from branchwork_resources.errors import BranchworkError
from lore_assets.errors import TooLong
from lore_assets.manuscript.structure import Manuscript, heading_or_break, is_chapter, tidied

UNPACKED_BYTES = 32 * 2**20

_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|body|meta|p|div|h[1-6])\b", re.I | re.S
)
_WORD_STYLES = """
p[style-name='Title'] => h2.word-title:fresh
p.Title => h2.word-title:fresh
p[style-name='Subtitle'] => h3:fresh
p[style-name='Chapter'] => h2:fresh
p[style-name^='Chapter Title'] => h2:fresh
p[style-name^='Chapter Head'] => h2:fresh
p[style-name^='toc '] => !
r[style-name='Emphasis'] => em
"""
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_UNSEEN_BY_MAMMOTH = re.compile(rb"dropCap|:vanish|:dstrike")
_NOTES = "s, del, strike, li[id^=footnote-], li[id^=endnote-], [role=doc-footnote], [role=doc-endnotes], .footnotes"
_NOTE_MARKS = "a[id^=footnote-ref], a[id^=endnote-ref], [role=doc-noteref], .footnote-ref"


class _Prose(MarkdownConverter):
    """Converts emphasis and headings to Markdown. Of links, images and block quotations, only the words are kept."""

    class Options:
        heading_style = "atx"
        escape_asterisks = escape_underscores = False
        strip = ("a", "img", "code")
        wrap, wrap_width = True, None

    def convert_blockquote(self, _: Any, text: str, parent_tags: Any) -> str:
        """Keep a quotation's text as ordinary paragraphs, without Markdown's `>` marks."""
        return f"\n\n{text}\n\n"

    convert_pre = convert_blockquote


def is_html(text: str) -> bool:
    """Return whether the text starts as an HTML page does."""
    return bool(_HTML.match(text))


def html(text: str) -> Manuscript:
    """Read an HTML page, leaving out its footnotes and struck-through text."""
    page = BeautifulSoup(text, "html.parser")
    title = _take_title(page)
    for unseen in page.find_all(["head", "title", "script", "style", "nav"]):
        unseen.decompose()
    notes = _remove_notes(page)
    _simplify_emphasis(page)
    try:
        return Manuscript(title, _story_lines(re.split(r"\n\s*\n", _Prose().convert_soup(page))), notes)
    except RecursionError:
        raise BranchworkError("The manuscript's tags are nested too deeply; save it as .docx or plain text.") from None


def word(data: bytes) -> Manuscript:
    """Read a Word file, by converting it to HTML."""
    try:
        converted = mammoth.convert_to_html(_prepared(data), style_map=_WORD_STYLES, convert_image=lambda _: [])
    except (zipfile.BadZipFile, OSError, KeyError, ValueError, ExpatError, ElementTree.ParseError):
        raise BranchworkError("The manuscript is an archive, but no whole Word file; save it as .docx.") from None
    return html(converted.value)


def _prepared(data: bytes) -> io.BytesIO:
    """Return a Word file's XML parts, with the formatting that mammoth cannot see already applied to its text."""
    prepared = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(prepared, "w") as copy:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        if sum(part.file_size for part in parts) > UNPACKED_BYTES:
            raise TooLong(
                f"A Word file holds at most {UNPACKED_BYTES >> 20} MiB of text and styles; import it in parts."
            )
        for part in parts:
            content = archive.read(part)
            if part.filename.startswith("word/document") and _UNSEEN_BY_MAMMOTH.search(content):
                content = _with_formatting_applied(content)
            copy.writestr(part.filename, content)
    return prepared


def _with_formatting_applied(document: bytes) -> bytes:
    """Join each drop cap to its paragraph, and treat hidden and double-struck text as struck through."""
    root = ElementTree.fromstring(document)
    for before, paragraph in pairwise(list(root.iter(f"{_W}p"))):
        frame = before.find(f"{_W}pPr/{_W}framePr")
        if frame is not None and frame.get(f"{_W}dropCap", "none") != "none":
            initial = ElementTree.Element(f"{_W}r")
            initial.extend(before.iter(f"{_W}t"))
            paragraph.insert(0, initial)
            before.clear()
    for switch in [*root.iter(f"{_W}vanish"), *root.iter(f"{_W}dstrike")]:
        if switch.get(f"{_W}val") not in ("false", "0"):
            switch.tag = f"{_W}strike"
    return ElementTree.tostring(root)


def _take_title(page: BeautifulSoup) -> str | None:
    """Return the book's title. Writers also use Word's Title style for chapters, and those stay as headings."""
    first, *others = page.select("h2.word-title") or [page.title]
    if first is None:
        return None
    text, following = " ".join(first.get_text().split()), first.find_next_sibling()
    heads_prose = others and following is not None and following.name == "p"
    if first is not page.title and (heads_prose or is_chapter(text) or first.find_previous_sibling("p")):
        return None
    first.decompose()
    return text


def _remove_notes(page: BeautifulSoup) -> int:
    """Remove footnotes and struck-through text, and return how many there were."""
    notes = page.select(_NOTES)
    for note in [*notes, *page.select(_NOTE_MARKS)]:
        note.extract()
    return len(notes)


def _simplify_emphasis(page: BeautifulSoup) -> None:
    """Reduce bold italics to italics and join neighbouring italics, since Markdown's stars would run together."""
    for bold in page.select(":is(b, strong):has(i, em), :is(i, em) :is(b, strong, i, em)"):
        bold.unwrap()
    for italic in page.find_all(["i", "em"]):
        if isinstance(before := italic.previous_sibling, Tag) and before.name in ("i", "em"):
            before.append(italic)
            italic.unwrap()


def rich_text(text: str) -> list[str]:
    """Return the lines of an RTF file, without their emphasis."""
    try:
        rows = rtf_to_text(text, errors="replace")
    except (LookupError, ValueError):
        raise BranchworkError("The manuscript's RTF cannot be read; save it as .docx or plain text.") from None
    # RTF writes a character beyond the first plane as two halves.
    return _story_lines(rows.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split("\n"))


def _story_lines(paragraphs: Iterable[str]) -> list[str]:
    """Turn paragraphs into story lines: tidy their spaces, mark headings and breaks, and drop empty ones."""
    stripped = (
        "\n".join(re.sub(" {2,}", " ", row.strip()) for row in tidied(text).strip().split("\n")) for text in paragraphs
    )
    return [heading_or_break(text) or text for text in stripped if text]
