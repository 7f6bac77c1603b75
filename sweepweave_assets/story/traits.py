"""Works out how options change traits, and places thresholds that some players pass and others do not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from sweepweave_assets.story.model import (
    PLAYER,
    Option,
    Reaction,
    Scene,
    Story,
    Threshold,
    Trait,
    adjective,
    holds,
)
from sweepweave_assets.story.paths import Arrival

NUDGE = 0.2
"""A character's own nature changes by a Nudge of this size."""
POLE, PULL = 0.95, 0.3
"""An opinion changes by a Blend, which moves it this share of the way to the pole."""
SMALLEST_GAP = 0.001
SAMPLES = 32
"""The most playthroughs that are followed out of one scene."""


class Change(NamedTuple):
    """A move of one trait towards the first word of its axis if `sign` is -1, or towards the second if it is 1."""

    trait: Trait
    sign: int

    def applied(self, value: float) -> float:
        """Return a trait's value after this change."""
        if self.trait.about:
            return value * (1 - PULL) + self.sign * POLE * PULL
        return max(-0.99, min(0.99, value * (1 - NUDGE) + self.sign * NUDGE))


def poles(story: Story) -> dict[str, tuple[str, int]]:
    """Return the axis and the sign of each adjective that a deed may show."""
    return {adjective(axis, sign): (axis, sign) for axis in story.config.properties for sign in (-1, 1)}


def changes(story: Story, scene: Scene, option: Option) -> list[Change]:
    """Return what an option does to traits: it shapes the player, and everyone present forms an opinion.

    At full density it also stirs the scene's main character, and the player notices both that and their opinion.
    """
    known, found = poles(story), []
    if option.shows in known:
        axis, sign = known[option.shows]
        traits = [Trait(PLAYER, axis), *(Trait(other, axis, (PLAYER,)) for other in scene.present)]
        traits += [Trait(PLAYER, axis, (other, PLAYER)) for other in scene.present[:1] if story.full]
        found += [Change(trait, sign) for trait in traits]
    if option.stirs in known:
        axis, sign = known[option.stirs]
        for other in scene.present[:1]:
            found += [Change(Trait(other, axis), sign), Change(Trait(PLAYER, axis, (other,)), sign)]
    return found


class Sample(NamedTuple):
    """The facts and trait values that one playthrough has at some point in the story."""

    facts: frozenset[str]
    values: Mapping[Trait, float]

    def meets(self, part: Option | Reaction) -> bool:
        """Return whether this playthrough meets the conditions of an option or a reaction."""
        return holds(part.needs, self.facts) and (not part.threshold or part.threshold.passed_by(self.values))


class Playthroughs:
    """Follows a sample of playthroughs through a story while it is written.

    A threshold lies between two real playthroughs in every clone of its scene, so it is proven to go both ways.
    """

    def __init__(self, story: Story) -> None:
        self.story = story
        self._heading: defaultdict[str, dict[str, list[Sample]]] = defaultdict(dict)
        self._heading[story.scenes[0].id][""] = [Sample(frozenset(), {})]
        self._played: set[str] = set()

    def place_thresholds(self, scene: Scene, arrival: Arrival) -> None:
        """Set the thresholds that a scene's options and reactions ask for. Where traits do not vary, none is set.

        Every scene that leads to this one must have been written.
        """
        for earlier in self.story.ancestors(scene):
            if earlier.id not in self._played:
                self._play(earlier)
        samples, clones = self._arriving(scene), len(arrival.clones(scene))
        for option in scene.options:
            eligible = [sample for sample in samples if sample.meets(option)]
            if option.trait_gate:
                option.threshold = _most_even_threshold(self.story, scene, eligible, clones)
            if option.trait_reaction and len(option.reactions) > 1:
                *others, first, last = option.reactions
                left = [sample for sample in eligible if not any(map(sample.meets, others))]
                if threshold := _most_even_threshold(self.story, scene, left, clones):
                    first.needs, first.threshold = {}, threshold
                    last.threshold = replace(threshold, sign=-threshold.sign)
                elif not first.needs:
                    option.reactions.pop()

    def _play(self, scene: Scene) -> None:
        """Take every open option of a scene that has been written."""
        self._played.add(scene.id)
        samples = self._arriving(scene)
        # A step that is not a whole number keeps the sample from falling in time with the options of a scene.
        step = max(1, len(samples) / SAMPLES * 1.03)
        samples = [samples[int(n * step) % len(samples)] for n in range(min(len(samples), SAMPLES))]
        for option in scene.options:
            moves = changes(self.story, scene, option)
            for sample in (sample for sample in samples if sample.meets(option)):
                reaction = next(filter(sample.meets, option.reactions), option.reactions[-1])
                moved = {move.trait: move.applied(sample.values.get(move.trait, 0.0)) for move in moves}
                onward = Sample(sample.facts.union(reaction.sets), {**sample.values, **moved})
                target = next(name for name in reaction.to if holds(self.story.scene(name).needs, onward.facts))
                self._heading[target].setdefault(option.id, []).append(onward)

    def _arriving(self, scene: Scene) -> list[Sample]:
        """Return the playthroughs that reach a scene, in an order that does not depend on the order of writing."""
        return [sample for _, samples in sorted(self._heading[scene.id].items()) for sample in samples]


def _most_even_threshold(story: Story, scene: Scene, samples: Sequence[Sample], clones: int) -> Threshold | None:
    """Return the threshold that divides the playthroughs most evenly, in the clone where it does so least."""
    groups = defaultdict(list)
    for sample in samples:
        groups[scene.shown(sample.facts)].append(sample)
    best, fairness = None, 0.0
    for traits in _reputations(story, samples) if len(groups) == clones else ():
        means = [[sum(s.values.get(t, 0.0) for t in traits) / len(traits) for s in group] for group in groups.values()]
        # Zero is among the values so that a player who passes really leans towards the threshold's adjective.
        for low, high in pairwise(sorted({0.0}.union(*means))):
            cut = round((low + high) / 2, 5)
            shares = [sum(mean > cut for mean in group) / len(group) for group in means]
            if high - low > SMALLEST_GAP and (balance := min(min(share, 1 - share) for share in shares)) > fairness:
                best, fairness = Threshold(traits, 1 if cut > 0 else -1, cut), balance
    return best


def _reputations(story: Story, samples: Sequence[Sample]) -> Iterator[tuple[Trait, ...]]:
    """Yield, for each axis, the traits that a threshold may average: the player's own, and opinions of the player."""
    held = sorted({trait for sample in samples for trait in sample.values if trait.about[-1:] == (PLAYER,)})
    for axis in story.config.properties:
        opinions, beliefs = ([t for t in held if t.axis == axis and len(t.about) == order] for order in (1, 2))
        if opinions:
            yield Trait(PLAYER, axis), *opinions[:2], *beliefs[:1]
