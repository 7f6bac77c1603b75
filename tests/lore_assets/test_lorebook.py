import json

import pytest

from branchwork_resources.errors import BranchworkError
from lore_assets import lorebook
from lore_assets.entry import LoreEntry
from lore_assets.settings import LoreSettings
from lore_assets.store import curating
from tests.lore_assets.stand_ins import STORY

NAMES = LoreSettings().name_model


def entry(kind, name, description="", **more):
    return LoreEntry("default", kind, name, description=description, **more)


def imported(desk, book):
    found, passed_over = lorebook.read(json.dumps(book).encode())
    desk.do(curating.import_entries, "default", found)
    return passed_over


def test_an_entry_is_triggered_by_its_names_and_holds_no_macro_or_pattern():
    lore = [
        entry("character", "Odile", "Keeps {{user}}'s keys.", aliases=["/.*o/"], pinned=True),
        entry("item", "bell"),
    ]
    odile, bell = lorebook.write(lore, NAMES)["entries"].values()
    assert (odile["uid"], odile["key"], odile["constant"]) == (0, ["Odile", ".*o"], True)
    assert odile["content"] == "Odile (also /.*o/): Keeps { {user}}'s keys."
    assert (bell["uid"], bell["content"], bell["constant"]) == (1, "bell: an item", False)


def test_a_name_fires_neither_on_a_common_word_nor_only_between_spaces():
    book = lorebook.write([entry("character", name) for name in ("Will", "Rose", "Odile", "林小满")], NAMES)[
        "entries"
    ].values()
    assert [one["caseSensitive"] for one in book] == [True, True, False, False]
    assert [one["matchWholeWords"] for one in book] == [True, True, True, False]


def test_an_export_imports_as_the_same_lore_however_often(desk):
    lore = [entry("location", "Quenby", "A port: small.", aliases=["the port"], pinned=True), entry("item", "bell")]
    [line] = desk.write("They sailed to Quenby.")
    for _ in range(2):
        imported(desk, lorebook.write(lore, NAMES))
    assert [(e.text, e.entity_type, e.pinned) for e in desk.lore().values()] == [
        ("Quenby (also the port): A port: small.", "location", True),
        ("bell: an item", "item", False),
    ]
    assert desk.lore()["Quenby"].source_lines == [line.id]


def test_a_character_cards_book_loses_none_of_the_writers_words_and_merges_no_entries(desk):
    desk.do(curating.create, "default", {"entity_name": "Mara", "entity_type": "character", "description": "Mine."})
    listed = [
        {"keys": ["Mara", "Voss", "/mar+a/i"], "content": "A captain.", "name": "Backstory 2"},
        {"keys": "Ivo, Voss", "content": "Her brother."},
        {"keys": ["Ghost"], "content": "Cut.", "enabled": False},
    ]
    assert imported(desk, {"data": {"character_book": {"entries": listed}}}) == 1
    assert [e.text for e in desk.lore().values()] == ["Mara (also Voss): Mine. A captain.", "Ivo: Her brother."]


def test_an_imported_entrys_kind_is_guessed_from_its_name_until_the_story_shows_it(desk):
    imported(desk, {"entries": [{"keys": [name], "content": "Old."} for name in ("Ruth", "Salt War", "Quenby")]})
    assert [entry.entity_type for entry in desk.lore().values()] == ["character", "event", "item"]
    desk.write("“Go,” said Ivo, who had lived in Quenby for years.")
    desk.update()
    assert desk.lore()["Quenby"].entity_type == "location"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"{", "not valid JSON"),
        (b'{"entries": [{"key": []}]}', "entries.0"),
        (b"\x89PNG\r\n\x1a\n", "no character card"),
    ],
)
def test_what_is_no_lorebook_is_refused(data, cause):
    with pytest.raises(BranchworkError, match=cause):
        lorebook.read(data)


ORSA = [
    ("Orsa", "character", "Orsa is a one-armed miller who distrusts the player.\nPersonality: Dry, exact."),
    ("mill", "location", "Orsa built the mill, and the player owes rent on it."),
]
KEST = [("Kest", "character", "Kest is a river pilot with a burnt hand.")]


@pytest.mark.parametrize(
    ("card", "lore"),
    [
        (STORY.with_name("card-with-book.json").read_bytes(), ORSA),
        (STORY.with_name("card.png").read_bytes(), ORSA),
        (STORY.with_name("card-alone.json").read_bytes(), KEST),
        (b'{"name": "Kest", "description": "<BOT> is a river pilot with a burnt hand.", "first_mes": "Hi."}', KEST),
    ],
    ids=["with a book", "image", "alone", "version 1"],
)
def test_a_cards_character_becomes_an_entry_and_its_macros_are_filled_in(desk, card, lore):
    desk.do(curating.import_entries, "default", lorebook.read(card)[0])
    assert [(e.entity_name, e.entity_type, e.description) for e in desk.lore().values()] == lore
