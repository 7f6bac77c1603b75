"""Recognise the rows of a manuscript that are not prose: chapter titles, scene breaks and a distributor's notices."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import takewhile

from lore_assets import prose

LONGEST_TITLE = 100

_SCENE_BREAK = re.compile(r"(?:\\?[*_~=—＊◇◆•·-]\s*){3,}|(?:\\?# ?)+|[⁂§❦❧◇◆]")
_EMPHASISED = re.compile(r"(\*\*|__|\*|_)(\S.*?)\1")
_UNITS = """chapter part book act chapitre partie livre kapitel teil buch capítulo capitulo parte libro livro capitolo
    hoofdstuk deel rozdział część kapitola kapittel luku fejezet capitolul bölüm chương bab глава часть книга розділ
    частина κεφάλαιο الفصل فصل פרק अध्याय บทที่"""
_ALONE = """prologue epilogue interlude épilogue prolog epilog prólogo epílogo prologo epilogo proloog epiloog пролог
    эпилог 序章 序言 楔子 尾声 尾聲 終章 プロローグ エピローグ 프롤로그 에필로그"""
_COUNTED = r"""one two three four five six seven eight nine ten eleven twelve \w+teen \w+ty(?:[-\s]\w+)? first second
    third (?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen)th last un une deux trois quatre cinq sept huit neuf
    dix premier première \w+ième eins zwei drei vier fünf sechs sieben acht neun zehn (?:ers|zwei|drit|vier|fünf|sechs|
    sieb|ach|neun|zehn)te[sr] uno dos tres cuatro cinco seis siete ocho nueve diez primer[oa] segund[oa] tercer[oa] due
    tre quattro cinque prim[oa] second[oa] terz[oa] um dois três primeir[oa] een twee drie pierwszy drugi trzeci
    (?:перв|втор|четв[её]рт|пят|шест|седьм|восьм|девят|десят|\w+дцат)ая третья الأول الثاني الثالث"""


@dataclass(frozen=True)
class Manuscript:
    """What a file holds. `notes_left_out` counts its comments, footnotes and struck-through passages."""

    title: str | None
    lines: list[str]
    notes_left_out: int = 0


def _alternatives(listed: str) -> str:
    """Turn a list of words into a regular expression that matches any of them, in any case."""
    return f"(?i:{'|'.join(listed.split()).replace('||', '|')})"


_NUMBER = rf"(?:\d+|[IVXLC]+|(?i:the )?{_alternatives(_COUNTED)})"
_UNIT = _alternatives(_UNITS)
_CHAPTER = re.compile(
    rf"(?:{_UNIT} ?{_NUMBER}|{_NUMBER}\.? {_UNIT}|{_alternatives(_ALONE)})"
    r"(?!—[a-z].*[.!?]$)(?:\.|(?: ?[.:：—–-]|(?= [^\Wa-zа-я])).*)?"
    r"|第\s*[\d〇零一二两三四五六七八九十百千]+\s*[章回节節卷部話话幕](?:[\s：:].*|[^。！？，]{0,20})"
    r"|제\s*\d+\s*[장화부](?:[\s.:].*)?|\d+[장화](?:[.:].*)?|[IVXLC]+\.|[IVX]+|\d{1,3}"
)
_GUTENBERG = re.compile(r"[*\\ ]*(START|END) OF (?:THE|THIS) PROJECT GUTENBERG E-?(?:BOOK|TEXT)", re.IGNORECASE)
_GUTENBERG_FAREWELL = re.compile(r"[*_\\ ]*End of (?:the |this )?Project Gutenberg", re.IGNORECASE)
_GUTENBERG_CREDIT = re.compile(
    r"(?:This e-?(?:text|book) was )?(?:Produced|E-?text prepared|Transcribed) (?:by|from) ", re.I
)
_GUTENBERG_TITLE = re.compile(r"^Title: (.+)", re.MULTILINE)
_STRAY_HARD_SPACE = re.compile(r"(?<!«)\xa0(?![:;!?»])")
"""Matches the no-break spaces that word processors leave behind, but not those that French puts beside punctuation."""


def tidied(text: str) -> str:
    """Return the text with composed accents and ordinary spaces."""
    return _STRAY_HARD_SPACE.sub(" ", unicodedata.normalize("NFC", text))


def is_chapter(row: str) -> bool:
    """Return whether a row is a chapter title. `Part two of the plan was simple.` is not."""
    return len(row) <= LONGEST_TITLE and not row[:1].islower() and bool(_CHAPTER.fullmatch(row))


def heading_or_break(row: str) -> str | None:
    """Return the story line for a row that is a heading or a scene break, and None for prose."""
    if _SCENE_BREAK.fullmatch(row):
        return prose.SCENE_BREAK
    if prose.heading(row):
        return re.sub(r" #+$", "", row)
    if _GUTENBERG.match(row):
        return row
    bare = row
    while len(bare) <= LONGEST_TITLE and (emphasised := _EMPHASISED.fullmatch(bare)):
        bare = emphasised[2]
    return f"## {bare}" if is_chapter(bare) else None


def without_gutenberg_notices(lines: list[str]) -> tuple[str | None, list[str]]:
    """Return the title in Project Gutenberg's header, and the book without its header, credits and closing notices."""
    starts = [
        at
        for at, line in enumerate(lines)
        if (found := _GUTENBERG.match(line.lstrip("# "))) and found[1].upper() == "START"
    ]
    start = starts[-1] + 1 if starts else 0
    title = _GUTENBERG_TITLE.search("\n".join(lines[:start]))
    book = list(takewhile(lambda line: not _GUTENBERG_FAREWELL.match(line.lstrip("# ")), lines[start:]))
    # The opening notice may be wrapped onto a second row.
    if starts and book and not lines[start - 1].endswith("*") and book[0].endswith("***"):
        del book[0]
    if starts and book and _GUTENBERG_CREDIT.match(book[0]):
        del book[0]
    return title[1].strip() if title else None, book
