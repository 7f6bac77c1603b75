import pytest

from lore_assets.errors import Conflict
from lore_assets.store import curating, renaming, revising


def add(desk, name, *aliases, **more):
    fields = {"entity_name": name, "entity_type": "character", "aliases": list(aliases), **more}
    return desk.do(curating.create, "default", fields)


@pytest.mark.parametrize(
    ("names", "new", "before", "after"),
    [
        (
            ["Mara Voss", "Mara", "Voss"],
            "Lena Voss",
            "Mara’s boat. MARA VOSS! Voss, Tamara.",
            "Lena’s boat. LENA VOSS! Voss, Tamara.",
        ),
        (["Mara Voss", "Captain Voss", "Mara"], "Lena Hart", "Captain Voss met Mara.", "Captain Hart met Lena."),
        (["Mara Voss", "Voss"], "Mara Hart", "Ivo Voss hailed Voss.", "Ivo Voss hailed Hart."),
        (["Will"], "Tom", "Will you come? Will will.", "Will you come? Tom will."),
        (["Mara", "Aunt Mara"], "Mary Ann", "## Aunt Mara", "## Aunt Mary Ann"),
        (["The Keeper"], "The Warden", "She met the Keeper.", "She met the Warden."),
        (["Keeper"], "The Warden", "The Keeper hid. Hello, Keeper.", "The Warden hid. Hello, The Warden."),
        (["Voss", "Captain Voss"], "Hart", "Yes, Captain. Voss is here.", "Yes, Captain. Hart is here."),
        (["Анна"], "Ольга", "Анна видит Анну.", "Ольга видит Ольгу."),
        (["林小满"], "周雨", "林小满到了渡口。", "周雨到了渡口。"),
    ],
)
def test_every_form_of_the_name_changes_and_nothing_else(desk, names, new, before, after):
    desk.write(before)
    add(desk, "Ivo Voss")
    entry = add(desk, *names)
    assert [text for _, text in desk.do(renaming.preview, entry.id, new).lines] == [after]
    assert desk.texts() == [before]
    desk.do(renaming.rename, entry.id, new)
    assert desk.texts() == [after]


def test_a_renamed_character_keeps_one_entry_without_the_old_name_and_one_undo_takes_it_all_back(desk):
    texts = ["“Row,” said Mara Voss.", "“No,” said Mara.", "“Yes,” said Tobias."]
    desk.write(*texts[:2], llm_proposed=" ".join(texts[:2]))
    desk.write(texts[2])
    desk.update()
    desk.edit("Tobias", description="Mara’s brother.")
    mara = desk.lore()["Mara Voss"]
    desk.do(renaming.rename, mara.id, "Lena Voss")
    assert desk.update() == [["Lena", "Lena Voss"], ["Tobias"]]
    assert (desk.lore()["Lena Voss"].id, desk.lore()["Lena Voss"].source_lines) == (mara.id, mara.source_lines)
    assert "Mara" not in desk.searchable()
    assert [(line.origin, line.verified) for line in desk.story()[:2]] == [("suggested", True)] * 2
    desk.undo()
    assert (desk.texts(), desk.update()) == (texts, [["Mara", "Mara Voss"], ["Tobias"]])
    assert "Lena" not in desk.searchable()


def test_the_writer_chooses_lines_and_forms_and_cannot_take_anothers_name(desk):
    first, _ = desk.write("Liz and Elizabeth.", "Elizabeth Street.")
    entry = add(desk, "Elizabeth", "Liz")
    add(desk, "Tobias")
    with pytest.raises(Conflict, match="already names"):
        desk.do(renaming.rename, entry.id, "Tobias")
    desk.do(renaming.rename, entry.id, "Katherine", {"Liz": "Kate"}, [first.id])
    assert desk.texts() == ["Kate and Katherine.", "Elizabeth Street."]


def test_a_corrected_misspelling_is_an_alias_only_while_the_text_has_it(desk):
    [line] = desk.write("“Row,” said Tobais.")
    desk.update()
    desk.edit("Tobais", entity_name="Tobias")
    assert desk.update() == [["Tobais", "Tobias"]]
    desk.do(revising.revise, line.id, "“Row,” said Tobias.")
    assert desk.update() == [["Tobias"]]
    add(desk, "Corrin")
    assert desk.edit("Corrin", entity_name="Corin").aliases == []
