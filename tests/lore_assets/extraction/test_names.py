"""What the real name model and the alias rules make of a text, and what the judge's answers change."""

import pytest

from lore_assets.errors import Conflict
from lore_assets.extraction import is_due, settle_doubts
from lore_assets.name_model import NameModel
from lore_assets.settings import LoreSettings
from lore_assets.store import curating, revising
from tests.lore_assets.stand_ins import ScriptedJudge


def speaking(*names):
    return [f"“Yes,” said {name}." for name in names]


@pytest.mark.parametrize(
    ("texts", "groups"),
    [
        (speaking("Captain Mara Voss", "Mara", "Voss"), [{"Captain Mara Voss", "Mara", "Voss"}]),
        (speaking("Holmes", "Sherlock Holmes", "Mr. Holmes"), [{"Holmes", "Sherlock Holmes", "Mr. Holmes"}]),
        (speaking("Mara Voss", "Ivo Voss", "Voss"), [{"Mara Voss"}, {"Ivo Voss"}]),
        (speaking("Mara Voss", "Mr. Voss", "Miss Voss"), [{"Mara Voss", "Miss Voss"}, {"Mr. Voss"}]),
        (speaking("Mr. Voss", "Mrs. Voss", "Voss"), [{"Mr. Voss", "Voss"}, {"Mrs. Voss"}]),
        (speaking("Mara Voss", *["Mara", "Mrs. Voss"] * 2), [{"Mara Voss", "Mara"}, {"Mrs. Voss"}]),
        (speaking("Mrs. John Voss", "John Voss", "John"), [{"Mrs. John Voss"}, {"John Voss", "John"}]),
        (speaking(*["Mr. Voss"] * 21, *["Mr. John Voss"] * 5), [{"Mr. Voss"}, {"Mr. John Voss"}]),
        (speaking("Dr. Grant", "Mrs. Grant"), [{"Dr. Grant"}, {"Mrs. Grant"}]),
        (speaking("General Voss", "Captain Voss", "Miss Voss"), [{"General Voss"}, {"Captain Voss"}, {"Miss Voss"}]),
        (["Anne walked out with the two Miss Musgroves."], [{"Anne"}]),
        (speaking("Deborah", "Deb"), [{"Deborah", "Deb"}]),
        (speaking(*["the March Hare"] * 2), [{"March Hare"}]),
        (speaking("the Queen of Hearts", "the Queen"), [{"Queen of Hearts", "Queen"}]),
        ([*speaking("the Duke of York"), "They rode to York."], [{"Duke of York"}, {"York"}]),
        (["They sailed from York to New York."], [{"York"}, {"New York"}]),
        (["They met at Blackwood.", "It was Blackwood Manor."], [{"Blackwood", "Blackwood Manor"}]),
        (["Later Mara came home.", "Tell Tobias that it rains on Sundays."], [{"Mara"}, {"Tobias"}]),
        (["They met on Wednesday Miss Voss said."], [{"Miss Voss"}]),
        (["## Chapter Three", "Suddenly it rained. Nothing moved.", "He told his sister on Monday."], []),
    ],
)
def test_which_names_stand_for_one_thing(desk, texts, groups):
    desk.write(*texts)
    assert desk.update() == sorted(map(sorted, groups))


def test_kinds(desk):
    desk.write("“Go,” said Ivo, who had lived in Quenby since the Salt War.", *["He wound the brass compass."] * 2)
    desk.update()
    kinds = {name: entry.entity_type for name, entry in desk.lore().items()}
    assert kinds == {"Ivo": "character", "Quenby": "location", "Salt War": "event", "brass compass": "item"}


def test_only_new_lines_are_read_and_a_new_form_joins_the_entry_that_it_has(desk, monkeypatch):
    desk.write(*speaking("Mara", "Tobias"))
    desk.update()
    before, read, tag = desk.lore()["Mara"], [], NameModel.tag
    monkeypatch.setattr(NameModel, "tag", lambda model, texts: tag(model, read.extend(texts) or read))
    desk.write(*speaking("Mara Voss"))
    desk.update()
    assert read == speaking("Mara Voss")
    assert (desk.lore()["Mara Voss"].id, desk.lore()["Mara Voss"].source_lines) == (before.id, [1, 3])


def test_a_new_form_joins_an_entry_that_was_merged_or_given_an_alias(desk):
    desk.write(*speaking("Elizabeth", "Lizzy", "Mara Voss"))
    desk.update()
    desk.edit("Elizabeth", aliases=["Lizzy"], merge=True)
    desk.edit("Mara Voss", aliases=["Voss"])
    desk.write(*speaking("Lizzy Bennet", "Miss Bennet", "Mara", "Ivo Voss"))
    expected = [["Elizabeth", "Lizzy", "Lizzy Bennet", "Miss Bennet"], ["Ivo Voss"], ["Mara", "Mara Voss", "Voss"]]
    assert desk.update() == expected
    assert desk.lore()["Elizabeth"].source_lines == [1, 2, 4, 5]


