"""Compiles a story to a SweepWeave 0.1.9 file.

The engine has no conditional text, so a scene that has variants becomes a clone for each set of them that a player can
see. The engine picks the most desirable reaction and gives ties to the first. A reaction's desirability is therefore 0
when its conditions are met and negative otherwise, which makes the first that fits happen.
"""

import re
import uuid
from collections import Counter
from dataclasses import dataclass
from typing import Any

from branchwork_resources import text
from branchwork_resources.digest import digest
from sweepweave_assets.story import scripts
from sweepweave_assets.story.model import PLAYER, Needs, Option, Reaction, Scene, Story, Threshold, Trait, Variant
from sweepweave_assets.story.paths import State, arrivals, possible_reactions, undecided
from sweepweave_assets.story.scripts import Script
from sweepweave_assets.story.traits import NUDGE, POLE, PULL, Change, changes
from sweepweave_assets.storyworld.facts import SET, clone_id
from sweepweave_assets.storyworld.model import FACT_PREFIX
from sweepweave_assets.storyworld.texts import operator, text_script

Json = dict[str, Any]
_PREFIXES = ("", "p", "p2")


@dataclass
class Clone:
    """One wording of a scene, with the options and reactions that can happen in it."""

    scene: Scene
    number: int
    variants: list[Variant]
    states: list[State]
    options: list[tuple[Option, list[Reaction]]]

    def named(self, original: str) -> str:
        """Return the ID that a scene, option or reaction has in this clone."""
        return clone_id(original, self.number)


def clones_of(story: Story) -> dict[str, list[Clone]]:
    """Return, by scene ID, a copy of each written scene for every wording of it that a player can see."""
    clones: dict[str, list[Clone]] = {}
    reached = arrivals(story) if story.scenes else {}
    for scene in (scene for scene in story.scenes if scene.text):
        clones[scene.id] = []
        for number, (shown, states) in enumerate(reached[scene.id].clones(scene).items(), 1):
            options = []
            for option in (option for option in scene.options if option.text):
                fired = {reaction.id for state in states for reaction in possible_reactions(option, state)}
                if reactions := [reaction for reaction in option.reactions if reaction.id in fired and reaction.text]:
                    options.append((option, reactions))
            variants = [variant for variant in scene.variants if variant.id in shown]
            clones[scene.id].append(Clone(scene, number, variants, states, options))
    return clones


def paragraphs(story: Story, clone: Clone) -> list[tuple[object, str]]:
    """Return where each paragraph of a clone is kept: an object, and the name of its attribute."""
    scene = clone.scene
    own: list[tuple[object, str]] = [(scene, "place"), (scene, "text")]
    variants: list[tuple[object, str]] = [(variant, "text") for variant in clone.variants]
    # A scene ends on its dilemma, so its variants lead into it.
    parts = variants + own if scene.options else own + variants
    if scene is story.scenes[0]:
        parts = [(story, "introduction"), (story, "trouble"), (story, "stakes"), *parts]
    if not scene.options:
        parts.append((story, "closing"))
    return [part for part in parts if getattr(*part)]


def compile_story(story: Story) -> Json:
    """Return the world file. Parts of the story that have no words yet are left out of it."""
    return _Compiler(story).world()


