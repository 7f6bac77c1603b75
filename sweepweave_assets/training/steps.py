"""Turns the steps of accepted worlds into requests. SFT learns their good replies, and GRPO samples new ones."""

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
from sweepweave_assets.generation.modes import JsonMode, draft_sampling, step_request
from sweepweave_assets.story import Step
from sweepweave_assets.story.planning import GRAPH, OUTLINE, PREMISE
from sweepweave_assets.storyworld import parse_json
from sweepweave_assets.storyworld.facts import original_id
from sweepweave_assets.training.lessons import stored_form
from sweepweave_assets.training.worlds import Accepted, Written, read_worlds

PLAN_WEIGHT = 2
"""GRPO draws a step of the plan this many times as readily as a scene, since all the scenes follow from it."""
SPARE_TOKENS = 200


@dataclass(frozen=True)
class WorldStep:
    """A request as a checkpoint gets it, and the reply in the corpus.

    `step` is None for a whole file, and for a world that has no story. `score` is the reply's score from when it was
    written, if it has one that still holds.
    """

    world: Written
    id: str
    step: Step | None
    request: Request
    reply: str
    score: float | None = None
    flawed: bool = False

    @property
    def example(self) -> Example:
        """The step as an example for SFT."""
        return Example(self.request, self.reply)

    @property
    def is_plan(self) -> bool:
        """Whether the step writes the premise or the plot, as opposed to a passage."""
        return self.id in (PREMISE, OUTLINE, GRAPH)

    def is_good(self, least_score: float) -> bool:
        """Return whether the reply is worth learning: it has no flaw, and did not score under `least_score`."""
        return not self.flawed and (self.score is None or self.score >= least_score)


def steps_of(world: Written, sampling: Mapping[str, Any] | None = None) -> list[WorldStep]:
    """Return the request and the stored reply for each step in writing a world.

    `sampling` is the batch file's, since a server may have cut down what the teacher used.
    """
    if world.lessons is None:
        request = Request(
            JsonMode(world.config, world.background, rules=world.rules).opening(), Sampling(**sampling or {})
        )
        compact = json.dumps(parse_json(world.text), ensure_ascii=False, separators=(",", ":"))
        return [WorldStep(world, JsonMode.STEP, None, request, compact)]
    asked, names = draft_sampling(Sampling(**sampling or {})), [lesson.id for lesson in world.lessons]
    # A passage was written by the step with the longest ID that begins its own.
    flawed = {
        max((name for name in names if f"{original_id(passage)}_".startswith(f"{name}_")), key=len, default=None)
        for passage in world.flawed
    }
    steps = []
    for lesson in world.lessons:
        if lesson.step:
            request = replace(step_request(lesson.step, asked, world.config.seed), messages=lesson.messages)
        else:
            capped = asked.model_copy(update={"max_tokens": min(asked.max_tokens, SPARE_TOKENS + len(lesson.reply))})
            request = Request(lesson.messages, capped, stored_form(lesson.reply)[0])
        has_flaw = bool(lesson.chosen.get("flaws")) or lesson.id in flawed
        steps.append(
            WorldStep(world, lesson.id, lesson.step, request, lesson.reply, lesson.chosen.get("mark"), has_flaw)
        )
    return steps


def examples(tables: Tables, worlds: Sequence[Accepted], least_score: float = 0) -> Iterator[Example]:
    """Yield SFT examples from these worlds, leaving out the steps that have a flaw or scored too low."""
    for world in read_worlds(tables, worlds):
        yield from (step.example for step in steps_of(world) if step.is_good(least_score))


def sample_examples(
    tables: Tables, worlds: Sequence[Accepted], count: int, seed: int, least_score: float
) -> list[Example]:
    """Return a seeded sample of at most `count` good SFT examples, spread evenly over these worlds."""
    found = (
        [step for step in steps_of(world) if step.is_good(least_score)] for world in read_worlds(tables, worlds[:count])
    )
    return [step.example for step in _sample(found, len(worlds), count, seed)]


def sample_tasks(
    tables: Tables, worlds: Sequence[Accepted], count: int, seed: int, sampling: Mapping[str, Any] | None = None
) -> list[WorldStep]:
    """Return a seeded sample of at most `count` steps for GRPO to write again, however poor the old replies.

    The plan of a world that has no story cannot be read, so only its passages are used.
    """
    found = (
        [task for task in steps_of(world, sampling) if task.step or not task.is_plan]
        for world in read_worlds(tables, worlds[:count])
    )
    return _sample(found, len(worlds), count, seed)


def _sample(by_world: Iterator[list[WorldStep]], worlds: int, count: int, seed: int) -> list[WorldStep]:
    """Return at most `count` steps, spread evenly over the worlds."""

    def luck(step: WorldStep) -> float:
        """Return a step's seeded place in the draw. Steps of the plan tend to come earlier."""
        chance = random.Random(derive_seed(seed, step.world.accepted.world_id, step.id))
        return chance.expovariate(PLAN_WEIGHT if step.is_plan else 1)

    drawn = [step for steps in by_world for step in sorted(steps, key=luck)[: math.ceil(count / worlds)]]
    return sorted(drawn, key=luck)[:count]
