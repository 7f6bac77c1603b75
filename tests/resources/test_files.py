import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import decode

WESTERN = [
    "Un café noir",
    "“Hi”",
    "Zoë went",
    "The fare – so they say – is £5 a head.",
    "size: 8 # À la carte",
    "a" * 300_000 + " Señor Müller",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_western_text_is_the_same_however_it_was_saved(encoding):
    assert [decode(f"{text}\r\n".encode(encoding)) for text in WESTERN] == [f"{text}\n" for text in WESTERN]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Дождь шёл всю ночь, и паром не пришёл.", "cp1251"), ("雨は一晩中降り続き、船は来なかった。", "cp932")],
)
def test_other_scripts_are_not_taken_for_western_text(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_picture_is_refused_by_name():
    with pytest.raises(BranchworkError, match=r"map\.png is not text"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "map.png")
