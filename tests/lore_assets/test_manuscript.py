import io
import textwrap
import zipfile

import pytest

from branchwork_resources.errors import BranchworkError
from lore_assets import exports
from lore_assets.errors import TooLong
from lore_assets.manuscript import MANUSCRIPT_BYTES, paragraphs, read_manuscript
from tests.lore_assets.stand_ins import STORY

CLEAN = read_manuscript(STORY.read_bytes())
PROSE = [line for line in CLEAN.lines if line[0] not in "#*"]


def lines_of(text):
    return read_manuscript(text.encode()).lines


def test_markdown_gives_a_title_and_a_line_for_each_paragraph_heading_and_break():
    assert CLEAN.title == "The Salt Ledger"
    assert len(CLEAN.lines) == 11
    assert CLEAN.lines[0] == "## One: Low Water"
    assert CLEAN.lines[5:8:2] == ["“Does Captain Varga know?” Odile asked.", "* * *"]


@pytest.mark.parametrize(
    "saved",
    [
        "\n\n".join(PROSE),
        "\n".join(PROSE),
        "\ufeff" + "\r\n\r\n".join(PROSE) + "\r\n",
        "\r\r".join(PROSE),
        "\n \n\n\t\n".join(f"{line}  " for line in PROSE),
        *("\n\n".join(textwrap.fill(line, width) for line in PROSE) for width in (50, 72, 100)),
        "\n".join(textwrap.fill(line, 72, initial_indent="    ") for line in PROSE),
        "\n".join(f"\t{line}" for line in PROSE),
        "\n\n".join(textwrap.fill(line, 72) for line in PROSE).replace(" ", "\xa0"),
    ],
    ids=range(11),
)
def test_however_it_is_saved_the_paragraphs_are_the_same(saved):
    assert lines_of(saved) == PROSE


def test_a_row_that_was_lengthened_after_wrapping_changes_nothing_else():
    wrapped = "\n\n".join(textwrap.fill(line, 72) for line in PROSE[:3])
    longer = wrapped.replace("mending", "patiently and most carefully mending")
    assert lines_of(longer) == [line.replace("mending", "patiently and most carefully mending") for line in PROSE[:3]]


def test_verse_in_a_wrapped_manuscript_keeps_its_breaks():
    verse = "The bell is down,\nThe tide is high,\nAnd Quenby town\nIs never dry."
    assert lines_of("\n\n".join([*(textwrap.fill(line, 72) for line in PROSE), verse]))[-1] == verse


def test_front_matter_comments_and_plain_chapter_titles():
    found = read_manuscript(
        b"---\ntitle: 'Salt'\n---\nCHAPTER II. Ebb\n\n<!-- mend -->It rained.\n\n---\n\nIt stopped."
    )
    assert (found.title, found.lines) == ("Salt", ["## CHAPTER II. Ebb", "It rained.", "* * *", "It stopped."])