class _Compiler:
    def __init__(self, story: Story) -> None:
        self.story, self.clones = story, clones_of(story)
        self.scenes = [scene for scene in story.scenes if scene.id in self.clones]
        self.facts = _fact_ids(story)
        self.changes = {o.id: changes(story, scene, o) for scene in self.scenes for o in scene.options}
        # Each act is a run of levels, or of scenes if there are too few levels.
        levels, acts = 1 + max((scene.level for scene in story.scenes), default=0), len(story.acts)
        self.acts = {
            scene.id: scene.level * acts // levels if acts <= levels else place * acts // len(story.scenes)
            for place, scene in enumerate(story.scenes)
        }

    def world(self) -> Json:
        """Return the whole SweepWeave file as JSON data."""
        story, rows, titles = self.story, Counter[int](), Counter[str]()
        encounters: list[Json] = []
        for scene in self.scenes:
            # Only the clones of one scene share a title.
            titles[scene.title] += 1
            title = scene.title if titles[scene.title] == 1 else f"{scene.title} ({titles[scene.title]})"
            for clone in self.clones[scene.id]:
                place = {"graph_position_x": 320 * scene.level, "graph_position_y": 180 * rows[scene.level]}
                encounters.append(self._encounter(clone, title) | place | self._stamps(len(encounters)))
                rows[scene.level] += 1
        return {
            "sweepweave_version": "0.1.9",
            "IFID": str(uuid.UUID(digest(story.config.seed, story.title, story.secret, length=32), version=4)).upper(),
            "storyworld_title": story.title,
            "storyworld_author": "Branchwork",
            "about_text": text_script(story.config.premise or story.trouble),
            "meta_description": story.config.premise or story.trouble,
            "language": story.config.language or "en",
            "css_theme": "lilac",
            "debug_mode": False,
            "display_mode": 1,
            "creation_time": story.written_at,
            "modified_time": story.written_at,
            "characters": [self._character(index) for index in range(len(story.cast))],
            "authored_properties": self._properties(),
            "spools": self._spools(),
            "encounters": encounters,
        }

    def _stamps(self, index: int) -> Json:
        """Return the creation index and the times that SweepWeave keeps on every object."""
        return {"creation_index": index} | dict.fromkeys(("creation_time", "modified_time"), self.story.written_at)

    def _axes_and_depths(self) -> list[tuple[str, int]]:
        """Return every axis at depth 0, and at each depth of opinion or belief that the world uses."""
        used = {(change.trait.axis, len(change.trait.about)) for some in self.changes.values() for change in some}
        return [
            (axis, depth)
            for axis in self.story.config.properties
            for depth in range(3)
            if not depth or (axis, depth) in used
        ]

    def _character(self, index: int) -> Json:
        """Return a character's JSON, with every property at zero. The player also holds the story's facts."""

        def keyring(owner: int, depth: int) -> Any:
            """Return a property's starting value: zero, nested under other characters' IDs to this depth."""
            others = (other for other in range(len(self.story.cast)) if other != owner)
            return {_character_id(other): keyring(other, depth - 1) for other in others} if depth else 0

        values = {_PREFIXES[depth] + axis: keyring(index, depth) for axis, depth in self._axes_and_depths()}
        values |= dict.fromkeys(self.facts.values(), 0) if index == PLAYER else {}
        character = self.story.cast[index]
        identity = {"id": _character_id(index), "name": character.name, "pronoun": character.pronoun}
        return {**identity, "bnumber_properties": values, **self._stamps(index)}

    def _properties(self) -> list[Json]:
        """Return the JSON that declares a property for each trait and each fact."""
        traits: list[tuple[str, str, int, list[str]]] = [
            (_PREFIXES[depth] + axis, _PREFIXES[depth] + axis, depth, []) for axis, depth in self._axes_and_depths()
        ]
        facts = [(self.facts[f.id], f.text or f.id, 0, [_character_id(PLAYER)]) for f in self.story.facts.values()]
        return [
            {
                "id": property_id,
                "property_name": name,
                "property_type": "bounded number",
                "depth": depth,
                "default_value": 0,
                "attribution_target": "some cast members" if owners else "all cast members",
                "affected_characters": owners,
                **self._stamps(index),
            }
            for index, (property_id, name, depth, owners) in enumerate([*traits, *facts])
        ]

    def _spools(self) -> list[Json]:
        """Return the JSON of a spool (a group of encounters) for each act. Only the first starts active."""
        return [
            {
                "id": _spool_id(act),
                "spool_name": name,
                "starts_active": act == 0,
                "encounters": [c.named(s.id) for s in self.scenes if self.acts[s.id] == act for c in self.clones[s.id]],
                **self._stamps(act),
            }
            for act, name in enumerate(self.story.acts)
        ]

    def _encounter(self, clone: Clone, title: str) -> Json:
        """Return the JSON of the encounter for one wording of a scene."""
        scene = clone.scene
        return {
            "id": clone.named(scene.id),
            "title": title,
            "text_script": text_script("\n\n".join(getattr(*part) for part in paragraphs(self.story, clone))),
            "acceptability_script": scene is self.story.scenes[0] or self._acceptability(clone),
            "desirability_script": scripts.number(0),
            "earliest_turn": 0,
            "latest_turn": 1000,
            "connected_spools": [_spool_id(self.acts[scene.id])],
            "options": [self._option(clone, option, reactions) for option, reactions in clone.options],
        }

    def _acceptability(self, clone: Clone) -> Script:
        """Return the condition under which the engine may show a clone.

        A reaction must have led to its scene, its facts must hold, and no other clone of the scene may have been shown.
        """
        scene, events = clone.scene, []
        for source in (c for s in self.scenes if scene.id in s.successors for c in self.clones[s.id]):
            ways = [(option, reaction) for option, reactions in source.options for reaction in reactions]
            here = [way for way in ways if scene.id in way[1].to and not self._link(source.scene, way[1])]
            if here and len(here) == len(ways):
                events.append(scripts.happened(source.named(source.scene.id)))
            else:
                events += [scripts.happened(*map(source.named, (source.scene.id, o.id, r.id))) for o, r in here]
        if not events:
            return False
        tests = [scripts.any_of(events), *self._fact_tests(scene.needs)]
        for variant in scene.variants:
            if variant in clone.variants or len(variant.needs) == 1:
                tests += self._fact_tests(
                    {f: wanted == (variant in clone.variants) for f, wanted in variant.needs.items()}
                )
            else:
                tests.append(
                    scripts.any_of(self._fact_tests({fact: not wanted for fact, wanted in variant.needs.items()}))
                )
        tests += self._fact_tests(self._implied(clone))
        others = [other.named(scene.id) for other in self.clones[scene.id] if other is not clone and scene.options]
        return scripts.all_of([*tests, *(operator("Not", scripts.happened(other)) for other in others)])

    @staticmethod
    def _implied(clone: Clone) -> Needs:
        """Return the facts that a clone's variants settle for its options, which then need not test them."""
        scene = clone.scene
        tested = {*scene.needs, *(fact for variant in scene.variants for fact in variant.needs)}
        values = {fact: {fact in state.sure for state in clone.states} for fact in sorted(scene.reads - tested)}
        return {fact: found.pop() for fact, found in values.items() if len(found) == 1}

    def _link(self, source: Scene, reaction: Reaction) -> str | None:
        """Return the encounter that a reaction names as its successor, or None if the spools must find one."""
        target, *others = reaction.to
        if others or len(self.clones.get(target, ())) != 1 or self.acts[target] != self.acts[source.id]:
            return None
        return target

    def _option(self, clone: Clone, option: Option, reactions: list[Reaction]) -> Json:
        """Return an option's JSON, with its reactions and the conditions under which it is shown or can be chosen."""
        tests = self._fact_tests(undecided(option.needs, clone.states))
        if threshold := option.threshold:
            tests.append(scripts.compare(_mean_of_traits(threshold), threshold.cut, above=threshold.sign > 0))
        gate = scripts.all_of(tests)
        return {
            "id": clone.named(option.id),
            "text_script": text_script(option.text),
            "visibility_script": gate if option.hidden else True,
            "performability_script": True if option.hidden else gate,
            "reactions": [self._reaction(clone, option, reaction, len(reactions) == 1) for reaction in reactions],
        }

    def _reaction(self, clone: Clone, option: Option, reaction: Reaction, alone: bool) -> Json:
        """Return a reaction's JSON: its text, when it happens, what it changes and where it leads."""
        here, acts = self.acts[clone.scene.id], {self.acts[target] for target in reaction.to}
        switches = [scripts.switch(_spool_id(act), True) for act in sorted(acts - {here})]
        switches += [scripts.switch(_spool_id(here), False)] * (here not in acts)
        facts = [scripts.assign(self._fact(fact), scripts.number(SET)) for fact in reaction.sets]
        return {
            "id": clone.named(reaction.id),
            "text_script": text_script(reaction.text),
            "desirability_script": scripts.number(0) if alone else self._desirability(reaction),
            "consequence_id": self._link(clone.scene, reaction) or "wild",
            "after_effects": [*map(_effect, self.changes[option.id]), *facts, *switches],
        }

    def _desirability(self, reaction: Reaction) -> Script:
        """Return a script that is 0 when a reaction's conditions are met, and negative otherwise."""
        margins = [
            scripts.mean(self._fact(fact), scripts.number(-SET / 2)) if wanted else scripts.negated(self._fact(fact))
            for fact, wanted in reaction.needs.items()
        ]
        if threshold := reaction.threshold:
            above = scripts.mean(_mean_of_traits(threshold), scripts.number(-threshold.cut))
            margins.append(above if threshold.sign > 0 else scripts.negated(above))
        return operator("Minimum of", *margins, scripts.number(0)) if margins else scripts.number(0)

    def _fact(self, fact: str) -> Script:
        """Return the script that reads a fact's value, which is kept as a property of the player."""
        return scripts.value_of(_character_id(PLAYER), self.facts[fact])

    def _fact_tests(self, needs: Needs) -> list[Script]:
        """Return a script for each needed fact, which tests that it is true or false as required."""
        return [scripts.compare(self._fact(fact), SET / 2, above=wanted) for fact, wanted in needs.items()]


