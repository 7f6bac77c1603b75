import pytest

from lore_assets.mentions import NameFinder

NAMES = ["Duke of York", "York", "Will", "well", "Sea Cat"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("The Duke of York left York.", ["Duke of York", "York"]),
        ("Yorkshire will do very well.", []),
        ("Will’s bucket fell down the old well.", ["Will", "well"]),
        ("The Sea-Cat saw the sea, Cat.", ["Sea Cat"]),
    ],
)
def test_mentions(text, found):
    assert [NAMES[mention.owner] for mention in NameFinder([name] for name in NAMES).find(text)] == found


def test_a_prompt_needs_no_capitals():
    assert NameFinder([["York"]], casual=True).find("off to york")
