"""Lays out a story's scenes, options, facts and links, for a writer that does not plan its own graph.

Every path passes through the plot's events in order, a scene for each, so no path can loop. The first two options of
a scene are always open, so none can lock. The shape decides where the other scenes go:

| Shape | The other scenes |
|---|---|
| `braid` | Are side scenes that follow from the last choice, and then rejoin the plot |
| `pools` | Are side scenes that the spools pick by the facts of an earlier choice |
| `strands` | Tell the last events a second time, for the other side of one choice, with their own endings |

Each ending follows one option of a climax, so that its writer knows exactly what has just happened.
"""

import math
import random
from itertools import pairwise
from typing import get_args

from sweepweave_assets.configs import Config
from sweepweave_assets.configs.config import Shape
from sweepweave_assets.story.arcs import turning_points
from sweepweave_assets.story.model import Event, Fact, Needs, Option, Reaction, Scene, Story, Variant
from sweepweave_assets.story.paths import prune

PLOT_SHARE = {"braid": 0.6, "pools": 0.6, "strands": 0.7}
"""The share of a story's scenes, endings aside, that are on any one path through the plot."""
FEWEST_EVENTS = 4
"""A plot needs an opening, a clue, a revelation and a climax. Only a world of five encounters has fewer events."""
FEWEST_FOR_STRANDS = 14
"""A world with fewer encounters gets strands only if it asks for them, since they would part just for the climax."""

Deed = tuple[Scene, int]
"""An option, by its scene and its place there."""


def lay_out(story: Story) -> None:
    """Give a story exactly as many scenes as its config asks for, with its facts and events, and no words."""
    layout = _Layout(story.config, story)
    prune(story)
    # These have no condition until their thresholds are placed, so pruning would have removed them.
    for option in layout.by_reputation:
        option.add_trait_reaction()


def count_endings(config: Config) -> int:
    """Return how many of a world's encounters are endings. The fifth is a secret one."""
    size = config.encounters
    usual = 2 if size < 7 else 3 if size < 9 else 4 if size < 11 or config.options == 2 else 5
    return min(usual, size - len(config.outline))


def plot_events(config: Config, count: int) -> list[Event]:
    """Return empty events, with the author's beats spread from the first to the last."""
    beats = {round(i * (count - 1) / max(1, len(config.outline) - 1)): beat for i, beat in enumerate(config.outline)}
    return [Event(beat=beats.get(place, "")) for place in range(count)]


