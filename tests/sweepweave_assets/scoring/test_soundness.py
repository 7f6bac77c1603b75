from sweepweave_assets.scoring.soundness import play_faults
from sweepweave_assets.storyworld import rehearse, world_from
from tests.ferry import compare, copy_of, ferry, nudge, parts
from tests.tools import world_builder as build


def faults(world):
    """Also proves that random play alone finds nothing wrong."""
    played = rehearse(world_from(world), 256)
    assert not played.lockouts and not played.endless
    return play_faults(played)


def corridor(length, bound):
    """Scenes that each raise or lower Bram's nerve, then one whose options all need it to be under `bound`."""
    world = ferry()
    names = [f"step{number}" for number in range(length)]
    for name, following in zip(names, [*names[1:], "landing"], strict=True):
        scene = copy_of(world, "current", name)
        for option, amount in zip(scene["options"], (0.05, -0.2), strict=True):
            option["reactions"][0] |= {"consequence_id": following, "after_effects": [nudge("bram", "Nerve", amount)]}
        world["encounters"].append(scene)
    parts(world, "reaction")["current_0_0"]["consequence_id"] = "step0"
    for option in parts(world, "scene")["landing"]["options"]:
        option["performability_script"] = compare("bram", "Nerve", "LT", bound)
    return world


def test_a_lock_at_the_end_of_one_path_in_millions_is_found():
    highest = 1 - 0.9 * 0.95**24
    [fault] = faults(corridor(24, highest - 1e-6))
    assert fault.name == "can lock" and "landing" in fault.reason
    assert faults(corridor(24, highest + 1e-6)) == []


def test_gates_that_cover_each_other_do_not_lock():
    world = ferry()
    for name, subtype in (("current_0", "GTE"), ("current_1", "LT")):
        parts(world, "option")[name]["visibility_script"] = compare("ada", "Trust", subtype, 0)
    assert faults(world) == []


def test_a_loop_that_a_reader_could_take_for_ever_is_found():
    world = ferry()
    parts(world, "reaction")["landing_1_0"]["consequence_id"] = "current"
    assert [fault.name for fault in faults(world)] == ["can loop"]


def test_a_loop_that_wears_out_is_sound():
    world = ferry()
    parts(world, "reaction")["landing_1_0"]["consequence_id"] = "current"
    parts(world, "option")["landing_1"]["visibility_script"] = compare("bram", "Trust", "GT", -0.9)
    assert faults(world) == []


def test_a_lock_or_a_loop_that_cannot_be_reached_is_no_fault():
    world = ferry()
    orphan = copy_of(world, "current", "orphan")
    for option in orphan["options"]:
        option["visibility_script"], option["reactions"][0]["consequence_id"] = False, "orphan"
    world["encounters"].append(orphan)
    assert faults(world) == []


def test_a_world_with_no_active_spool_never_starts():
    world = ferry()
    world["spools"][0]["starts_active"] = False
    assert [fault.name for fault in faults(world)] == ["never starts"]


def test_a_long_spool_is_searched_like_a_short_one():
    def scene(name):
        return build.encounter(name, build.option(f"{name}_left"), build.option(f"{name}_right"))

    gated = build.encounter("last", build.option("open", visible=build.event("scene0")))
    assert faults(build.world(*(scene(f"scene{number}") for number in range(8)), gated)) == []
