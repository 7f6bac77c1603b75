"""Stories that are written with no model, and the check that a compiled one is sound."""

from branchwork_resources.batches.files import parse_spec
from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.storyworld import rehearse, schema_problems, world_from
from sweepweave_assets.storyworld.facts import facts_needed, facts_set
from tests.tools import engine_check


def config_of(**keys):
    return next(parse_spec(ConfigSpace, {"encounters": 12, "characters": 3} | keys, source="test").draw(1, 0, "draft"))


def written(draft, pick=min):
    """Answer a draft's menus, which are all that can move its mechanics, by `pick`. Every other line is distinct."""
    while steps := draft.pending():
        for step in steps:
            values = {
                field.label: pick(field.pattern.choices)
                if field.pattern.choices
                else f"Line{n}{step.id.replace('_', '')}."
                for n, field in enumerate(step.form.fields)
            }
            draft.replies[step.id] = step.form.write(values)
    return draft


def assert_sound(file, runs=2048):
    """Check that a file loads whole, that every path ends, and that everything is reached and goes both ways."""
    assert not list(engine_check.problems(file))
    assert not schema_problems(file)
    world = world_from(file)
    played = rehearse(world, runs)
    assert not (played.lockouts or played.endless or played.ran_out or played.never_started)
    assert all(played.reached) and all(played.fired)
    assert all(played.opened[option.index] and played.shut[option.index] for option in world.options if option.gated)
    needed = {
        name for part in (*world.encounters, *world.options, *world.reactions) for name in facts_needed(world, part)
    }
    made_true = {name for reaction in world.reactions for name in facts_set(world, reaction)}
    assert sorted(needed & made_true) == sorted(world.facts.values())
    return played