class _Layout:
    def __init__(self, config: Config, story: Story) -> None:
        self.config, self.story = config, story
        self.by_reputation: list[Option] = []
        endings = count_endings(config)
        scenes = config.encounters - endings
        shape: Shape = config.shape or random.Random(config.seed).choice(get_args(Shape))
        if shape == "strands" and (endings < 4 or (not config.shape and config.encounters < FEWEST_FOR_STRANDS)):
            shape = "braid"
        events = max(len(config.outline), min(scenes, FEWEST_EVENTS), math.ceil(PLOT_SHARE[shape] * scenes))
        story.events, self.points = plot_events(config, events), turning_points(config, events)
        if shape == "strands" and scenes > events:
            plots = self._strands(events, scenes - events)
        else:
            plots = [self._plot_with_side_scenes(events, scenes - events, pooled=shape == "pools")]
        for plot, count in zip(plots, [endings] if len(plots) == 1 else [endings - 2, 2], strict=True):
            self._add_endings(plot, count)

    def _plot_with_side_scenes(self, events: int, extra: int, pooled: bool) -> list[Scene]:
        """Add the plot's scenes, and side scenes in pairs that are spread evenly back from the climax.

        None follows the clue, because a writer might have the player lose it there.
        """
        pairs, places = math.ceil(extra / 2), [e for e in range(events - 2, 0, -1) if e != self.points.clue]
        sides = {places[pair * len(places) // pairs]: min(2, extra - 2 * pair) for pair in range(pairs)}
        plot: list[Scene] = []
        aside: list[Scene] = []
        for event in range(events):
            scene = self._plot_scene(event, plot, aside, last=event == events - 1)
            for source in [*plot[-1:], *aside]:
                for reaction in source.reactions:
                    reaction.to = [*reaction.to, scene.id] if pooled else reaction.to or [scene.id]
            plot.append(scene)
            aside = [self._side_scene(plot, side, pooled) for side in range(sides.get(event, 0))]
        return plot

    def _strands(self, events: int, apart: int) -> list[list[Scene]]:
        """Add shared scenes and then two strands of `apart` scenes each, and return the plot of each strand.

        The scene at which the strands part is left out of their plots, since its facts never vary within one.
        """
        shared: list[Scene] = []
        for event in range(events - apart):
            shared.append(self._plot_scene(event, shared, [], last=False))
        for source, target in pairwise(shared):
            _lead_to(source.options, target)
        fork = shared.pop()
        plots = []
        for options in (fork.options[:1], fork.options[1:]):
            plot = list(shared)
            for event in range(events - apart, events):
                plot.append(self._plot_scene(event, plot, [], last=event == events - 1))
                if event == events - apart:
                    plot[-1].variants = []  # The strand itself is what comes of the choice before it.
                _lead_to(options, plot[-1])
                options = plot[-1].options
            plots.append(plot)
        return plots

    def _plot_scene(self, event: int, earlier: list[Scene], aside: list[Scene], last: bool) -> Scene:
        """Add a scene for an event. It recalls the choice before it, and one option may need an older deed.

        The turning points of an arc need neither, since the climax and the endings depend on them.
        """
        scene = self._add_scene(event, options=self.config.options or (2 if not self.story.full else 4 if event else 3))
        # Of the deeds that may have come just before, the scene remembers two.
        deeds = [*((side, 0) for side in aside), *(_deeds(earlier[-1])[len(aside) :] if earlier else ())]
        if earlier and not self.story.full and earlier[-1].event not in self.points:
            self._add_variants(scene, deeds)
        gated = len(earlier) > 1 and not last and (self.story.full or (event % 2 == 0 and event not in self.points))
        if gated and (option := self._spare_option(scene)):
            option.needs = self._fact(earlier[-2], 0)
        if earlier and self.story.full:
            self._vary_every_reaction(scene, deeds)
        elif event == self.points.confession and (clue := _scene_of(self.points.clue, earlier)):
            _add_reaction(scene.options[1], self._fact(clue, 0))
        elif len(earlier) > 1 and (not last or len(self.story.events) < FEWEST_EVENTS):
            self.by_reputation += scene.options[1 : 3 if len(scene.options) > 3 else 2]
        return scene

    def _side_scene(self, plot: list[Scene], side: int, pooled: bool) -> Scene:
        """Add a scene that tells what came of option `side` of an earlier scene, and has no event of the plot."""
        scene = self._add_scene(None, options=self.config.options or (4 if self.story.full else 2))
        if pooled:
            scene.needs = self._fact(plot[-3] if plot[-2].event == self.points.clue else plot[-2], side)
            for reaction in plot[-1].reactions:
                reaction.to = [*reaction.to, scene.id]
        else:
            _lead_to([plot[-1].options[side]], scene)
        if side == 0 and (option := self._spare_option(scene)):
            option.trait_gate = True
        if self.story.full:
            self._vary_every_reaction(scene, _deeds(plot[-1 if pooled else -2]))
        elif pooled and plot[-1].event not in self.points:
            self._add_variants(scene, _deeds(plot[-1]))
        elif side == 1:
            self.by_reputation.append(scene.options[1])
        return scene

    def _add_endings(self, plot: list[Scene], count: int) -> None:
        """Add `count` endings, and lead the options of the plot's last scene to them.

        Spare endings go to options whose outcome depends on a fact, and the fifth to a hidden option.
        """
        *earlier, climax = plot
        secret = self._spare_option(climax) if count == 5 else None
        options = [option for option in climax.options if option is not secret]
        count -= bool(secret)
        endings: list[Scene] = []
        memories = self._memories(climax, earlier)
        for place, option in enumerate(options):
            if place >= count:
                _lead_to([option], endings[place % count])
                continue
            outcomes = [option.reactions]
            if place < count - len(options):
                source = _scene_of(self.points.favour if place else self.points.clue, earlier)
                needs = self._fact(source, 0) if source else self._fact(earlier[-2 - place % (len(earlier) - 1)], place)
                if not self.story.full:
                    _add_reaction(option, needs)
                option.reactions[0].needs = needs
                outcomes = [option.reactions[:1], option.reactions[1:]]
            for reactions in outcomes:
                endings.append(ending := self._add_scene(None, options=0))
                settled = {fact for reaction in option.reactions for fact in reaction.needs}
                recalled = next(deeds for deeds in memories if settled.isdisjoint(_facts_of(deeds[0][0])))
                self._add_variants(ending, recalled)
                memories = [*(deeds for deeds in memories if deeds is not recalled), recalled]
                for reaction in reactions:
                    reaction.to = [ending.id]
        if secret:
            secret.hidden, secret.trait_gate, secret.trait_reaction = True, True, False
            secret.needs, secret.reactions = self._fact(earlier[0], 0), secret.reactions[-1:]
            secret.reactions[0].id = f"{secret.id}_r1"
            _lead_to([secret], self._add_scene(None, options=0))

    def _memories(self, climax: Scene, plot: list[Scene]) -> list[list[Deed]]:
        """Return the sets of deeds that endings may recall in turn. Those that nothing depends on yet come first."""
        sides = [(scene, 0) for scene in self.story.ancestors(climax) if scene.event is None and not _facts_of(scene)]
        choices = sorted(plot, key=lambda scene: (bool(_facts_of(scene)), -plot.index(scene)))
        return [*[sides] * bool(sides), *map(_deeds, choices)]

    def _add_scene(self, event: int | None, options: int) -> Scene:
        """Add a scene with this many blank options to the story, or an ending if it has none."""
        scene = Scene(f"{'scene' if options else 'ending'}_{len(self.story.scenes) + 1}", event)
        for _ in range(options):
            _add_option(scene)
        self.story.scenes.append(scene)
        return scene

    def _spare_option(self, scene: Scene) -> Option | None:
        """Return an option that may be gated: a new one, or the last where the number of options is fixed."""
        if self.config.options or self.story.full:
            return scene.options[-1] if len(scene.options) > 2 else None
        return _add_option(scene)

    def _fact(self, scene: Scene, place: int) -> Needs:
        """Return the condition that the player took this option, and make the option set its fact."""
        option, name = scene.options[place], f"{scene.id.removeprefix('scene_')}{'ab'[place]}"
        self.story.facts.setdefault(name, Fact(name))
        for reaction in option.reactions:
            reaction.sets = [name]
        return {name: True}

    def _add_variants(self, scene: Scene, deeds: list[Deed]) -> None:
        """Give a scene one variant for each of these earlier choices."""
        scene.variants = [Variant(f"{scene.id}_v{n}", self._fact(*deed)) for n, deed in enumerate(deeds, 1)]

    def _vary_every_reaction(self, scene: Scene, deeds: list[Deed]) -> None:
        """Give each option of a scene a reaction to each of two earlier choices, as full density requires.

        For all options but the third, a threshold replaces the second deed wherever traits vary.
        """
        for place, option in enumerate(scene.options):
            for deed in deeds if not option.trait_gate else ():
                _add_reaction(option, self._fact(*deed)).trait_reaction = place != 2


def _scene_of(event: int | None, plot: list[Scene]) -> Scene | None:
    """Return the scene that tells this event of the plot, if there is one."""
    return next((scene for scene in plot if scene.event == event), None)


def _deeds(scene: Scene) -> list[Deed]:
    """Return a scene's first two options, which are the ones that later scenes can depend on."""
    return [(scene, 0), (scene, 1)]


def _add_option(scene: Scene) -> Option:
    """Add a blank option with one reaction to a scene, and return it."""
    name = f"{scene.id}_o{len(scene.options) + 1}"
    scene.options.append(Option(name, [Reaction(f"{name}_r1", [])]))
    return scene.options[-1]


def _add_reaction(option: Option, needs: Needs) -> Option:
    """Put a reaction that has this condition before the option's last."""
    last = option.reactions[-1]
    option.reactions.insert(-1, Reaction(last.id, list(last.to), needs, list(last.sets)))
    last.id = f"{option.id}_r{len(option.reactions)}"
    return option


def _facts_of(scene: Scene) -> set[str]:
    """Return the facts that any of a scene's reactions can make true."""
    return {fact for reaction in scene.reactions for fact in reaction.sets}


def _lead_to(options: list[Option], target: Scene) -> None:
    """Make every reaction of these options lead to one scene."""
    for option in options:
        for reaction in option.reactions:
            reaction.to = [target.id]
