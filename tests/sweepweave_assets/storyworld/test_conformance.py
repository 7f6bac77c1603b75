"""Playthroughs recorded from the real engine."""

import json
from pathlib import Path

import pytest

from sweepweave_assets.storyworld import play, read_world, rehearse

RECORDS = sorted((Path(__file__).parents[2] / "fixtures" / "conformance").glob("*.runs.json"))
recorded = pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.name.removesuffix(".runs.json"))


def world_of(path):
    return read_world(path.with_name(path.name.replace(".runs", "")))


def flat(value, keys=()):
    if not isinstance(value, dict):
        return {keys: value}
    return {key: leaf for name, inner in value.items() for key, leaf in flat(inner, (*keys, name)).items()}


@recorded
def test_every_recorded_run_is_reproduced(path):
    world = world_of(path)
    assert world.loads_whole
    for run in json.loads(path.read_text()):
        played = play(world, run["choices"]).record()
        assert flat(played.pop("final")) == pytest.approx(flat(run.pop("final")), abs=1e-9)
        assert played == run


@recorded
def test_a_rehearsal_takes_the_paths_of_single_playthroughs(path):
    world = world_of(path)
    place = {r.index: n for e in world.encounters for n, option in enumerate(e.options) for r in option.reactions}
    for steps in rehearse(world, 12, seed=3, paths=True).paths:
        story = play(world, [place[reaction] for reaction in steps[1::2]])
        assert [reaction.index for reaction in story.reactions] == steps[1::2]
        assert [encounter.index for encounter in story.encounters][: len(steps[::2])] == steps[::2]
