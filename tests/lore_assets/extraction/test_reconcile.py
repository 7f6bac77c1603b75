"""What the scan makes of a text before any model is asked."""

from types import SimpleNamespace

import pytest

from lore_assets.extraction.names import Vocabulary
from lore_assets.extraction.reconcile import reconcile


def scan(*texts):
    story = [SimpleNamespace(id=n, line_number=n, line_text=text, story_id="s") for n, text in enumerate(texts, 1)]
    return [entry for _, entry in reconcile(story, Vocabulary(texts), [], [], {line.id for line in story})]


def speaking(*names):
    return [f"“Yes,” said {name}." for name in names]


@pytest.mark.parametrize(
    ("texts", "groups"),
    [
        (speaking("Captain Mara Voss", "Mara", "Voss"), [{"Captain Mara Voss", "Mara", "Voss"}]),
        (speaking("Mara Voss", "Ivo Voss", "Voss"), [{"Mara Voss"}, {"Ivo Voss"}]),
        (speaking("Mr. Voss", "Mrs. Voss", "Voss"), [{"Mr. Voss", "Voss"}, {"Mrs. Voss"}]),
        (speaking(*["Mr. Voss"] * 21, *["Mr. John Voss"] * 5), [{"Mr. Voss"}, {"Mr. John Voss"}]),
        ([*speaking("the Duke of York"), "They rode to York."], [{"Duke of York"}, {"York"}]),
        ([*speaking("Blackwood"), "It was Blackwood Manor."], [{"Blackwood"}, {"Blackwood Manor"}]),
        (["They met at Blackwood."] * 8 + ["It was Blackwood Manor."], [{"Blackwood", "Blackwood Manor"}]),
        ([*speaking("Odile"), "It was Odile Marsh."], [{"Odile", "Odile Marsh"}]),
        ([*speaking("Odile"), "It was the Odile Marsh."], [{"Odile"}, {"Odile Marsh"}]),
        (["They met on Wednesday Miss Voss said."], [{"Miss Voss"}]),
        (["Suddenly it rained. Nothing moved.", "She told her sister.", "He told his sister on Monday."], []),
    ],
)
def test_which_names_stand_for_one_thing(texts, groups):
    assert sorted(sorted(entry.names) for entry in scan(*texts)) == sorted(map(sorted, groups))


def test_a_kind_that_the_text_does_not_show_waits_for_the_model():
    found = {entry.entity_name: entry for entry in scan("“Go,” said Ivo, and thought of Quenby and the Salt War.")}
    assert (found["Ivo"].entity_type, found["Salt War"].entity_type) == ("character", "event")
    assert (found["Ivo"].state, found["Quenby"].state) == ("listed", "unconfirmed")


def test_a_real_novel(shared):
    from lore_assets.manuscript import read_manuscript

    novel = read_manuscript((shared / "texts" / "alice_in_wonderland.txt").read_bytes()).lines
    cast = {entry.entity_name: entry.aliases for entry in scan(*novel) if entry.entity_type == "character"}
    assert (cast["White Rabbit"], cast["Queen of Hearts"]) == (["Rabbit"], ["Queen"])
    assert {"Alice", "Hatter", "March Hare", "Cheshire Cat", "Gryphon"} <= set(cast)
