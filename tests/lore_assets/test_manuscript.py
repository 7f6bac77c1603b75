import textwrap

import pytest

from lore_assets import exports
from lore_assets.errors import TooLong
from lore_assets.manuscript import MANUSCRIPT_BYTES, read_manuscript
from resources.errors import BranchworkError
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
    story = [*CLEAN.lines, r"She wrote <b>[sic]</b> and <!-- this --> under C:\salt."]
    found = read_manuscript(exports.markdown("The Salt Ledger", story).encode())
    assert (found.title, found.lines) == ("The Salt Ledger", story)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n\n", "empty"),
        ("café".encode("cp1252"), "UTF-8"),
        ("salt".encode("utf-16"), "UTF-8"),
        (b"PK\3\4\0", "UTF-8"),
    ],
)
def test_what_is_no_manuscript_is_refused(data, cause):
    with pytest.raises(BranchworkError, match=cause):
        read_manuscript(data)


@pytest.mark.parametrize("data", [b"a" * (MANUSCRIPT_BYTES + 1), b"Go.\n\n" * 300_000], ids=["bytes", "lines"])
def test_a_manuscript_past_the_limit_is_refused(data):
    with pytest.raises(TooLong, match="at most"):
        read_manuscript(data)
