"""From a written story to a SweepWeave 0.1.9 file."""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from branchwork_resources.digest import digest
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.drafting import scripts
from sweepweave_assets.generation.drafting.layout import Scene, ways_into
from sweepweave_assets.generation.drafting.mechanics import NUDGE, PLAYER, POLE, PULL, Leaning, Split, Trait
from sweepweave_assets.generation.drafting.scripts import Script
from sweepweave_assets.generation.drafting.story import Character, Option, Passage, Premise, Reaction, Share
from sweepweave_assets.generation.drafting.voice import Voice

Json = dict[str, Any]
_PREFIXES = ("", "p", "p2")
_DAY = 24 * 60 * 60


def compile_world(config: Config, premise: Premise, passages: Sequence[Passage]) -> Json:
    return _Compiler(config, premise, passages).world()


def _written_parts(passage: Passage) -> Passage:
    options = [replace(o, reactions=tuple(r for r in o.reactions if r.text)) for o in passage.options if o.text]
    return replace(passage, options=tuple(option for option in options if option.reactions))


class _Compiler:
    def __init__(self, config: Config, premise: Premise, passages: Sequence[Passage]) -> None:
        self.config, self.premise, self.voice = config, premise, Voice(config)
        # To the day, so that a run that is resumed makes the same file as one that was never stopped.
        self.written_at = int(time.time()) // _DAY * _DAY
        self.passages = [_written_parts(passage) for passage in passages if passage.text]
        self.scenes = {passage.scene.id: passage.scene for passage in self.passages}
        self.offered = {o.choice.id: p.scene.id for p in self.passages for o in p.options}
        written = {trait for passage in self.passages for trait in passage.written}
        self.traits = sorted(written | {trait for split in self._splits() for trait in (*split.traits, *split.minor)})

    def _splits(self) -> list[Split]:
        options = [option for passage in self.passages for option in passage.options]
        shares = [*(p.share for p in self.passages), *(o.gate for o in options)]
        shares += [reaction.share for option in options for reaction in option.reactions]
        return [share.split for share in shares if share]

    def world(self) -> Json:
        premise, rows = self.premise, Counter[int]()
        encounters = []
        for index, passage in enumerate(self.passages):
            encounters.append(self._encounter(index, passage, rows[passage.scene.level]))
            rows[passage.scene.level] += 1
        address = digest(self.config.seed, premise.title, [passage.text for passage in self.passages], length=32)
        return {
            "sweepweave_version": "0.1.9",
            "IFID": str(uuid.UUID(address, version=4)).upper(),
            "storyworld_title": premise.title,
            "storyworld_author": "Branchwork",
            "about_text": scripts.text(premise.situation),
            "meta_description": premise.situation,
            "language": self.voice.language,
            "css_theme": "lilac",
            "debug_mode": False,
            "display_mode": 1,
            "creation_time": self.written_at,
            "modified_time": self.written_at,
            "characters": [self._character(index, character) for index, character in enumerate(premise.cast)],
            "authored_properties": self._properties(),
            "spools": self._spools(),
            "encounters": encounters,
        }

    def _stamps(self, index: int) -> Json:
        return {"creation_index": index, "creation_time": self.written_at, "modified_time": self.written_at}

    def _declared(self) -> list[tuple[str, int]]:
        """Every axis, and the opinions and beliefs on it that the world uses."""
        used = {(trait.axis, len(trait.about)) for trait in self.traits}
        axes = self.config.properties
        return [(axis, depth) for axis in axes for depth in range(3) if not depth or (axis, depth) in used]

    def _character(self, index: int, character: Character) -> Json:
        def keyring(owner: int, depth: int) -> Any:
            others = (other for other in range(len(self.premise.cast)) if other != owner)
            return {_character_id(other): keyring(other, depth - 1) for other in others} if depth else 0

        values = {_PREFIXES[depth] + axis: keyring(index, depth) for axis, depth in self._declared()}
        identity = {"id": _character_id(index), "name": character.name, "pronoun": character.pronoun}
        return {**identity, "bnumber_properties": values, **self._stamps(index)}

    def _properties(self) -> list[Json]:
        return [
            {
                "id": _PREFIXES[depth] + axis,
                "property_name": _PREFIXES[depth] + axis,
                "property_type": "bounded number",
                "depth": depth,
                "default_value": 0,
                "attribution_target": "all cast members",
                "affected_characters": [],
                **self._stamps(index),
            }
            for index, (axis, depth) in enumerate(self._declared())
        ]

    def _spools(self) -> list[Json]:
        acts: defaultdict[int, list[str]] = defaultdict(list)
        for scene in self.scenes.values():
            acts[scene.act].append(scene.id)
        return [
            {
                "id": _spool_id(act),
                "spool_name": self.voice.frame.act.format(act + 1),
                "starts_active": act == 0,
                "encounters": members,
                **self._stamps(act),
            }
            for act, members in acts.items()
        ]

    def _encounter(self, index: int, passage: Passage, row: int) -> Json:
        scene, hero = passage.scene, self.premise.cast[PLAYER]
        paragraphs = [
            *([self.voice.introduction(hero.name, hero.role)] if scene.kind == "opening" else []),
            passage.text,
            *([self.voice.frame.the_end] if scene.kind == "ending" else []),
        ]
        return {
            "id": scene.id,
            "title": passage.title,
            "text_script": scripts.text("\n\n".join(paragraphs)),
            "acceptability_script": scene.kind == "opening" or self._acceptability(scene),
            "desirability_script": scripts.number(0.99) if scene.needs else _desirability(passage.share),
            "earliest_turn": 0,
            "latest_turn": 1000,
            "connected_spools": [_spool_id(scene.act)],
            "options": [self._option(scene, option) for option in passage.options],
            "graph_position_x": 320 * scene.level,
            "graph_position_y": 180 * row,
            **self._stamps(index),
        }

    def _acceptability(self, scene: Scene) -> Script:
        """After an option that leaves it to the spools, unless another of its pool has been shown."""
        ways = [
            (source, choice)
            for source, choice in ways_into(scene, self.scenes.values())
            if choice.id in self.offered and not self._is_link(source, choice.leads_to)
        ]
        if not ways:
            return False
        events = []
        for source, count in Counter(source for source, _ in ways).items():
            options = [None] if count == len(source.choices) else [c.id for s, c in ways if s is source]
            events += [scripts.happened(source.id, option) for option in options]
        conditions = [scripts.any_of(events)]
        if scene.needs:
            known = scene.needs in self.offered
            conditions.append(known and scripts.happened(self.offered[scene.needs], scene.needs))
        elif scene.choices:
            rivals = [other for other in ways[0][1].leads_to if other != scene.id and other in self.scenes]
            conditions += [scripts.operator("Not", scripts.happened(other)) for other in rivals]
        return scripts.all_of(conditions)

    def _is_link(self, source: Scene, pool: Sequence[str]) -> bool:
        """Within an act a reaction names its one successor. Otherwise the spools find it."""
        return len(pool) == 1 and pool[0] in self.scenes and self.scenes[pool[0]].act == source.act

    def _option(self, scene: Scene, option: Option) -> Json:
        gate, hidden = _gate(option.gate), option.choice.lock == "hidden"
        return {
            "id": option.choice.id,
            "text_script": scripts.text(option.text),
            "visibility_script": gate if hidden else True,
            "performability_script": True if hidden else gate,
            "reactions": [self._reaction(scene, option, reaction) for reaction in option.reactions],
        }

    def _reaction(self, scene: Scene, option: Option, reaction: Reaction) -> Json:
        pool = option.choice.leads_to
        secrets = [other for other in self.scenes.values() if other.needs and other.parent is scene]
        acts = {other.act for other in [*(self.scenes[name] for name in pool if name in self.scenes), *secrets]}
        switches = [scripts.switch(_spool_id(act), True) for act in sorted(acts - {scene.act})]
        if acts and scene.act not in acts:
            switches.append(scripts.switch(_spool_id(scene.act), False))
        return {
            "id": reaction.id,
            "text_script": scripts.text(reaction.text),
            "desirability_script": _desirability(reaction.share),
            "consequence_id": pool[0] if self._is_link(scene, pool) else "wild",
            "after_effects": [*map(_effect, reaction.changes), *switches],
        }


