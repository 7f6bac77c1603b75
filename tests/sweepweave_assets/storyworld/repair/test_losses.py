"""The editor's other layouts, and what repair says of the parts that it cannot carry over."""

import json
import re
from pathlib import Path

import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld import parse_world, play, read_world, rehearse, world_from
from sweepweave_assets.storyworld.repair import repair
from sweepweave_assets.storyworld.repair.accounting import account
from tests.tools import engine_check
from tests.tools.faulty_worlds import DOCK, NOD, PAY, edited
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
    versionless,
    world,
)

EDITOR = Path(__file__).parents[3] / "fixtures" / "editor"
X = read()


def loaded(name):
    return json.loads((EDITOR / name).read_text())


def whole(story):
    result = repair(story)
    assert result.approximations == [] and engine_check.problems(json.loads(result.text)) == []
    return result.world


def test_an_old_project_keeps_its_prose_and_effects():
    original = read_world(EDITOR / "old-editor-project.json")
    for story in (original, whole(original)):
        assert story.encounters[0].text == "Orla bars the bridge and holds out her palm."
        wet = play(story, [1, 0]).record()
        assert (wet["encounters"][-1], wet["final"]["Orla"]["pBad_Good"]) == ("wet", -0.5)
        assert play(story, [0, 0]).encounter.id == "dry"


@pytest.mark.parametrize("version", ["0.0.14", "0.0.27"])
def test_an_old_project_keeps_its_gates(version):
    document = loaded("old-editor-project.json") | {"sweepweave_version": version}
    paid = {"encounter": "gate", "option": 0, "reaction": -1, "negated": False}
    ask = document["encounters"][1]["options"][0]
    if version == "0.0.14":
        ask["visibility_prerequisites"] = [paid]
    else:
        ask["visibility_script"] = operator("Boolean Comparator", event("gate") | paid, operator_subtype="AND")
    story = whole(world_from(document))
    assert (play(story, [0]).open_choices, play(story, [1]).open_choices) == ([0], [])


def test_an_export_is_read_from_its_page_its_script_or_its_data():
    data = (EDITOR / "editor-export-data.json").read_text()
    page, script = read_world(EDITOR / "editor-export.html"), parse_world(f"var storyworld_data = {data};\n", "a.js")
    assert page.title == "The Orchard"
    for original in (page, script, parse_world(data)):
        for story in (original, whole(original)):
            assert play(story, [0, 0]).encounter.id == "win"
            assert play(story, [1, 0]).record()["final"] == {"Nessa": {"Trust": -0.5}}


def test_an_export_names_perceptions_by_place():
    document = loaded("editor-export-data.json")
    document["characters"] = [
        {"name": name, "pronoun": "she", "bnumber_properties": {"Trust": {"0": 0.0, "1": 0.5}}} for name in "AB"
    ]
    story = whole(parse_world(json.dumps(document).replace('["Trust"]', '["Trust", 1]')))
    assert play(story, [0]).record()["final"]["A"] == {"Trust": {"A": 0.0, "B": 0.75}}


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        ((*DOCK, "aside"), "The gulls have gone quiet.", "The gulls have gone quiet"),
        ((*PAY, "condition"), "x > 0.9", "1 of the 1 condition"),
        ((*NOD, "acceptability_script"), compare("GT", X, 0.9), "1 of the 1 condition"),
        ((*PAY, "effects"), [{"x": 1}], "1 of the 2 effect"),
        ((*PAY, "next"), "dock", "link from encounter dock to dock"),
        (("endings",), [{"text": "You drown."}], "You drown"),
    ],
)
def test_what_no_layout_explains_is_listed(place, value, words):
    result = repair(world_from(edited(one_step(assign(0.1)), place, value)))
    [lost] = result.lost
    assert words in lost and lost in result.approximations[-1]


def test_the_check_for_losses_does_not_rely_on_the_parser():
    old = loaded("old-editor-project.json")
    emptied = world_from(world(*(encounter(item["id"]) for item in old["encounters"])))
    lost = " ".join(account(old, emptied, None).lost)
    assert all(words in lost for words in ("Orla bars the bridge", "2 of the 2 effect", "desirability", "to wet"))


def test_a_file_whose_prose_would_mostly_go_is_refused():
    scenes = [{"id": f"s{n}", "story": f"You come to door number {n}."} for n in range(4)]
    with pytest.raises(BranchworkError, match="You come to door number 0"):
        repair(world_from({"encounters": scenes}))


def balanced_by_sums():
    """Two steps of 0.4 reach 0.8 as a sum, and 0.64 when damped."""
    steps = [
        encounter(a, option(f"up_{a}", reaction(f"{a}_up", assign(operator("Nudge", X, 0.4)))), option(f"stay_{a}"))
        for a in "ab"
    ]
    summit = encounter("summit", acceptable=compare("GT", X, 0.7), desire=-0.1)
    return world(*steps, summit, encounter("fallback", desire=-0.5), x=0)


def test_a_file_that_never_ran_in_the_engine_is_read_so_that_its_endings_are_reached():
    original = world_from(versionless(balanced_by_sums()))
    result = repair(original)
    assert result.nudge == "additive" and "2 endings when it is additive and 1 when damped" in result.changes[0]
    assert set(rehearse(result.world).endings) == set(rehearse(original).endings) == {"summit", "fallback"}
    assert set(rehearse(repair(original, nudge="damped").world).endings) == {"fallback"}


def test_a_file_that_the_engine_loads_keeps_its_nudge_unless_asked():
    original = world_from(balanced_by_sums())
    assert (repair(original).nudge, repair(original).changes) == ("damped", [])
    assert play(repair(original, nudge="additive").world, [0, 0]).encounter.id == "summit"


def test_scenes_are_drawn_apart_and_coefficients_stay_readable():
    document = balanced_by_sums()
    document["encounters"][0] |= {"graph_position_x": 7, "graph_position_y": 9}
    document["encounters"][3]["desirability_script"] = operator("If Then", compare("GT", X, 0.3), -0.4, -0.6)
    result = repair(world_from(document))
    places = [(item["graph_position_x"], item["graph_position_y"]) for item in result.world.document["encounters"]]
    assert places[0] == (7, 9) and len(set(places)) == 4
    assert 1 < max(abs(float(found)) for found in re.findall(r'"coefficient":([^,}]+)', result.text)) < 10_000