def test_an_export_imports_as_the_same_story():
    story = [*CLEAN.lines, r"She wrote <b>[sic]</b> and <!-- this --> under C:\salt, ~~not~~ %%here%%."]
    found = read_manuscript(exports.markdown("The Salt Ledger", story).encode())
    assert (found.title, found.lines) == ("The Salt Ledger", story)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n\n", "empty"),
        (b"PK\3\4\0", "no whole Word file"),
        (b"%PDF-1.7", "save the manuscript as .docx"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_what_is_no_manuscript_is_refused(data, cause):
    with pytest.raises(BranchworkError, match=cause):
        read_manuscript(data)


@pytest.mark.parametrize("data", [b"a" * (MANUSCRIPT_BYTES + 1), b"Go.\n\n" * 300_000], ids=["bytes", "lines"])
def test_a_manuscript_past_the_limit_is_refused(data):
    with pytest.raises(TooLong, match="at most"):
        read_manuscript(data)


def word_file(*paragraphs):
    body = "".join(f"<w:p>{inner}</w:p>" for inner in paragraphs)
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    style = '<w:style w:type="paragraph" w:styleId="Title"><w:name w:val="Title"/></w:style>'
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {space}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/styles.xml", f"<w:styles {space}>{style}</w:styles>")
    return saved.getvalue()


SAME = ["## Chapter One", "Zoë set down the *crème* brûlée. “It’s burnt,” she said.", "* * *", "Renée only laughed"]


@pytest.mark.parametrize(
    "saved",
    [
        *(
            "\r\n\r\n".join(["CHAPTER One", *SAME[1:]]).replace("CHAPTER", "Chapter").encode(e)
            for e in ("cp1252", "utf-16")
        ),
        "<!DOCTYPE html><html><head><style>p {}</style></head><body><h2>Chapter One</h2><p>Zo&euml; set down\nthe "
        "<i>crème</i> <a href='x'>brûlée</a>. “It’s burnt,” she said.<hr><p>Renée only laughed"
        "<script>x</script>".encode(),
        rb"{\rtf1\ansi\ansicpg1252{\fonttbl\f0 Times;}\b Chapter One\b0\par "
        rb"Zo\'eb set down the *cr\'e8me* br\'fbl\'e9e. "
        rb"\'93It\'92s burnt,\'94 she said.\par #\par Ren\'e9e only laughed}",
        word_file(
            "<w:r><w:rPr><w:b/></w:rPr><w:t>Chapter One</w:t></w:r>",
            "<w:r><w:t>Zoë set down the </w:t></w:r><w:r><w:rPr><w:i/></w:rPr><w:t>crème</w:t></w:r>"
            "<w:del><w:r><w:delText> struck</w:delText></w:r></w:del>"
            "<w:r><w:t> brûlée. “It’s burnt,” she said.</w:t></w:r>",
            "",
            "<w:r><w:t>***</w:t></w:r>",
            "<w:r><w:t>Renée only laughed</w:t></w:r>",
        ),
    ],
    ids=["windows-1252", "utf-16", "html", "rtf", "docx"],
)
def test_every_format_gives_the_same_lines(saved):
    assert read_manuscript(saved).lines == SAME


def test_a_word_files_title_is_its_title_and_its_first_chapter_is_not():
    def styled(style, text):
        return f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r>'

    found = read_manuscript(word_file(styled("Title", "Salt"), styled("Heading1", "Chapter 1"), styled("X", "Rain.")))
    assert (found.title, found.lines) == ("Salt", ["# Chapter 1", "Rain."])


@pytest.mark.parametrize(
    "title",
    [
        "Chapter Two: The Salt Market",
        "Chapitre premier",
        "Erstes Kapitel",
        "Capítulo 3",
        "Глава 1. Порт",
        "第一章 渡口",
        "제1장",
    ],
)
@pytest.mark.parametrize("marks", ["", "**", "_"])
def test_a_chapter_title_is_a_heading(title, marks):
    assert lines_of(f"{marks}{title}{marks}\nIt rained.") == [f"## {title}", "It rained."]


def test_a_roman_numeral_alone_is_a_chapter_title():
    assert lines_of("I\n\nIt rained.\n\nII\n\nIt snowed.") == ["## I", "It rained.", "## II", "It snowed."]


@pytest.mark.parametrize(
    "rows",
    [
        ["Tamsin pushed the door.", "“I only wanted to—”", "“Get out.”", "It said:", "Burn the nets.", "“But—”"],
        ["天还没亮，林小满就到了渡口。", "“船什么时候开？”", "老周没有抬头，只说：", "「等雾散了」"],
        ["Part two of the plan was simple.", "*Chapter and verse*, she thought.", "Act one more time and you go."],
        ["She sat down.", "Part one—the easy part—was over."],
    ],
)
def test_a_row_for_each_paragraph_whatever_closes_it(rows):
    assert lines_of("\n".join(rows)) == paragraphs("\n".join(rows)) == paragraphs("\n\n".join(rows)) == rows


def test_one_typed_paragraph_is_left_as_it_is():
    verse = "The bell is down,\n  The tide is high. "
    assert paragraphs(verse) == [verse]


def test_project_gutenbergs_notices_are_left_out():
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK THE EEL WIFE ***"
    rows = ["Title: The Eel Wife", mark.format("START"), "It rained.", mark.format("END"), "Gifts are welcome."]
    found = read_manuscript("\n\n".join(rows).encode())
    assert (found.title, found.lines) == ("The Eel Wife", ["It rained."])


@pytest.mark.parametrize(
    ("name", "title", "lines"),
    [
        ("drop-cap.docx", None, ["## Chapter One", "Orsa reached the mill at dusk.", "* * *", "Kest was waiting."]),
        (
            "title-style.docx",
            "Three Winters",
            [
                *("## The Frozen Well", "Marta broke the ice each morning."),
                *("## The Long Thaw", "By March the road was mud."),
                *("## What the River Kept", "They found the sledge in June."),
            ],
        ),
        ("author-notes.md", None, ["## Chapter One", "Kest said nothing.", "* * *", "Morning came."]),
        (
            "speeches-in-other-quotes.txt",
            None,
            STORY.with_name("speeches-in-other-quotes.txt").read_text().splitlines(),
        ),
        ("gutenberg-last-line.txt", None, ["The miller counted the sacks twice.", "One was missing."]),
    ],
)
def test_files_as_writers_save_them(name, title, lines):
    found = read_manuscript(STORY.with_name(name).read_bytes())
    assert (found.title, found.lines) == (title, lines)


@pytest.mark.parametrize("speech", ["»Nein.«", "« Non ? »", "‚Nein.‘", "‹Non!›", "”Nej.”", "『いや。』", "„Nie.”"])
def test_a_speech_in_any_quotation_marks_is_a_line(speech):
    rows = ["Sie ging.", speech, speech, speech, "Er blieb."]
    assert lines_of("\n".join(rows)) == rows


@pytest.mark.parametrize(
    "note",
    [
        "[comment]: <> (Mend\nthis)",
        '[//]: # "Mend"',
        "%% Mend\n\nthis %%",
        "{>> Mend <<}",
        "<!-- a > b -->",
        "[^1]: Mend.",
    ],
)
def test_an_authors_note_is_left_out_and_counted(note):
    found = read_manuscript(f'It rained.\n\n{note}\n\n<p align="center">\\* \\* \\*</p>\n\nIt stopped.'.encode())
    assert (found.lines, found.notes_left_out) == (["It rained.", "* * *", "It stopped."], 1)


def test_words_bold_italics_are_italics_and_its_footnotes_and_struck_words_are_left_out():
    def run(text, *styles):
        return f'<w:r><w:rPr>{"".join(f"<w:{s}/>" for s in styles)}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'

    reference = '<w:r><w:footnoteReference w:id="1"/></w:r>'
    saved = io.BytesIO(
        word_file(
            run("It was ") + run("not ", "i") + run("hers", "b", "i") + run(" at all", "strike") + run(".") + reference,
            run("Cut this.", "dstrike"),
            run("She ") + run("ran", "b") + run(" (check)", "vanish") + run("."),
        )
    )
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    with zipfile.ZipFile(saved, "a") as archive:
        note = f'<w:footnote w:id="1"><w:p>{run("See chapter 9.")}</w:p></w:footnote>'
        archive.writestr("word/footnotes.xml", f"<w:footnotes {space}>{note}</w:footnotes>")
    found = read_manuscript(saved.getvalue())
    assert (found.lines, found.notes_left_out) == (["It was *not hers*.", "She **ran**."], 4)