def _spool_id(act: int) -> str:
    return f"act_{act + 1}"


def _character_id(index: int) -> str:
    return f"char_{index}" if index else "player"


def _value(trait: Trait) -> Script:
    keyring = _PREFIXES[len(trait.about)] + trait.axis, *map(_character_id, trait.about)
    return scripts.value_of(_character_id(trait.character), *keyring)


def _standing(split: Split) -> Script:
    minor = [scripts.mean(*map(_value, split.minor))] if split.minor else []
    return scripts.mean(*map(_value, split.traits), *minor)


def _gate(share: Share | None) -> Script:
    if share is None:
        return True
    threshold = scripts.number(share.split.cuts[0])
    return scripts.operator(
        "Arithmetic Comparator", _standing(share.split), threshold, subtype=("LT", "GT")[share.part]
    )


def _desirability(share: Share | None) -> Script:
    """How far the standing lies inside this part, so that of a split's parts just one is positive."""
    if share is None or not share.split.cuts:
        return scripts.number(0)
    standing, cuts, part = _standing(share.split), share.split.cuts, share.part
    above = [scripts.mean(standing, scripts.number(-cut)) for cut in cuts[:part][-1:]]
    below = [scripts.mean(scripts.negated(standing), scripts.number(cut)) for cut in cuts[part:][:1]]
    return scripts.operator("Minimum of", *above, *below) if above and below else [*above, *below][0]


def _effect(change: Leaning) -> Json:
    current = _value(change.trait)
    if change.trait.about:
        moved = scripts.operator("Blend", current, scripts.number(change.sign * POLE), scripts.number(2 * PULL - 1))
    else:
        moved = scripts.operator("Nudge", current, scripts.number(change.sign * NUDGE))
    return scripts.assign(current, moved)
