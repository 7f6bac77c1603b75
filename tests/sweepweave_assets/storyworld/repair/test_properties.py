"""Whatever a file holds, the parser and the repair keep their promises."""

import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld import play, rehearse, schema_problems, world_from
from sweepweave_assets.storyworld.player import Player
from sweepweave_assets.storyworld.repair import repair, same_paths
from tests.tools import engine_check
from tests.tools.faulty_worlds import FAULTS, GONE, edited
from tests.tools.world_builder import assign, compare, encounter, operator, option, reaction, read, versionless, world

CONSTANTS = st.sampled_from([0, 0.1, -0.3, 0.5, 0.8, 1, -1.5, 14.2])
READS = st.builds(lambda name, times: read(name, times=times), st.sampled_from("xy"), st.sampled_from([1, -1, 0.5, 3]))


def applied(names, *operands):
    return st.builds(operator, st.sampled_from(names), *operands)


def comparisons(numbers):
    return st.builds(compare, st.sampled_from(["GT", "GTE", "Less Than", "LTE", "Equal To", "NEQ"]), numbers, numbers)


def conditions(numbers):
    simple = comparisons(numbers)
    return simple | applied(["And", "Or"], simple, simple) | applied(["If Then"], simple, simple, simple)


def compounds(inner):
    pairs = ["Addition", "Subtraction", "Multiplication", "Nudge", "Maximum of", "Minimum of", "Desideratum"]
    return st.one_of(
        applied(["Absolute Value", "Arithmetic Negation"], inner),
        applied(pairs, inner, inner),
        applied(["Addition", "Multiplication", "Blend", "Arithmetic Mean", "Clamp"], inner, inner, inner),
        applied(["If Then"], conditions(READS | CONSTANTS), inner, inner),
    )


NUMBERS = st.recursive(READS | CONSTANTS, compounds, max_leaves=6)
STATES = np.random.default_rng(0).uniform(-0.99, 0.99, (2, 64))


def outcomes(story):
    """Over many states: the value assigned, whether the gate opens, and the reaction that answers."""
    player, runs = Player(story, 64), np.arange(64)
    player.values[:2] = STATES
    answers = np.zeros(64)
    for answer, group in player.react(story.options[0], runs):
        answers[group] = answer.index
    found = player.evaluate(story.effects[0].to, runs), player.evaluate(story.options[0].visibility, runs), answers
    return np.broadcast_arrays(*found)


@settings(max_examples=150)
@given(NUMBERS, NUMBERS, NUMBERS, st.sampled_from(["GT", "LTE"]))
def test_rewritten_scripts_compute_what_the_author_meant(first, second, third, test):
    answers = reaction("a", assign(first), desire=operator("Addition", second, 0.013)), reaction("b", desire=third)
    gate = compare(test, operator("Addition", second, 0.017), third)
    result = repair(world_from(versionless(world(encounter("dock", option("pay", *answers, visible=gate))))))
    assert engine_check.problems(result.world.document) == []
    assert np.allclose(outcomes(result.meant), outcomes(result.world), rtol=1e-9, atol=1e-9)


def places(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, inner in items for found in [(*path, key), *places(inner, (*path, key))]]


JUNK = [
    GONE,
    None,
    True,
    0,
    -3,
    1.5,
    1e300,
    10**30,
    "",
    "x",
    "wild",
    "dock",
    [],
    [[]],
    ["bo"],
    [1],
    {},
    {"x": {"y": 1}},
]


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_any_damage_is_diagnosed_played_and_repaired(random):
    document = FAULTS[random.choice(list(FAULTS))][0]
    if random.random() < 0.5:
        document = json.loads(repair(world_from(document)).text)
    for _ in range(random.randint(1, 3)):
        document = edited(document, random.choice(places(document)), random.choice(JUNK))
    try:
        story = world_from(document)
    except BranchworkError:
        assert not isinstance(document.get("encounters"), list)
        return
    if not story.problems:
        assert engine_check.problems(document) == []
    json.dumps(play(story).record(), allow_nan=False)
    rehearse(story, 4)
    result = repair(story)
    assert engine_check.problems(result.world.document) == schema_problems(result.world.document) == []
    assert result.approximations or same_paths(result.meant, result.world, 4) == 4
