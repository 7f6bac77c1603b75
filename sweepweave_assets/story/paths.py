"""Finds what is true when a player arrives at each scene, by following every path through a story.

Traits are ignored here: an option or a reaction that has a threshold counts as possible. That is exact for facts,
because a threshold never decides which facts a later condition finds.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sweepweave_assets.story.model import Needs, Option, Reaction, Scene, Story, holds


class State(NamedTuple):
    """A group of paths to a scene that agree on every fact that a later condition tests.

    `sure` has the IDs of the facts, scenes, options and reactions that are on all of them, and `possible` on any.
    """

    sure: frozenset[str]
    possible: frozenset[str]


@dataclass
class Arrival:
    """Every way of reaching one scene."""

    states: list[State]

    @cached_property
    def always(self) -> frozenset[str]:
        """The IDs of the facts, scenes, options and reactions that are on every path to the scene."""
        return frozenset.intersection(*(state.sure for state in self.states))

    @cached_property
    def sometimes(self) -> frozenset[str]:
        """The IDs of those that are on some paths to the scene, but not on all."""
        return frozenset().union(*(state.possible for state in self.states)) - self.always

    def clones(self, scene: Scene) -> dict[tuple[str, ...], list[State]]:
        """Group the states by the variants that they show, in an order that depends only on the wiring."""
        groups = defaultdict(list)
        for state in self.states:
            groups[scene.shown(state.sure)].append(state)
        return dict(sorted(groups.items(), key=lambda group: (not group[0], group[0])))


def arrivals(story: Story) -> dict[str, Arrival]:
    """Return the ways of reaching each scene that can be reached, by the scene's ID."""
    scenes = {scene.id: scene for scene in story.scenes}
    read_later: dict[str, set[str]] = {}
    for scene in reversed(story.scenes):
        read_later[scene.id] = scene.reads.union(*(read_later[target] for target in scene.successors))
    heading: defaultdict[str, dict[frozenset[str], State]] = defaultdict(dict)
    heading[story.scenes[0].id][frozenset()] = State(frozenset(), frozenset())
    for scene in story.scenes:
        for state in heading.get(scene.id, {}).values():
            for option in scene.options:
                for reaction in possible_reactions(option, state):
                    # Which of a pair of trait reactions happened is never known in advance.
                    certain = not (
                        option.trait_reaction and len(option.reactions) - option.reactions.index(reaction) < 3
                    )
                    passed = {scene.id, option.id, *reaction.sets, *[reaction.id] * certain}
                    sure, possible = state.sure | passed, state.possible | passed
                    target = next(name for name in reaction.to if holds(scenes[name].needs, sure))
                    alike = heading[target].get(key := sure & read_later[target], State(sure, possible))
                    heading[target][key] = State(sure & alike.sure, possible | alike.possible)
    return {name: Arrival(list(states.values())) for name, states in heading.items()}


def possible_reactions(option: Option, state: State) -> Iterator[Reaction]:
    """Yield the reactions that an option may have in this state. There are none if the option is shut."""
    for reaction in option.reactions if holds(option.needs, state.sure) else ():
        if holds(reaction.needs, state.sure):
            yield reaction
            if not reaction.threshold:
                return


def undecided(needs: Needs, states: list[State]) -> Needs:
    """Return the part of a condition that some of these states fail, since the rest need not be tested."""
    return {fact: wanted for fact, wanted in needs.items() if any((fact in s.sure) != wanted for s in states)}


def prune(story: Story) -> None:
    """Remove whatever no path reaches, every condition that always holds, and every fact that nothing depends on."""
    reached = arrivals(story)
    story.scenes = [scene for scene in story.scenes if scene.id in reached]
    for scene in story.scenes:
        states = reached[scene.id].states
        scene.variants = [variant for variant in scene.variants if any(holds(variant.needs, s.sure) for s in states)]
        for variant in scene.variants:
            variant.needs = undecided(variant.needs, states)
        for option in scene.options:
            fired = {reaction.id for state in states for reaction in possible_reactions(option, state)}
            option.reactions = [reaction for reaction in option.reactions if reaction.id in fired]
            option.needs = undecided(option.needs, states)
            for reaction in option.reactions:
                last = reaction is option.reactions[-1]
                reaction.needs = {} if last else undecided(reaction.needs, states)
        scene.options = [option for option in scene.options if option.reactions]
    read = set().union(*(scene.reads for scene in story.scenes))
    story.facts = {name: fact for name, fact in story.facts.items() if name in read}
    for reaction in (reaction for scene in story.scenes for reaction in scene.reactions):
        reaction.sets = [fact for fact in reaction.sets if fact in read]
    story.set_levels()
