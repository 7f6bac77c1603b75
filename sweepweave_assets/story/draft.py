"""A story that is being written: the replies so far, and the steps that they make possible."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sweepweave_assets.configs import Config
from sweepweave_assets.story.arcs import direct
from sweepweave_assets.story.compiler import compile_story
from sweepweave_assets.story.context import waits_for
from sweepweave_assets.story.graph import UnsoundGraphError, may_plan_graph, wire
from sweepweave_assets.story.layout import lay_out
from sweepweave_assets.story.model import PLAYER, Scene, Story
from sweepweave_assets.story.paths import Arrival, arrivals
from sweepweave_assets.story.planning import GRAPH, OUTLINE, PREMISE, cast_of, graph_step, outline_step, premise_step
from sweepweave_assets.story.scenes import scene_step
from sweepweave_assets.story.step import Step
from sweepweave_assets.story.traits import Playthroughs
from sweepweave_assets.story.voice import Voice

_DAY = 24 * 60 * 60


class Draft:
    """A story that is being written, which turns the writer's replies so far into the next steps to ask for.

    The steps and the story depend only on the arguments and the replies, whatever order those arrive in.

    Replies may be added to `replies`, but never changed. `rules` says what the batch asks of the content. A `strong`
    writer is shown no example, and plans the graph itself unless the config says otherwise.
    """

    def __init__(
        self,
        config: Config,
        background: str = "",
        replies: Mapping[str, str] | None = None,
        *,
        rules: str = "",
        strong: bool = False,
    ) -> None:
        self.config, self.replies = config, dict(replies or {})
        self._voice = voice = Voice(config, rules, strong)
        self._own_graph = may_plan_graph(config) and (config.planner or ("writer" if strong else "")) == "writer"
        self._story = Story(
            config,
            acts=[voice.frame.act.format(number + 1) for number in range(config.spools)],
            background=background,
            rules=rules,
            roomy=strong,
            # To the day, so that a run that is resumed makes the same file as one that was never stopped.
            written_at=int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()) // _DAY * _DAY,
            cast=cast_of(config),
            closing=voice.frame.the_end,
        )
        self._steps = {PREMISE: premise_step(self._story, voice)}
        self._filled: set[str] = set()
        self._arrivals: dict[str, Arrival] = {}
        self._waiting: dict[str, list[Scene]] = {}
        self._playthroughs: Playthroughs | None = None

    @property
    def story(self) -> Story:
        """The story, as far as it is written."""
        self._advance()
        return self._story

    def steps(self) -> list[Step]:
        """Return every step that has a reply or can be asked now, each after those that it depends on."""
        self._advance()
        return [self._steps[name] for name in self.order() if name in self._steps]

    def pending(self, in_order: bool = False) -> list[Step]:
        """Return the steps that can be asked now. There are none once the story is whole.

        With `in_order`, a scene waits for all that lead to it, so that its reply can be judged in its context.
        """
        steps = [step for step in self.steps() if step.id not in self.replies]
        unwritten = [scene for scene in self._story.scenes if in_order and scene.id not in self.replies]
        too_early = {name for scene in unwritten for name in scene.successors}
        return [step for step in steps if step.id not in too_early]

    def step(self, step_id: str) -> Step:
        """Return the step with this ID, after bringing the draft up to date with its replies."""
        self._advance()
        return self._steps[step_id]

    def order(self) -> list[str]:
        """Return the IDs of the steps that are known so far, each after those that it depends on."""
        return [
            *(name for name in (PREMISE, GRAPH, OUTLINE) if name in self._steps),
            *(s.id for s in self._story.scenes),
        ]

    def compile(self) -> dict[str, Any]:
        """Return the world file. Whatever has no reply yet is left out of it."""
        return compile_story(self.story)

    def _advance(self) -> None:
        """Put every new reply into the story."""
        while answered := [name for name in self._steps if name in self.replies and name not in self._filled]:
            for name in answered:
                self._filled.add(name)
                self._apply_reply(self._steps[name], self.replies[name])

    def _apply_reply(self, step: Step, reply: str) -> None:
        """Put a reply into the story, and add the steps that were waiting for it."""
        voice, story = self._voice, self._story
        step.fill(reply)
        if step.id == PREMISE:
            # A small writer is not told a name that it made up for "you", so the player would never meet it again.
            hero, named = story.cast[PLAYER], story.roomy or voice.person == "third" or self.config.cast
            story.introduction = voice.introduction(hero.name if named else "", hero.role)
        if step.id == GRAPH:
            # If the writer's graph is unusable, the story gets the compiler's layout below.
            with suppress(UnsoundGraphError):
                wire(story, reply)
        if step.id == PREMISE and self._own_graph:
            self._steps[GRAPH] = graph_step(story, voice)
        elif not story.scenes:
            lay_out(story)
            direct(story, voice.hero(story.cast[PLAYER].name))
            self._steps[OUTLINE] = outline_step(story, voice)
        elif not self._playthroughs:
            self._arrivals, self._playthroughs = arrivals(story), Playthroughs(story)
            self._waiting = {scene.id: waits_for(story, scene, self._arrivals[scene.id]) for scene in story.scenes}
        else:
            scene = story.scene(step.id)
            scene.present = _characters_present(story, scene)
        if self._playthroughs:
            self._open_scenes(self._playthroughs)

    def _open_scenes(self, playthroughs: Playthroughs) -> None:
        """Add the step of each scene that has nothing left to wait for."""
        for name, earlier in list(self._waiting.items()):
            if all(scene.id in self._filled for scene in earlier):
                del self._waiting[name]
                scene, arrival = self._story.scene(name), self._arrivals[name]
                if scene.has_thresholds:
                    playthroughs.place_thresholds(scene, arrival)
                self._steps[name] = scene_step(self._story, self._voice, scene, arrival)


def written_steps(story: Story) -> list[tuple[Step, str]]:
    """Return each step of a finished story with its reply, both made from the story's present words.

    For a story that nobody has edited, these are the requests that wrote it. Once it is edited, no prompt and no reply
    keeps the old words.
    """
    voice, reached = Voice(story.config, story.rules, story.roomy), arrivals(story)
    steps = [
        premise_step(story, voice),
        (graph_step if story.graph else outline_step)(story, voice),
        *(scene_step(story, voice, scene, reached[scene.id]) for scene in story.scenes),
    ]
    return [step.answered() for step in steps]


def _characters_present(story: Story, scene: Scene) -> list[int]:
    """Return the other characters whom a scene names, the most often named first. If it names none, all hear of it."""
    words, others = " ".join([scene.prose, *(reaction.text for reaction in scene.reactions)]), range(1, len(story.cast))
    counts = {place: words.count(story.cast[place].name.partition(" ")[0]) for place in others}
    return sorted(filter(counts.get, others), key=lambda place: -counts[place]) or list(others)
