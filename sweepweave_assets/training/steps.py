"""The steps of accepted worlds: SFT learns the good replies to them, and GRPO writes new ones."""

import json
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from branchwork_resources.digest import derive_seed
from branchwork_resources.models.language import Request, Sampling
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Example
from sweepweave_assets.generation.drafting import Draft, Step
from sweepweave_assets.generation.drafting.example import left_out
from sweepweave_assets.generation.modes import JsonMode, draft_sampling, step_request
from sweepweave_assets.generation.whole_file import whole_file_messages
from sweepweave_assets.storyworld import parse_json, parse_world
from sweepweave_assets.storyworld.passages import Passage, Passages
from sweepweave_assets.training.plans import is_plan
from sweepweave_assets.training.stored_steps import StoredStep, stored_step
from sweepweave_assets.training.worlds import Accepted, Written, read_worlds

PLAN_WEIGHT = 3
"""GRPO draws a step of the plan this many times as readily as a passage, since all the passages follow from it."""


@dataclass(frozen=True)
class WorldStep:
    """A request as a checkpoint gets it, and the reply that was chosen. A whole file is one, and has no `step`.

    `mark` is the reply's mark from when it was written, if it has one that still holds.
    """

    world: Written
    id: str
    step: Step | None
    request: Request
    reply: str
    mark: float | None = None
    flawed: bool = False

    @property
    def example(self) -> Example:
        return Example(self.request, self.reply)

    def is_good(self, least_mark: float) -> bool:
        return not self.flawed and (self.mark is None or self.mark >= least_mark)


def steps_of(world: Written, sampling: Mapping[str, Any] | None = None) -> list[WorldStep]:
    """`sampling` is what the batch file says, since the teacher's own settings may have been cut down by its server."""
    if world.turns is None:
        request = Request(whole_file_messages(world.config, world.background), Sampling(**sampling or {}))
        compact = json.dumps(parse_json(world.text), ensure_ascii=False, separators=(",", ":"))
        return [WorldStep(world, JsonMode.STEP, None, request, compact)]
    asked = draft_sampling(Sampling(**sampling or {}))
    today = {step.id: step for step in Draft(world.config, world.background, world.replies).steps()}
    passages = Passages(parse_world(world.text))
    flawed = {_step_id(passage) for name in world.flawed if (passage := passages.get(name))}
    steps = []
    for step_id, turn in world.turns.items():
        step, reply = today.get(step_id), turn["completion"]
        if not (step and left_out(step.messages) == left_out(turn["messages"]) and step.form.admits(reply)):
            step = stored_step(world, step_id, passages.get(step_id))
        mark, flaws = turn["mark"], turn["flaws"]
        request = replace(step_request(step, asked, world.config.seed), messages=left_out(step.messages))
        steps.append(WorldStep(world, step_id, step, request, reply, mark, bool(flaws) or step_id in flawed))
    return steps


def _step_id(passage: Passage) -> str:
    """An option is written with its scene."""
    return (passage.reaction or passage.encounter).id


def examples(tables: Tables, worlds: Sequence[Accepted], least_mark: float = 0) -> Iterator[Example]:
    """An accepted world still has poor passages, and those are not learnt."""
    return (
        step.example for world in read_worlds(tables, worlds) for step in steps_of(world) if step.is_good(least_mark)
    )


def sample_examples(
    tables: Tables, worlds: Sequence[Accepted], count: int, seed: int, least_mark: float
) -> list[Example]:
    found = (
        [step for step in steps_of(world) if step.is_good(least_mark)] for world in read_worlds(tables, worlds[:count])
    )
    return [step.example for step in _sample(found, len(worlds), count, seed)]


def sample_tasks(
    tables: Tables, worlds: Sequence[Accepted], count: int, seed: int, sampling: Mapping[str, Any] | None = None
) -> list[WorldStep]:
    """Steps to which a new reply can be marked, however poor the old one was."""
    found = (
        [task for task in steps_of(world, sampling) if not isinstance(task.step, StoredStep) or task.step.prose]
        for world in read_worlds(tables, worlds[:count])
    )
    return _sample(found, len(worlds), count, seed)


def _sample(by_world: Iterator[list[WorldStep]], worlds: int, count: int, seed: int) -> list[WorldStep]:
    """At most `count` steps, spread evenly over the worlds."""

    def luck(step: WorldStep) -> float:
        chance = random.Random(derive_seed(seed, step.world.accepted.world_id, step.id))
        return chance.expovariate(PLAN_WEIGHT if is_plan(step.step) else 1)

    drawn = [step for steps in by_world for step in sorted(steps, key=luck)[: math.ceil(count / worlds)]]
    return sorted(drawn, key=luck)[:count]
