"""Storyworld files: one parser, one typed model and one player.

    world = read_world(path)                  # or parse_world(text), which is world_from(parse_json(text))
    world.problems                            # what the real engine would refuse, drop or misread, by kind
    schema_problems(world.document)           # where the file departs from the published JSON Schema

    play(world, [2, 0]).record()              # choices, encounters, reactions, final, end
    story = Playthrough(world)                # a step at a time: .encounter, .offers, .choose(n), .values, .end

    result = rehearse(world, runs=256, seed=0)
    result.endings, result.lockouts, result.opened[option.index], result.successors[reaction.index]

Text that holds no storyworld raises `BranchworkError`. A file that the engine loads whole plays exactly as it does in
the engine, faults included. Any other is read as its author meant it. `model` describes a world, and `tally` what a
rehearsal counts.
"""

from sweepweave_assets.storyworld.model import Encounter, Option, Problem, Reaction, World
from sweepweave_assets.storyworld.parser import parse_world, read_world, world_from
from sweepweave_assets.storyworld.playthrough import Playthrough, play
from sweepweave_assets.storyworld.rehearsal import rehearse
from sweepweave_assets.storyworld.schema import schema_problems
from sweepweave_assets.storyworld.source import parse_json
from sweepweave_assets.storyworld.tally import Rehearsal

__all__ = [
    "Encounter",
    "Option",
    "Playthrough",
    "Problem",
    "Reaction",
    "Rehearsal",
    "World",
    "parse_json",
    "parse_world",
    "play",
    "read_world",
    "rehearse",
    "schema_problems",
    "world_from",
]
