"""Converts a parsed world to the compact form that the page's player runs, which is the same for every dialect."""

from typing import Any

from sweepweave_assets.storyworld.facts import facts_needed, facts_set, original_id
from sweepweave_assets.storyworld.model import (
    Constant,
    Effect,
    Encounter,
    Happened,
    Option,
    Reaction,
    Read,
    Script,
    SetValue,
    SpoolActive,
    World,
)
from sweepweave_assets.storyworld.wording import readable, slot_labels


def originals(world: World) -> list[int]:
    """Return, for each encounter, the index of the first clone of its scene. A player meets them all as one."""
    first: dict[str, int] = {}
    return [first.setdefault(original_id(encounter.id), encounter.index) for encounter in world.encounters]


def playable(world: World) -> dict[str, Any]:
    """Convert a world to the JSON that the page's JavaScript player runs."""
    changing = {effect.slot for effect in world.effects if isinstance(effect, SetValue)}
    rising, falling = slot_labels(world), slot_labels(world, falling=True)
    return {
        "start": world.start,
        "slots": [
            {"owner": owner, "label": label, "opposite": opposite, "start": slot.start, "changes": index in changing}
            for index, (slot, (owner, label), (_, opposite)) in enumerate(
                zip(world.slots, rising, falling, strict=True)
            )
        ],
        "facts": list(world.facts.items()),
        "originals": originals(world),
        "spools": [{"active": spool.starts_active, "members": spool.members} for spool in world.spools],
        "encounters": [_encounter(world, encounter) for encounter in world.encounters],
    }


def _passage(world: World, part: Encounter | Option | Reaction) -> dict[str, Any]:
    """Return a passage's ID and text for the page, with the facts that it needs and the passage that it clones."""
    shown: dict[str, Any] = {"id": part.id, "text": readable(part.text)}
    if needs := facts_needed(world, part):
        shown["needs"] = list(needs.items())
    if (original := original_id(part.id)) != part.id:
        shown["original"] = original
    return shown


def _encounter(world: World, encounter: Encounter) -> dict[str, Any]:
    """Convert an encounter and its options for the page's player."""
    return _passage(world, encounter) | {
        "title": encounter.title or encounter.id,
        "acceptable": _script(encounter.acceptability),
        "desire": _script(encounter.desirability),
        "options": [_option(world, option) for option in encounter.options],
    }


def _option(world: World, option: Option) -> dict[str, Any]:
    """Convert an option and its reactions for the page's player."""
    return _passage(world, option) | {
        "index": option.index,
        "visible": _script(option.visibility),
        "performable": _script(option.performability),
        "reactions": [_reaction(world, reaction) for reaction in option.reactions],
    }


def _reaction(world: World, reaction: Reaction) -> dict[str, Any]:
    """Convert a reaction and its effects for the page's player."""
    return _passage(world, reaction) | {
        "index": reaction.index,
        "sets": facts_set(world, reaction),
        "desire": _script(reaction.desirability),
        "effects": [_effect(effect) for effect in reaction.effects],
        "next": reaction.consequence,
    }


def _effect(effect: Effect) -> list[Any]:
    """Convert an effect for the page's player, as the part of the state, the index in it and the new value."""
    if isinstance(effect, SetValue):
        return ["values", effect.slot, _script(effect.to)]
    return ["active", effect.spool, _script(effect.to)]


def _script(script: Script) -> Any:
    """Convert a script for the page's player, as a constant or as a list of an operator and its arguments."""
    match script:
        case Constant(value):
            return value
        case Read(slot, coefficient):
            return ["read", slot, coefficient]
        case SpoolActive(spool):
            return ["active", spool]
        case Happened(encounter, option, reaction):
            return ["happened", encounter, option, reaction]
    return [script.operator, *map(_script, script.operands)]
