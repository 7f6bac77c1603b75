import json
from copy import deepcopy
from pathlib import Path

import pytest

from sweepweave_assets.storyworld import play, read_world, schema_problems, world_from
from sweepweave_assets.storyworld.repair import repair, same_paths
from tests.tools import engine_check
from tests.tools.faulty_worlds import DOCK, FAULTS, NOD, PAY, edited, spoilt
from tests.tools.world_builder import (
    assign,
    compare,
    encounter,
    event,
    one_step,
    operator,
    option,
    reaction,
    read,
    template,
    text,
    versionless,
    world,
)

X = read()


def repaired(document):
    """The repair, once it is known to be sound, to take the same paths, and to leave its input alone."""
    before = deepcopy(document)
    result = repair(world_from(document))
    assert document == before
    assert engine_check.problems(json.loads(result.text)) == schema_problems(result.world.document) == []
    assert same_paths(result.meant, result.world, 100) == 100
    return result


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_mended_and_a_second_repair_changes_nothing(name):
    result = repaired(FAULTS[name][0])
    assert repair(result.world).text == result.text
    assert bool(result.approximations) == (
        name in ("If Then", "Xor", "short Nudge", "truth as a number", "unknown spool")
    )


def test_a_sound_file_is_left_as_it_is():
    sound = read_world(Path(__file__).parents[3] / "fixtures" / "conformance" / "random_02.json")
    result = repair(sound)
    assert (result.changes, result.approximations) == ([], [])
    assert result.world == sound


def test_the_template_keeps_its_points_and_its_secret():
    story = play(repaired(template(10, 25)).world, [0, 1])
    assert story.record()["encounters"] == ["dock", "deck", "secret"]
    assert story.record()["final"] == {"ada": {"Trust": pytest.approx(0.35)}}


def test_the_engine_is_made_to_start_where_the_author_meant():
    first = encounter("page_0000", option("go"), spools=["later"], acceptable=False, desire=-0.5)
    rival = encounter("rival", desire=operator("Addition", X, X, X))
    result = repaired(versionless(world(rival, first)))
    assert result.world.start is None
    assert play(result.world, [0]).record()["encounters"] == ["page_0000", "rival"]


def test_a_file_that_loads_whole_and_cannot_start_is_given_a_start():
    assert play(repaired(spoilt(("spools", 0, "starts_active"), False)).world).encounter.id == "dock"


def test_rescaling_keeps_the_floor():
    answers = reaction("a", desire=operator("Addition", X, -4)), reaction("b", desire=operator("Addition", X, -2))
    unwanted = encounter("unwanted", desire=operator("Addition", X, -3))
    story = play(repaired(versionless(world(encounter("dock", option("pay", *answers)), unwanted))).world, [0])
    assert (story.record()["encounters"], story.record()["reactions"]) == (["dock"], ["a"])


def test_sums_and_products_add_no_property_and_no_approximation():
    total = operator("Addition", operator("Multiplication", X, read("y")), operator("Multiplication", X, 1.5), 0.1)
    result = repaired(one_step(assign(total), gate=compare("GT", operator("Addition", X, X, X), 1.2)))
    assert (result.changes, result.approximations) == ([], [])
    assert play(result.world, [0]).values[0] == pytest.approx(0.725)


def test_what_cannot_be_rewritten_is_listed_kept_and_counted():
    after_left = operator("If Then", event("fork", "left"), 0.9, -0.9)
    fork = encounter("fork", option("left"), option("right"))
    inn = encounter("inn", option("knock", reaction("cold"), reaction("warm", desire=after_left)))
    result = repair(world_from(world(fork, inn)))
    assert result.approximations == [
        "A number cannot depend on an event or a spool, so that condition is fixed as it stands at the start: "
        "reaction warm (desirability_script).",
        "Not carried over: 1 of the 1 desirability entries of encounter inn.",
    ]
    warm = result.world.document["encounters"][1]["options"][0]["reactions"][1]
    assert warm["original_desirability_script"] == after_left
    assert same_paths(result.meant, result.world, 1000) == pytest.approx(500, abs=50)


def test_prose_and_unknown_keys_survive():
    document = one_step(assign(operator("Addition", X | {"why": "mark 1"}, 0.1, why="mark 2")), {"why": "mark 3"})
    holders = [(), ("characters", 0), ("authored_properties", 0), ("spools", 0), DOCK, PAY, NOD]
    for number, holder in enumerate([*holders, (*NOD, "after_effects", 0), (*NOD, "after_effects", 0, "Set")], 4):
        document = edited(document, (*holder, "why"), f"mark {number}")
    document = edited(document, (*DOCK, "text_script"), operator("If Then", True, text("mark 13"), text("mark 14")))
    document = edited(document, ("characters", 0, "bnumber_properties", "mood"), "mark 15")
    result = repaired(document)
    assert [n for n in range(1, 16) if f'"mark {n}"' not in result.text] == []
    assert result.world.encounters[0].text == "mark 14"


def test_real_files_load_whole_after_repair(shared):
    paths = sorted((shared / "sweepweave" / "community").glob("*.json"))
    assert len(paths) == 14
    for path in paths:
        original = read_world(path)
        assert original.problems, path.name
        result = repaired(original.document)
        for kind in ("encounters", "options", "reactions"):
            assert [item.text for item in getattr(result.world, kind)] == [i.text for i in getattr(original, kind)]
        assert play(result.world).open_choices or not original.options, path.name
