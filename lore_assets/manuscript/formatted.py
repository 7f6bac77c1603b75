"""Manuscripts whose format says where each paragraph ends: Word, HTML and RTF."""

import io
import re
import zipfile
from collections.abc import Iterable
from typing import Any
from xml.parsers.expat import ExpatError

import mammoth
from bs4 import BeautifulSoup
from markdownify import MarkdownConverter
from striprtf.striprtf import rtf_to_text

from branchwork_resources.errors import BranchworkError
from lore_assets.errors import TooLong
from lore_assets.manuscript.marks import mark, tidied

UNPACKED_BYTES = 32 * 2**20

_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<(?:!doctype html|html|head|body|meta|p|div|h[1-6])\b", re.I | re.S
)
_WORD_STYLES = "p[style-name='Title'] => title:fresh"


class _Prose(MarkdownConverter):
    """Markdown for emphasis and headings. Links, images and quotation marks leave only their words."""

    class Options:
        heading_style = "atx"
        escape_asterisks = escape_underscores = False
        strip = ("a", "img", "code")
        wrap, wrap_width = True, None

    def convert_blockquote(self, _: Any, text: str, parent_tags: Any) -> str:
        return f"\n\n{text}\n\n"

    convert_pre = convert_blockquote


def is_html(text: str) -> bool:
    return bool(_HTML.match(text))


def html(text: str) -> tuple[str | None, list[str]]:
    page = BeautifulSoup(text, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else None
    for unseen in page.find_all(["head", "title", "script", "style", "nav"]):
        unseen.decompose()
    try:
        return title, _lines(re.split(r"\n\s*\n", _Prose().convert_soup(page)))
    except RecursionError:
        raise BranchworkError("The manuscript's tags are nested too deeply; save it as .docx or plain text.") from None


def word(data: bytes) -> tuple[str | None, list[str]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        if unpacked > UNPACKED_BYTES:
            raise TooLong(
                f"A Word file holds at most {UNPACKED_BYTES >> 20} MiB of text and styles; import it in parts."
            )
        converted = mammoth.convert_to_html(io.BytesIO(data), style_map=_WORD_STYLES, convert_image=lambda _: [])
    except (zipfile.BadZipFile, OSError, KeyError, ValueError, ExpatError):
        raise BranchworkError("The manuscript is an archive, but no whole Word file; save it as .docx.") from None
    return html(converted.value)


def rich_text(text: str) -> list[str]:
    try:
        rows = rtf_to_text(text, errors="replace")
    except (LookupError, ValueError):
        raise BranchworkError("The manuscript's RTF cannot be read; save it as .docx or plain text.") from None
    # RTF writes a character beyond the first plane as two halves.
    return _lines(rows.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split("\n"))


def _lines(paragraphs: Iterable[str]) -> list[str]:
    stripped = ("\n".join(row.strip() for row in tidied(text).strip().split("\n")) for text in paragraphs)
    return [mark(text) or text for text in stripped if text]
