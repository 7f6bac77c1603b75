"""A file that loads whole plays as in the engine, and any other as its author meant it."""

import pytest

from sweepweave_assets.storyworld import play, world_from
from tests.tools.faulty_worlds import DOCK, GONE, edited, spoilt
from tests.tools.world_builder import (
    assign,
    compare,
    encounter,
    event,
    one_step,
    operator,
    option,
    pointer,
    reaction,
    read,
    template,
    text,
    versionless,
    world,
)

X, Y = read(), read("y")  # 0.5 and -0.25
IF = operator("If Then", compare("GT", X, 0), 0.9, 0.1)


def played(document, *choices):
    return play(world_from(document), choices).record()


@pytest.mark.parametrize(
    ("effect", "x"),
    [
        (assign(operator("Nudge", X, 0.2)), 0.6),
        (assign(operator("Nudge", read(times=4), 0.2)), 0.99),
        (assign(5), 0.99),
        (assign(read(times=4)), 2),
        (assign(0.8, read(times=0.5)), 0.4),
        (assign(IF), 0.5),
        (assign(operator("Desideratum", X, Y)), 0.5),
        (assign(read("px", "ada")), 0),
        (assign(read("y", "bo")), -0.25),
    ],
)
def test_a_whole_file_plays_with_the_engines_arithmetic_and_faults(effect, x):
    assert world_from(one_step(effect)).loads_whole
    assert played(one_step(effect), 0)["final"]["ada"]["x"] == pytest.approx(x)


def test_the_engine_writes_nothing_to_a_missing_perception_and_the_author_meant_it_to():
    document = one_step(assign(0.7, read("px", "ada")))
    assert played(document, 0)["final"]["ada"]["px"] == {"bo": 0.25}
    assert played(versionless(document), 0)["final"]["ada"]["px"] == {"bo": 0.25, "ada": 0.7}


def test_a_reaction_without_a_value_moves_the_engines_pick_forward():
    answers = reaction("a", desire=IF), reaction("b", desire=0.1), reaction("c", desire=0.2)
    document = world(encounter("dock", option("pay", *answers)))
    assert played(document, 0)["reactions"] == ["b"]
    assert played(versionless(document), 0)["reactions"] == ["a"]


def test_the_first_reaction_answers_when_none_is_above_the_floor():
    answers = reaction("a", desire=read(times=-6)), reaction("b", desire=read(times=-2))
    assert played(world(encounter("dock", option("pay", *answers))), 0)["reactions"] == ["a"]


def test_events_are_recorded_late_and_only_the_latest_visit_counts():
    hub = encounter(
        "hub",
        option("left", to="hub"),
        option("right", to="hub"),
        option("been", visible=event("hub")),
        option("went_left", visible=event("hub", "left")),
    )
    story = world_from(world(hub))
    assert [play(story, path).open_choices for path in ([], [0], [0, 1])] == [[0, 1], [0, 1, 2, 3], [0, 1, 2]]


@pytest.mark.parametrize(
    ("to", "x"),
    [
        (operator("Addition", X, Y, 0.1), 0.35),
        (operator("Sum", X, X, X), 0.99),
        (operator("Subtraction", X, Y, 0.1), 0.65),
        (operator("Multiplication", Y, 2), -0.5),
        (operator("Multiplication", compare("GT", X, 0), 0.3), 0.3),
        (operator("Absolute Difference", Y, X), 0.75),
        (operator("Clamp", X, -0.1, 0.2), 0.2),
        (operator("Average", X, Y), 0.125),
        (operator("Maximum", Y, 0.1), 0.1),
        (operator("Proximity", X, Y), 0.25),
        (operator("Desideratum", X, Y), 0.24),
        (operator("If Then", False, 0.1, compare("LT", Y, 0), 0.2, 0.3), 0.2),
        (operator("Nudge", X, -1), -0.985),
        (pointer("Property", character="bo", keyring=["y"]), -0.25),
        (pointer("Bounded Number Constant", coefficient=0.3), 0.3),
        (read("never_declared"), 0),
    ],
)
def test_invented_arithmetic_is_computed_as_meant(to, x):
    assert played(versionless(one_step(assign(to))), 0)["final"]["ada"]["x"] == pytest.approx(x)


@pytest.mark.parametrize(
    ("gate", "opens"),
    [
        (compare("Less Than or Equal To", X, 0.5), True),
        (compare("Less Than", X, 0.5), False),
        (compare("Greater Than or Equal To", X, 0.5), True),
        (compare("Equal To", X, 0.5), True),
        (compare("NEQ", X, 0.5), False),
        (operator("LessThan", Y, X), True),
        (operator("Logical And", True, compare("GT", Y, 0)), False),
        (operator("Or", False, pointer("Boolean Constant", value=True)), True),
        (compare("GTE", operator("Addition", X, X), 1.2), False),
        (operator("Telepathy", X), False),
    ],
)
def test_invented_gates_open_as_meant(gate, opens):
    assert bool(play(world_from(versionless(one_step(gate=gate)))).open_choices) == opens


@pytest.mark.parametrize(("amounts", "opens"), [((10, 20), False), ((10, 21), True), ((35, -10), False)])
def test_the_template_counts_points_exactly(amounts, opens):
    story = play(world_from(template(*amounts)), [0])
    assert story.values == pytest.approx([sum(amounts) / 100])
    assert story.open_choices == ([0, 1] if opens else [0])


def test_a_template_that_adds_fractions_is_not_scaled():
    assert play(world_from(template(0.25, 0.25, threshold=0.3)), [0]).values == [0.5]


def test_large_desirabilities_keep_their_order_unless_the_engine_loads_the_file():
    document = world(encounter("first", option("go"), desire=20), encounter("b", desire=14), encounter("c", desire=15))
    assert played(document, 0)["encounters"] == ["first", "b"]
    assert played(versionless(document), 0)["encounters"] == ["first", "c"]


def test_a_dialect_starts_where_its_author_meant():
    document = world(encounter("a", spools=["later"]), encounter("b"), encounter("c", desire=0.5))
    unlisted = edited(document, ("spools", 0, "encounters"), [])
    numbered = edited(document, ("encounters", 2, "id"), "page_0000")
    starts = [played(versionless(file))["encounters"] for file in (document, unlisted, numbered)]
    assert starts == [["b"], ["a"], ["page_0000"]]


def test_either_side_of_spool_membership_is_enough_in_a_dialect():
    document = edited(world(encounter("a", option("go")), encounter("b")), ("encounters", 1, "connected_spools"), [])
    assert played(document, 0)["encounters"] == ["a"]
    assert played(versionless(document), 0)["encounters"] == ["a", "b"]


def test_prose_is_found_where_dialects_keep_it():
    document = edited(spoilt((*DOCK, "text_script"), GONE), (*DOCK, "prompt_script"), text("Gulls."))
    document = edited(document, ("storyworld_title",), GONE) | {"title": "Toll", "about_text": "A crossing."}
    found = world_from(document)
    assert (found.title, found.about, found.encounters[0].text) == ("Toll", "A crossing.", "Gulls.")