def _fact_ids(story: Story) -> dict[str, str]:
    """Return the property ID of each fact, made from its first words so that a reader can recognise it."""
    ids: dict[str, str] = {}
    for number, fact in enumerate(story.facts.values(), 1):
        words = [word for word in text.words(fact.text) if re.fullmatch("[a-z0-9]+", word)]
        name = FACT_PREFIX + "_".join(words[:6])
        ids[fact.id] = (
            name if words and name not in ids.values() else f"{FACT_PREFIX}{'_'.join([*words[:6], f'no{number}'])}"
        )
    return ids


def _spool_id(act: int) -> str:
    return f"act_{act + 1}"


def _character_id(index: int) -> str:
    return f"char_{index}" if index else "player"


def _trait_value(trait: Trait) -> Script:
    """Return the script that reads a character's trait, or that character's view of another's."""
    keyring = _PREFIXES[len(trait.about)] + trait.axis, *map(_character_id, trait.about)
    return scripts.value_of(_character_id(trait.character), *keyring)


def _mean_of_traits(threshold: Threshold) -> Script:
    """Return the script for the mean of the traits that a threshold tests."""
    return scripts.mean(*map(_trait_value, threshold.traits))


def _effect(change: Change) -> Json:
    """Return the SweepWeave effect that moves a trait up or down."""
    current = _trait_value(change.trait)
    if change.trait.about:
        moved = operator("Blend", current, scripts.number(change.sign * POLE), scripts.number(2 * PULL - 1))
    else:
        moved = operator("Nudge", current, scripts.number(change.sign * NUDGE))
    return scripts.assign(current, moved)
