"""Finds one world's transitions. What an effect does depends on the state that it meets, so the world is rehearsed."""

import math
from collections.abc import Collection

import polars as pl

from branchwork_resources.digest import derive_seed
from branchwork_resources.storage.tables import Row
from sweepweave_assets.search.transitions.table import OPERATOR, TRANSITIONS
from sweepweave_assets.storyworld import Reaction, Rehearsal, World, rehearse
from sweepweave_assets.storyworld.facts import facts_needed
from sweepweave_assets.storyworld.model import Effect, Encounter, Operation, Option, SetSpool
from sweepweave_assets.storyworld.tally import EffectTally

VERSION = "2"
"""Raise this when a change, here or in rehearsal, alters the rows of a world. Stored rows are then made again."""
PLAYTHROUGHS = 2048
_NAMED_OPERATORS = {"nudge": "Nudge", "blend": "Blend"}
_TYPES = {**TRANSITIONS.columns, **OPERATOR.to_schema()}
_OF_A_REACTION = (
    *("world_id", "title", "from_encounter", "encounter_title", "via_option", "option_text", "via_reaction"),
    *("reaction_text", "conditions", "to_encounter", "chosen_by", "successors"),
)
_OF_AN_EFFECT = (
    *("transition_id", "kind", "type", "character", "property", "about", "character_name", "axis_reversed"),
    *("state_before", "state_after", "delta", "reach_count", "reach_rate"),
)


def transitions_of(world_id: str, world: World, reversed_axes: Collection[str] = ()) -> pl.DataFrame:
    """Rehearse a world, and return a row for each of its effects with the mean change that it made.

    `reversed_axes` are those on which the file counts up towards the first word. Their numbers are negated, as are
    those of their perceptions, so that every row counts up towards the second.
    """
    played = rehearse(world, PLAYTHROUGHS, derive_seed(world_id))
    names = {character.id: character.name for character in world.characters}
    properties = {declared.id: declared.name or declared.id for declared in world.properties}
    facts, turned = world.facts, {prefix + axis for axis in reversed_axes for prefix in ("", "p")}
    places: list[tuple[object, ...]] = []
    effects: list[tuple[object, ...]] = []
    place_of_effect = []
    for encounter in world.encounters:
        for option in encounter.options:
            for reaction in option.reactions:
                for effect in reaction.effects:
                    kind, operator, character, name, about = _target(world, effect, properties, facts)
                    tally, is_reversed = played.effects[effect.index], kind == "trait" and name in turned
                    target = kind, operator, character, name, about, names.get(character or ""), is_reversed
                    reach = tally.ran, tally.ran / played.runs
                    effects.append((f"{world_id}-{effect.index}", *target, *_means(tally, is_reversed), *reach))
                    place_of_effect.append(len(places))
                conditions = _conditions(world, encounter, option, reaction) if facts else []
                place = world_id, world.title, encounter.id, encounter.title, option.id, option.text, reaction.id
                places.append((*place, reaction.text, conditions, *_destination(world, reaction, played)))
    rows = _frame(places, _OF_A_REACTION)[pl.Series(place_of_effect, dtype=pl.UInt32)]
    parts = list(OPERATOR.to_schema())
    return rows.hstack(_frame(effects, _OF_AN_EFFECT)).with_columns(operator=pl.struct(parts)).drop(parts)


def _frame(rows: list[tuple[object, ...]], columns: tuple[str, ...]) -> pl.DataFrame:
    """Build a data frame from tuples, with the types that these columns have in the table."""
    return pl.DataFrame(rows, {name: _TYPES[name] for name in columns}, orient="row")


def _conditions(world: World, *parts: Encounter | Option | Reaction) -> list[str]:
    """Say which facts decide whether the player meets a reaction, as in `if You hid the bottle`."""
    needed = {name: value for part in parts for name, value in facts_needed(world, part).items()}
    return [f"{'if' if value else 'unless'} {name}" for name, value in needed.items()]


def _destination(world: World, reaction: Reaction, played: Rehearsal) -> tuple[str | None, str, list[Row]]:
    """Return the commonest next encounter, what chooses it, and every next encounter with its count."""

    def named(index: int | None) -> str | None:
        """Return the ID of the encounter at this index, or None for the end of the story."""
        return None if index is None else world.encounters[index].id

    steps = played.successors[reaction.index].most_common()
    return (
        named(steps[0][0] if steps else reaction.consequence),
        "spools" if reaction.consequence is None else "link",
        [{"encounter": named(index), "count": count} for index, count in steps],
    )


def _target(
    world: World, effect: Effect, properties: dict[str, str], facts: Collection[int]
) -> tuple[str, str, str | None, str, list[str]]:
    """Return the kind of thing that an effect changes, its operator, its character, its name, and whom it is about."""
    if isinstance(effect, SetSpool):
        return "spool", "Spool", None, world.spools[effect.spool].id, []
    slot = world.slots[effect.slot]
    operator = _NAMED_OPERATORS.get(effect.to.operator, "Set") if isinstance(effect.to, Operation) else "Set"
    kind = "fact" if effect.slot in facts else "trait"
    return kind, operator, slot.character, properties.get(slot.property, slot.property), list(slot.about)


def _means(tally: EffectTally, negated: bool) -> tuple[float | None, ...]:
    """Return an effect's mean state before, state after and change, or None for each if it never ran."""
    if not tally.ran or not math.isfinite(tally.after - tally.before):
        return None, None, None
    means = (round(mean, 12) for mean in (tally.before, tally.after, tally.after - tally.before))
    return tuple(0.0 - mean if negated else mean for mean in means)
