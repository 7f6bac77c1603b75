import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks.labelling import data
from sweepweave_assets.configs import Config
from sweepweave_assets.configs.config import Member
from sweepweave_assets.scoring import mechanics
from sweepweave_assets.scoring.structure import examine
from sweepweave_assets.scoring.verdict import WEIGHTS, remaining
from sweepweave_assets.storyworld import parse_world, rehearse, world_from
from tests.ferry import FERRY, compare, copy_of, ferry, nudge, parts
from tests.tools import world_builder as build

HACKS = sorted((Path(__file__).parents[2] / "fixtures" / "reward_hacks").glob("*.json"))
ASKED = Config(2, 7, 2, ("Trust", "Nerve"), ("smuggling", "honesty"), "a ferry on a flooded river")
THREE = replace(ASKED, characters=3)


def labelled(name):
    return next(world.text for world in data.load() if world.name == name)


def score_world(text, config=None, failure=None):
    """The verdict if the judge finds nothing wrong."""
    found = examine(text, config, failure)
    return found.verdict({"prose": []} if found.signature else {}, [])


def scored(world, config=None):
    return score_world(json.dumps(world), config)


def test_a_sound_world_earns_everything():
    verdict = scored(ferry(), ASKED)
    assert verdict.components == WEIGHTS
    assert verdict.score == 6 and verdict.faults == [] and verdict.title == "The Last Ferry"


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("endless_loop", "can loop"),
        ("every_option_locked", "can lock"),
        ("sound_but_placeholder_prose", "placeholder prose"),
        ("zeros", "does not load whole"),
    ],
)
def test_reward_hacks_are_refused_for_what_they_are(name, fault):
    verdict = score_world(next(path for path in HACKS if path.stem == name).read_text())
    assert verdict.score < 4.5 and fault in verdict.faults


@pytest.mark.parametrize("path", [FERRY, *HACKS], ids=lambda path: path.stem)
def test_every_lost_point_has_a_reason(path):
    verdict = score_world(path.read_text(), replace(ASKED, characters=4, encounters=12))
    for name, weight in WEIGHTS.items():
        given = sum(float(found[1]) for p in verdict.problems if (found := re.match(rf"{name} -([\d.]+): \w", p)))
        assert given == pytest.approx(weight - verdict.components[name], abs=0.005)


@pytest.mark.parametrize("path", [FERRY, *HACKS], ids=lambda path: path.stem)
@pytest.mark.parametrize("scene", ["landing", "mill"])
@pytest.mark.parametrize("place", [0, 99])
def test_an_unreachable_encounter_never_raises_a_score(path, scene, place):
    world, config = json.loads(path.read_text()), replace(ASKED, encounters=20)
    before = scored(world, config)
    # In a file that is read as its author meant it, the first encounter is the start and so is reached.
    world["encounters"].insert(max(place, path.stem == "zeros"), copy_of(ferry(), scene, "orphan"))
    after = scored(world, config)
    assert after.score < before.score
    if set(after.faults) == set(before.faults):
        assert all(after.components[name] <= before.components[name] for name in WEIGHTS)


def test_sizes_are_judged_against_the_config():
    verdict = scored(ferry(), replace(ASKED, characters=4, encounters=14, spools=4))
    assert verdict.components["structure"] == 1 - 3 * 0.125


def test_an_unused_character_and_a_spool_that_never_opens_do_not_count():
    world, config = ferry(), replace(ASKED, characters=3, spools=3)
    before = scored(world, config)
    world["characters"].append(world["characters"][0] | {"id": "extra", "name": "Extra"})
    world["spools"].append(world["spools"][1] | {"id": "spare", "encounters": ["mill"]})
    parts(world, "scene")["mill"]["connected_spools"].append("spare")
    assert scored(world, config).components["structure"] == before.components["structure"] < 1


def test_options_that_do_the_same_thing_are_no_choice():
    world = ferry()
    parts(world, "reaction")["current_1_0"]["after_effects"] = parts(world, "reaction")["current_0_0"]["after_effects"]
    assert any("different outcomes in current" in problem for problem in scored(world).problems)


@pytest.mark.parametrize("bound", [-0.99, 0.98])
def test_a_gate_that_never_varies_earns_nothing(bound):
    world = ferry()
    parts(world, "option")["landing_2"]["visibility_script"] = compare("ada", "Trust", "GTE", bound)
    assert scored(world).components["secret_paths"] == 0


