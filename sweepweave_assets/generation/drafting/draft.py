"""A world being written: the replies so far, and the steps that they make possible."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting.compiler import compile_world
from sweepweave_assets.generation.drafting.layout import Choice, Pool, Scene, lay_out, ways_into
from sweepweave_assets.generation.drafting.mechanics import Arrivals, Split, Trait, Way, consequences
from sweepweave_assets.generation.drafting.passages import Approach, Narrator, ReactionStep, SceneStep
from sweepweave_assets.generation.drafting.planning import OUTLINE, PREMISE, outline_step, premise_step
from sweepweave_assets.generation.drafting.step import Step
from sweepweave_assets.generation.drafting.story import Option, Passage, Reaction, Share


class Draft:
    """A pure function of its config, background and replies. Replies may be added, but never changed."""

    def __init__(self, config: Config, background: str = "", replies: Mapping[str, str] | None = None) -> None:
        self.config, self.replies = config, dict(replies or {})
        self.scenes = lay_out(config)
        self._premise = premise_step(config, background)
        self._walk: _Walk | None = None

    def steps(self) -> list[Step]:
        """Every step that has a reply or can be asked now, each after those that it depends on."""
        if PREMISE not in self.replies:
            return [self._premise]
        if OUTLINE not in self.replies:
            return [self._premise, outline_step(self.config, self._premise.read(self.replies[PREMISE]), self.scenes)]
        self._walk = self._walk or self._start()
        self._walk.advance()
        return [self._premise, *self._walk.steps.values()]

    def pending(self) -> list[Step]:
        """The steps with no reply whose prompts can be built. There are none once the draft is whole."""
        return [step for step in self.steps() if step.id not in self.replies]

    def step(self, step_id: str) -> Step:
        return {step.id: step for step in self.steps()}[step_id]

    def order(self) -> list[str]:
        """The ID of every step that the layout has room for, each after those that it depends on."""
        ids = [PREMISE, OUTLINE]
        for scene in self.scenes:
            ids += [scene.id, *(c.reaction_id(index) for c in scene.choices for index in range(c.reactions))]
        return ids

    def compile(self) -> dict[str, Any]:
        """The storyworld file. Whatever is missing from the replies is left out of it."""
        walk = self._start() if self.pending() or not self._walk else self._walk
        walk.advance(force=True)
        passages = [walk.passages[scene.id] for scene in self.scenes]
        return compile_world(self.config, walk.narrator.premise, passages)

    def _start(self) -> "_Walk":
        premise = self._premise.read(self.replies.get(PREMISE, ""))
        step = outline_step(self.config, premise, self.scenes)
        narrator = Narrator(self.config, premise, step.read(self.replies.get(OUTLINE, "")), self.scenes[-1].level)
        return _Walk(self.scenes, self.replies, narrator, step)


class _Walk:
    """Follows playthroughs through the scenes in order.

    A scene is settled once it, its reactions and all that leads to it are written.
    """

    def __init__(self, scenes: list[Scene], replies: Mapping[str, str], narrator: Narrator, outline: Step) -> None:
        self.scenes, self.replies, self.narrator = scenes, replies, narrator
        self.steps: dict[str, Step] = {outline.id: outline}
        self.passages: dict[str, Passage] = {}
        self._full = narrator.config.density == "full"
        self._ways_in = {scene.id: ways_into(scene, scenes) for scene in scenes}
        self._heading: defaultdict[Pool, dict[str, list[Way]]] = defaultdict(dict)
        self._written: dict[str, set[Trait]] = {}
        self._arrived: dict[str, tuple[Arrivals, Share | None, Approach]] = {}
        self._reactions: dict[str, list[str]] = {}
        self._splits: dict[str, tuple[Share | None, Split | None]] = {}

    def advance(self, force: bool = False) -> None:
        """Settle what can be settled, or if forced everything."""
        for scene in self.scenes:
            if scene.id in self.passages or any(s.id not in self.passages for s, _ in self._ways_in[scene.id]):
                continue
            if scene.id not in self.steps:
                self._arrived[scene.id] = self._arrive(scene)
                self.steps[scene.id] = self.narrator.scene(scene, self._arrived[scene.id][2])
            if force or (scene.id in self.replies and self._answered(scene)):
                self._settle(self._read(scene))

    def _answered(self, scene: Scene) -> bool:
        """Whether all of a written scene's reactions have replies. Reading it the first time makes their steps."""
        if scene.id not in self._reactions:
            self._reactions[scene.id] = [r.id for option in self._read(scene).options for r in option.reactions]
        return all(step_id in self.replies for step_id in self._reactions[scene.id])

    def _arrive(self, scene: Scene) -> tuple[Arrivals, Share | None, Approach]:
        ways_in = self._ways_in[scene.id]
        self._written[scene.id] = set().union(*(self._written[source.id] for source, _ in ways_in))
        ways, shares = [] if ways_in else [Way({}, 1.0)], []
        for pool in dict.fromkeys(choice.leads_to for _, choice in ways_in):
            # Sorted by where they came from, so that nothing depends on which branch was answered first.
            heading = [way for _, some in sorted(self._heading[pool].items()) for way in some]
            if scene.needs or len(pool) == 1:
                ways += heading
            elif split := self._divide(scene, pool, heading):
                shares.append(Share(split, pool.index(scene.id)))
                ways += [way for way in heading if split.part(way) == shares[-1].part]
        arrivals, seen, earlier = Arrivals(ways), [], scene.parent
        while earlier:
            seen.append(self.passages[earlier.id])
            earlier = earlier.parent
        options = [o for source, choice in ways_in for o in self.passages[source.id].options if o.choice is choice]
        approach = Approach(tuple(reversed(seen)), tuple(options), arrivals.fact(scene.focus))
        return arrivals, shares[0] if len(shares) == 1 else None, approach

    def _divide(self, scene: Scene, pool: Pool, heading: list[Way]) -> Split | None:
        """An ending weighs every value that was written on the way to it.

        Those that the climax moves count for less, since a value holds most of its latest change.
        """
        if scene.kind == "ending":
            secret = any(other.needs and other.side == scene.side for other in self.scenes)
            ways = Arrivals(way for way in heading if not (secret and way.knows))
            latest = self.passages[scene.parent.id].written if scene.parent else set()
            return ways.split(sorted(self._written[scene.id] - latest), 2, sorted(latest))
        first = next(other for other in self.scenes if other.id == pool[0])
        return Arrivals(heading).divide(first.focus, "", len(pool))

    def _read(self, scene: Scene) -> Passage:
        step = self.steps[scene.id]
        assert isinstance(step, SceneStep)
        title, text, actions = step.read(self.replies.get(scene.id, ""))
        passage = Passage(scene, title, text, share=self._arrived[scene.id][1])
        options = (self._option(passage, *pair) for pair in zip(scene.choices, actions, strict=True))
        return replace(passage, options=tuple(options))

    def _option(self, passage: Passage, choice: Choice, action: str) -> Option:
        scene = passage.scene
        arrivals, _, approach = self._arrived[scene.id]
        if choice.id not in self._splits:
            self._splits[choice.id] = _thresholds(arrivals, scene, choice)
        gate, split = self._splits[choice.id]
        reactions = []
        for part in range(len(split.cuts) + 1 if split else 1):
            step_id = choice.reaction_id(part)
            if step_id not in self.steps:
                those = arrivals.within(gate.split, gate.part) if gate else arrivals
                fact = (those.within(split, part) if split else those).fact(scene.focus)
                certain = consequences(scene, choice, None, self._full)
                self.steps[step_id] = self.narrator.reaction(
                    step_id, passage, choice, action, replace(approach, fact=fact), certain
                )
            step = self.steps[step_id]
            assert isinstance(step, ReactionStep)
            text, mood = step.read(self.replies[step_id]) if step_id in self.replies else ("", None)
            changes = consequences(scene, choice, mood, self._full)
            reactions.append(Reaction(step_id, text, changes, Share(split, part) if split else None))
        return Option(choice, action, tuple(reactions), gate)

    def _settle(self, passage: Passage) -> None:
        scene = passage.scene
        self.passages[scene.id] = passage
        self._written[scene.id] |= passage.written
        for way in self._arrived.pop(scene.id)[0].ways:
            options = [option for option in passage.options if _has(option.gate, way)]
            for option in options:
                reaction = next(reaction for reaction in option.reactions if _has(reaction.share, way))
                onward = way.after(reaction.changes, 1 / len(options), option.choice.lock == "hidden")
                self._heading[option.choice.leads_to].setdefault(option.choice.id, []).append(onward)


def _thresholds(arrivals: Arrivals, scene: Scene, choice: Choice) -> tuple[Share | None, Split | None]:
    """An option's gate, which opens for those who have taken its side before, and the split among its reactions."""
    gate = None
    if choice.lock and (split := arrivals.divide(scene.focus, choice.axis, 2)):
        gate = Share(split, int(choice.sign > 0))
        arrivals = arrivals.within(split, gate.part)
    return gate, arrivals.divide(scene.focus, choice.axis, choice.reactions) if choice.reactions > 1 else None


def _has(share: Share | None, way: Way) -> bool:
    return share is None or share.split.part(way) == share.part
