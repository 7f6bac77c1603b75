import json
import re

import jsonschema
import pytest

from sweepweave_assets.storyworld import read_world, schema_problems, world_from
from sweepweave_assets.storyworld.layout import complete
from sweepweave_assets.storyworld.schema import SCHEMA_PATH
from tests.tools import engine_check
from tests.tools.faulty_worlds import DOCK, FAULTS, NOD, gated, spoilt
from tests.tools.world_builder import (
    compare,
    encounter,
    one_step,
    option,
    reaction,
    read,
    switch,
    template,
    versionless,
    world,
)

NEEDS_THE_WHOLE_FILE = {
    "duplicate_id",
    "undeclared",
    "short_keyring",
    "long_keyring",
    "missing_value",
    "unknown_target",
}


def test_a_sound_file_has_nothing_to_report():
    sound = world_from(one_step())
    assert (sound.problems, sound.notes, schema_problems(sound.document)) == ((), (), [])


@pytest.mark.parametrize("name", FAULTS)
def test_each_fault_is_named_with_its_place(name):
    document, kind, place = FAULTS[name]
    found = [problem for problem in world_from(document).problems if problem.kind == kind]
    assert found
    assert place is None or any(place in problem.places for problem in found)
    if kind not in NEEDS_THE_WHOLE_FILE and name != "unknown spool":
        assert schema_problems(document)


def test_an_inverted_comparator_is_called_that():
    [problem] = world_from(gated(compare("Less Than or Equal To", read(), 0))).problems
    assert str(problem) == (
        'The engine reads the comparator "Less Than or Equal To" as GT, which inverts it: '
        "option pay (visibility_script)."
    )


def test_a_thousand_faults_of_one_kind_are_one_line():
    [problem] = world_from(world(*(encounter(f"e{n}", desire=1) for n in range(1000)))).problems
    assert len(problem.places) == 1000
    assert str(problem).endswith("encounter e2 (desirability_script) and 997 more.")


def test_endless_invention_is_still_a_few_lines():
    options = [option(f"o{n}", visible=compare(f"Test {n}", read(), 0)) for n in range(500)]
    problems = world_from(world(encounter("a", *options))).problems
    assert len(problems) < 15
    assert sum(len(problem.places) for problem in problems) == 500


@pytest.mark.parametrize(
    ("document", "kind"),
    [
        (spoilt((*NOD, "consequence_id"), "nowhere"), "dangling"),
        (world(encounter("dock"), encounter("act_two", spools=["later"])), "dormant_spool"),
        (spoilt((*DOCK, "earliest_turn"), 3), "earliest_turn"),
        (spoilt((*DOCK, "connected_spools"), []), "listed_only"),
        (spoilt((*DOCK, "connected_spools"), ["main", "nowhere"]), "unknown_spool"),
        (spoilt(("characters", 0, "bnumber_properties", "z"), 0.1), "unused_value"),
    ],
)
def test_what_the_engine_passes_over_is_a_note(document, kind):
    found = world_from(document)
    assert (found.problems, [note.kind for note in found.notes]) == ((), [kind])


def test_a_spool_is_not_dormant_if_it_is_switched_on_or_its_encounters_are_linked_to():
    for answer in (reaction("open", switch("later", True)), reaction("jump", to="act_two")):
        document = world(encounter("dock", option("go", answer)), encounter("act_two", spools=["later"]))
        assert world_from(document).notes == ()


def test_the_schema_is_standard_and_points_at_the_fault():
    schema = json.loads(SCHEMA_PATH.read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    standard = jsonschema.Draft202012Validator(schema)
    assert standard.is_valid(one_step()) and not standard.is_valid(versionless(one_step()))
    [found] = schema_problems(FAULTS["Addition"][0])
    assert found.startswith("/encounters/0/options/0/reactions/0/after_effects/0/to/operator_type: ")
    assert schema_problems(42)


def test_a_reaction_that_the_loader_never_reads_does_not_make_loading_fail():
    kinds = {problem.kind for problem in world_from(template(10)).problems}
    assert "next_load_error" in kinds and "load_error" not in kinds


def blamed(document):
    """The objects that we find fault with, and those that the independent check does. It does not compare IDs."""
    problems = [problem for problem in world_from(document).problems if problem.kind != "duplicate_id"]
    ours = {place.split(" (")[0] for problem in problems for place in problem.places}
    theirs = {re.match(r"(\w+ .+?): ", f"{line}: ")[1] for line in engine_check.problems(document)}
    return ours, {name for name in theirs if not name.startswith(("world ", "display_mode "))}


def test_the_objects_blamed_in_real_files_are_those_that_the_independent_check_blames(shared):
    for path in sorted((shared / "sweepweave" / "community").glob("*.json")):
        document = read_world(path).document
        ours, theirs = blamed({"sweepweave_version": "0.1.9"} | document)
        assert theirs <= ours, path.name
        # The check does not look inside an object that lacks a key, so it sees everything only once none does.
        ours, theirs = blamed(complete(document))
        assert ours == theirs, path.name