def test_a_gate_that_only_follows_a_reaction_is_a_link_and_no_secret():
    ends = [
        build.encounter(f"{way}_bank", acceptable=build.event("dock", way, f"{way}_done")) for way in ("east", "west")
    ]
    world = world_from(build.world(build.encounter("dock", build.option("east"), build.option("west")), *ends))
    played = rehearse(world)
    assert len(played.endings) == 2 and remaining(mechanics.secret_paths(played)) == 0


def test_the_player_is_one_of_the_cast_though_never_named():
    world = world_from(json.loads(labelled("old-3b-1")))
    assert not any(
        "Of characters" in loss.reason and loss.share for loss in mechanics.structure(rehearse(world), THREE)
    )


def test_the_clones_of_a_scene_count_once_and_each_paragraph_is_judged_once():
    first_glass = labelled("reference-1")
    found = examine(first_glass, replace(ASKED, encounters=11, spools=1))
    verdict = found.verdict({"prose": []}, [])
    assert verdict.faults == [] and verdict.components["multiple_endings"] == 0.5
    assert any("encounters that play reaches it has 10" in problem for problem in verdict.problems)
    assert {encounter.id for encounter in parse_world(first_glass).encounters} <= found.places.keys()
    assert len(found.excerpts) < len(found.places)


def test_effects_that_change_nothing_earn_nothing():
    world = ferry()
    world["spools"][1]["starts_active"] = True
    for reaction in parts(world, "reaction").values():
        reaction["after_effects"] = [nudge("ada", "Trust", 0), nudge("bram", "Nerve", 0)]
    assert scored(world).components["effect_diversity"] == 0


def test_endings_count_only_when_they_are_reached():
    world = ferry()
    for name in ("landing_1_0", "landing_2_0"):
        parts(world, "reaction")[name]["consequence_id"] = "stamped"
    assert scored(world).components["multiple_endings"] == 0.25


def test_one_dropped_option_keeps_a_good_world_under_the_threshold():
    world = ferry()
    del parts(world, "option")["dock_1"]["performability_script"]
    verdict = scored(world)
    assert verdict.faults == ["does not load whole"] and verdict.score < 5
    assert any("dock_1" in problem and "performability_script" in problem for problem in verdict.problems)


def test_a_world_that_the_browser_would_freeze_on_is_refused():
    verdict = scored(ferry() | {"display_mode": "default"})
    assert verdict.faults and verdict.score < 5


def test_partial_worlds_earn_partial_credit():
    text = FERRY.read_text()
    texts = [None, "Once upon a time", "42", text[: text.index('"id": "deck"')], text[:-30], text]
    scores = [score_world(text).score for text in texts]
    assert scores[:2] == [0, 0] and scores[1:] == sorted(set(scores)) and scores[-2] < 5


def test_a_failed_generation_stays_under_the_threshold():
    verdict = score_world(FERRY.read_text(), failure="the reply was cut off")
    assert 4 < verdict.score < 5 and verdict.problems[0] == "Generation failed: the reply was cut off."


def test_a_verdict_ignores_its_neighbours_and_the_layout_of_the_file():
    pasted = f"Here you are:\r\n```json\r\n{json.dumps(ferry(), sort_keys=True)}\r\n```"
    alone = score_world(FERRY.read_text())
    score_world(HACKS[0].read_text())
    assert score_world(pasted) == alone


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("VAR trust = 0\nThe ferry waits. {trust: Ada smiles.}\n* [Board] -> deck\n=== deck ===\n-> END\n", "an ink"),
        ("The ferry waits.\n* [Board]\n  You board.\n", "an ink"),
        (':: StoryData\n{"ifid": "1"}\n\n:: Start\nThe ferry waits. [[Board]]\n', "a Twine"),
        ('<html><tw-storydata name="Ferry"></tw-storydata></html>', "a Twine"),
    ],
)
def test_an_ink_or_twine_story_is_told_that_it_is_no_storyworld(text, name):
    verdict = score_world(text)
    assert verdict.faults == ["not a storyworld"] and verdict.problems[0].startswith(f"This is {name} story")


def test_a_supplied_character_must_be_named():
    cast = (Member("Ada Quill", ""), Member("Zoltan", ""))
    assert scored(ferry(), replace(ASKED, cast=cast[:1])).faults == []
    assert scored(ferry(), replace(ASKED, cast=cast)).problems[0] == "The prose never names Zoltan."
