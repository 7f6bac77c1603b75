"""A world in the compact form that the page's player runs. Dialects end at the reader, so the page knows none."""

from typing import Any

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


def playable(world: World) -> dict[str, Any]:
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
        "spools": [{"active": spool.starts_active, "members": spool.members} for spool in world.spools],
        "encounters": [_encounter(encounter) for encounter in world.encounters],
    }


def _encounter(encounter: Encounter) -> dict[str, Any]:
    return {
        "id": encounter.id,
        "title": encounter.title or encounter.id,
        "text": readable(encounter.text),
        "acceptable": _script(encounter.acceptability),
        "desire": _script(encounter.desirability),
        "options": [_option(option) for option in encounter.options],
    }


def _option(option: Option) -> dict[str, Any]:
    return {
        "id": option.id,
        "index": option.index,
        "text": readable(option.text),
        "visible": _script(option.visibility),
        "performable": _script(option.performability),
        "reactions": [_reaction(reaction) for reaction in option.reactions],
    }


def _reaction(reaction: Reaction) -> dict[str, Any]:
    return {
        "id": reaction.id,
        "index": reaction.index,
        "text": readable(reaction.text),
        "desire": _script(reaction.desirability),
        "effects": [_effect(effect) for effect in reaction.effects],
        "next": reaction.consequence,
    }


def _effect(effect: Effect) -> list[Any]:
    """The part of the state that is set, the place in it, and the script."""
    if isinstance(effect, SetValue):
        return ["values", effect.slot, _script(effect.to)]
    return ["active", effect.spool, _script(effect.to)]


def _script(script: Script) -> Any:
    """A constant is itself. Anything else is a list of its name and its arguments."""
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
