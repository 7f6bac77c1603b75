"""Scores one reply to one step, for rewriting and for GRPO's reward."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from branchwork_resources import text
from branchwork_resources.models.language.spending import Usage
from sweepweave_assets.configs import Config
from sweepweave_assets.scoring import excerpts
from sweepweave_assets.scoring.excerpts import Excerpt, excerpts_of, without_copies
from sweepweave_assets.scoring.scorer import Scorer
from sweepweave_assets.scoring.verdict import PassageScore
from sweepweave_assets.story import Step, Story, compile_story
from sweepweave_assets.story.graph import UnsoundGraphError, wire
from sweepweave_assets.story.model import Scene
from sweepweave_assets.story.planning import GRAPH, OUTLINE, PREMISE
from sweepweave_assets.story.voice import SCENE_WORDS
from sweepweave_assets.storyworld import rehearse, world_from
from sweepweave_assets.storyworld.facts import original_id

VIOLATION = 0.75
"""Each violation multiplies a reply's score by this."""
SHORTEST, LONGEST = 0.6, 2.0
"""The bounds of a scene's length, as multiples of the words that were asked for."""
RUNS = 256
"""The number of playthroughs among which a path to each of a scene's passages is sought."""


@dataclass(frozen=True)
class Appraisal:
    """A reply's score from 0 to 1, a sentence for each of its flaws and violations, and the judge's tokens."""

    score: float
    flaws: tuple[str, ...]
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Candidate:
    """A reply's passages in their context, and the ways in which it plainly disobeys its instruction."""

    excerpts: Sequence[Excerpt]
    violations: Sequence[str] = ()


def candidate(step: Step, reply: str) -> Candidate:
    """Prepare one reply for scoring: find its passages in their context, and the instructions that it disobeys.

    A reply that plans the story is scored as a summary of it.
    """
    story, config = step.story_with(reply), step.story.config
    borrowed = step.borrowed(reply)
    violations = {f"It borrows from the example: {', '.join(borrowed)}.": bool(borrowed)}
    violations |= dict.fromkeys(step.blunders(reply), True)
    if step.id == PREMISE:
        names = {character.name.casefold() for character in story.cast} - {"you", "i", "the", "hero"}
        violations["A character has no name of their own."] = len(names) < len(story.cast) and not config.cast
        found = _plan_excerpts(
            step, ". ".join(filter(None, [config.setting, *config.topics])), [story.trouble, story.secret]
        )
    elif step.id in (OUTLINE, GRAPH):
        try:
            if step.id == GRAPH:
                wire(story, reply)
        except UnsoundGraphError as error:
            return Candidate([], [str(error)])
        events = [event.text for event in story.events]
        violations["Two events are the same."] = len(set(events)) < len(events)
        found = _plan_excerpts(step, story.trouble, events, in_order=step.id == OUTLINE)
    else:
        scene, asked = story.scene(step.id), config.words or SCENE_WORDS
        length, options = len(text.words(scene.prose)), {tuple(text.words(option.text)) for option in scene.options}
        shortest = SHORTEST if scene.options or story.roomy else 0  # A small writer's endings are kept short.
        violations[f"It has {length} words, for about {asked}."] = not shortest < length / asked < LONGEST
        violations["Two options are the same."] = len(options) < len(scene.options)
        found = _scene_excerpts(story, scene)
    return Candidate(found, [violation for violation, made in violations.items() if made])


def _plan_excerpts(step: Step, premise: str, lines: Sequence[str], in_order: bool = True) -> list[Excerpt]:
    """Turn the lines of a premise or an outline into excerpts that the scorer can judge."""
    told, language = [excerpts.Step("", line) for line in lines], step.story.config.language
    return [
        Excerpt(step.id, "scene", line, premise, tuple(told[:place]) if in_order else (), language=language)
        for place, line in enumerate(lines)
    ]


def _scene_excerpts(story: Story, scene: Scene) -> list[Excerpt]:
    """Return a scene's passages as excerpts, each with what a player has read before it.

    The story is compiled only as far as this scene, so nothing depends on which other branches are written yet.
    """
    needed = {scene.id, *(earlier.id for earlier in story.ancestors(scene))}
    for other in (other for other in story.scenes if other.id not in needed):
        other.text = ""
    world, own = world_from(compile_story(story)), {scene.id, *(reaction.id for reaction in scene.reactions)}
    found = excerpts_of(world, rehearse(world, RUNS, paths=True))
    return without_copies([excerpt for excerpt in found if original_id(excerpt.id) in own])[0]


def appraise(scorer: Scorer, reply: Candidate, config: Config) -> Future[Appraisal]:
    """Start scoring a reply's passages, and return a future for its score and flaws.

    Cancelling the future cancels the scoring.
    """
    result: Future[Appraisal] = Future()
    scores, lock = [scorer.submit_passage(excerpt, config) for excerpt in reply.excerpts], threading.Lock()

    def finish(_: object = None) -> None:
        """Set the result once every passage has its score."""
        with lock, suppress(InvalidStateError):
            if not result.done() and all(score.done() for score in scores):
                try:
                    result.set_result(_combined([score.result() for score in scores], reply.violations))
                except (Exception, CancelledError) as error:
                    result.set_exception(error)

    result.add_done_callback(lambda _: [score.cancel() for score in scores])
    for score in scores:
        score.add_done_callback(finish)
    finish()
    return result


def _combined(scores: Sequence[PassageScore], violations: Sequence[str]) -> Appraisal:
    """Average the passages' scores, reduce that for each violation, and list the flaws."""
    flaws = [f"{flaw.kind}: {flaw.reason}" for score in scores for flaw in score.flaws]
    flaws += [fault.reason for score in scores if not score.flaws for fault in score.faults]
    mean = fmean([score.score for score in scores] or [0])
    flaws += [f"violation: {made}" for made in violations]
    return Appraisal(mean * VIOLATION ** len(violations), tuple(flaws), sum((s.usage for s in scores), Usage()))