def test_an_alias_that_is_taken_away_parts_at_the_next_update(desk):
    desk.write(*speaking("Mara Voss", "Voss"))
    desk.update()
    desk.edit("Mara Voss", aliases=[])
    assert desk.do(is_due, "default")
    assert desk.update() == [["Mara Voss"], ["Voss"]]
    assert [entry.source_lines for entry in desk.lore().values()] == [[1], [2]]


def test_a_rename_onto_another_entry_is_refused_unless_it_is_to_merge_and_then_loses_no_description(desk):
    desk.write(*speaking("Mara", "Tobias"))
    desk.update()
    desk.edit("Mara", description="A captain.")
    desk.edit("Tobias", description="A spy.")
    with pytest.raises(Conflict, match="already names"):
        desk.edit("Mara", entity_name="tobias")
    merged = desk.edit("Mara", entity_name="Tobias", merge=True)
    assert (merged.text, merged.source_lines) == ("Tobias (also Mara): A captain. A spy.", [1, 2])
    assert desk.update() == [["Mara", "Tobias"]]


@pytest.mark.parametrize("pinned", [False, True])
def test_deleted_words_and_names_leave_the_lore_at_once(desk, pinned):
    rowing, secret, last, only = desk.write(
        "Mara rowed.", "Mara Voss was a poisoner.", "“Stop,” said Mara.", "“No,” said Corin."
    )
    desk.update()
    desk.edit("Mara Voss", pinned=pinned)
    desk.do(revising.revise, rowing.id, "It rained.")
    desk.do(revising.delete, secret.id)
    desk.do(revising.delete, only.id)
    assert [entry.text for entry in desk.lore().values()] == ["Mara: “‘Stop,’ said Mara.”"]
    assert not any(word in desk.searchable() for word in ("poisoner", "Voss", "Corin", "rowed"))
    desk.do(revising.delete, last.id)
    desk.update()
    assert [entry.text for entry in desk.lore().values()] == ["Mara: a character"] * pinned


def test_an_update_leaves_a_writers_edits_and_deletions_alone(desk):
    desk.write(*speaking("Odile Marsh", "Captain Varga"))
    desk.update()
    desk.edit("Odile Marsh", entity_name="The Keeper", description="Mine.", pinned=True)
    desk.do(curating.delete, desk.lore()["Captain Varga"].id)
    desk.write(*speaking("Odile", "Varga"))
    desk.update()
    [keeper] = desk.lore().values()
    assert (keeper.text, keeper.pinned, keeper.source_lines) == (
        "The Keeper (also Odile Marsh, Odile): Mine.",
        True,
        [1, 3],
    )


def test_naming_lines_leaves_the_others_due(desk):
    first, _ = desk.write(*speaking("Mara", "Tobias"))
    assert desk.update(line_ids=[first.id]) == [["Mara"]]
    assert desk.update() == [["Mara"], ["Tobias"]]


def test_deleting_a_name_does_not_hide_a_fuller_one_that_comes_later(desk):
    desk.write(*speaking("Tom"))
    desk.update()
    desk.do(curating.delete, desk.lore()["Tom"].id)
    desk.write(*speaking("Tom"))
    assert desk.update() == []
    desk.write(*speaking("Tom Hartley"))
    assert desk.update() == [["Tom", "Tom Hartley"]]


def settle(desk, judge):
    desk.update()
    return settle_doubts(desk.database, LoreSettings(), judge, "default")


def test_the_judge_settles_a_doubtful_kind_once_and_is_not_asked_about_a_clear_one(desk):
    desk.write("They drank at the Rusty Lantern.", *speaking("Mara Voss", "Mara Voss"))
    assert settle(desk, judge := ScriptedJudge(lambda _: "Location")) == 1
    assert "Rusty Lantern" in judge.asked[0]
    desk.write("The Rusty Lantern was shut.")
    assert settle(desk, judge) == 0
    assert {name: e.entity_type for name, e in desk.lore().items()} == {
        "Rusty Lantern": "location",
        "Mara Voss": "character",
    }


@pytest.mark.parametrize(("answer", "entries_left"), [("Yes", 1), ("No", 2), (None, 2)])
def test_the_judge_decides_whether_two_names_are_one_persons_and_a_writer_can_part_them(desk, answer, entries_left):
    desk.write(
        "Prudence Cowley, who was known to her friends as Tuppence, sat down.", *speaking("Tuppence", "Prudence Cowley")
    )
    settle(desk, ScriptedJudge(lambda asked: answer if "same?" in asked else "Person"))
    assert len(desk.update()) == entries_left
    desk.edit("Prudence Cowley", aliases=[])
    assert desk.update() == [["Prudence Cowley"], ["Tuppence"]]
