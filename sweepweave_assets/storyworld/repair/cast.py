"""Declares every character and property that a world uses, and writes every starting value."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sweepweave_assets.storyworld.engine import declares
from sweepweave_assets.storyworld.layout import complete_character, complete_property, stamp
from sweepweave_assets.storyworld.model import Document, Property, Slot, World
from sweepweave_assets.storyworld.repair.writing import keep_original
from sweepweave_assets.storyworld.store import number


def _numeric(value: Any) -> bool:
    """Return whether a starting value, or every value nested in it, can be read as a number."""
    return all(map(_numeric, value.values())) if isinstance(value, dict) else number(value) is not None


def _write_values(character: Document, slots: list[Slot], depths: dict[str, int]) -> None:
    """Write a character's starting values from its slots, and set aside any that cannot be carried over."""
    written = character["bnumber_properties"]
    if not _numeric(written) or (not slots and any(written.values())):
        keep_original(character, "bnumber_properties")
    values: Document = {name: {} for name in written}
    for slot in slots:
        *keys, last = slot.property, *slot.about
        holder = values
        for key in keys:
            holder = holder.setdefault(key, {})
        holder[last] = slot.start
    character["bnumber_properties"] = {name: value for name, value in values.items() if value != {} or depths.get(name)}


def _attach(item: Document, owners: list[str], cast: int) -> None:
    """Change a property's declaration, if need be, so that it covers every character who has the property."""
    known = item["attribution_target"] in ("all cast members", "some cast members", "storyworld")
    item["affected_characters"] = [name for name in item["affected_characters"] if isinstance(name, str)]
    if known and all(declares(item, owner) for owner in owners):
        return
    item["affected_characters"] = list(dict.fromkeys(item["affected_characters"] + owners))
    item["attribution_target"] = "all cast members" if len(owners) == cast else "some cast members"


def write_cast(layout: Document, world: World, slots: Sequence[Slot], scale: float) -> None:
    """Declare in a file every character and property that its scripts use, and write their starting values.

    `slots` holds the world's own and any that the repair adds.
    """
    held: defaultdict[str, list[Slot]] = defaultdict(list)
    owners: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for slot in slots:
        held[slot.character].append(slot)
        owners[slot.property][slot.character] = None
    properties = {slot.property: Property(slot.property, slot.property, 0) for slot in slots}
    properties |= {item.id: item for item in world.properties}

    characters, declarations = layout["characters"], layout["authored_properties"]
    present = {character["id"] for character in characters}
    characters += [{"id": name} for name in held if name not in present]
    present = {item["id"] for item in declarations}
    declarations += [{"id": name, "attribution_target": ""} for name in properties if name not in present]

    depths = {name: item.depth for name, item in properties.items()}
    for index, character in enumerate(characters):
        complete_character(character)
        stamp("character", character, index, layout)
        _write_values(character, held[character["id"]], depths)
    for index, item in enumerate(declarations):
        complete_property(item)
        stamp("property", item, index, layout)
        _attach(item, list(owners[item["id"]]), len(characters))
        item["depth"] = depths.get(item["id"], 0)
        if abs(default := number(item["default_value"]) or 0) > 1 and scale != 1:
            item["default_value"] = default / scale
