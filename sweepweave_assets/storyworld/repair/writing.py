"""Writes scripts into a file, disturbing as little of it as possible."""

from collections.abc import Iterator, Sequence
from typing import Any

from sweepweave_assets.storyworld.model import Constant, Document, Happened, Read, Script, Slot, SpoolActive
from sweepweave_assets.storyworld.texts import operator, pointer

_OPERATORS = {
    "nudge": "Nudge",
    "blend": "Blend",
    "mean": "Arithmetic Mean",
    "max": "Maximum of",
    "min": "Minimum of",
    "abs": "Absolute Value",
    "negate": "Arithmetic Negation",
    "not": "Not",
}
_KNOWN_KEYS = frozenset(
    {"script_element_type", "pointer_type", "operator_type", "operator_subtype", "operands", "value", "negated"}
    | {"character", "keyring", "coefficient", "encounter", "option", "reaction", "spool"}
)


class ScriptWriter:
    """Turns a script that the engine can hold into JSON, with the IDs that `layout` gives things."""

    def __init__(self, layout: Document, slots: Sequence[Slot]) -> None:
        self.layout, self.slots = layout, slots
        self.options = [option for encounter in layout["encounters"] for option in encounter["options"]]
        self.reactions = [reaction for option in self.options for reaction in option["reactions"]]
        self.slots_read: set[int] = set()

    def node(self, script: Script) -> Any:
        """Return a script as the JSON that the engine reads."""
        match script:
            case Constant(value):
                return value if isinstance(value, bool) else pointer("Bounded Number Constant", value=value)
            case Read(index, coefficient):
                self.slots_read.add(index)
                owner, keyring = self.slots[index].character, [self.slots[index].property, *self.slots[index].about]
                return pointer("Bounded Number Pointer", character=owner, keyring=keyring, coefficient=coefficient)
            case SpoolActive(spool):
                return pointer("Spool Status Pointer", spool=self.layout["spools"][spool]["id"], negated=False)
            case Happened(encounter, option, reaction):
                return pointer(
                    "Event Pointer",
                    encounter=self.layout["encounters"][encounter]["id"],
                    option=None if option is None else self.options[option]["id"],
                    reaction=None if reaction is None else self.reactions[reaction]["id"],
                )
        name, operands = script.operator, map(self.node, script.operands)
        if name in _OPERATORS:
            return operator(_OPERATORS[name], *operands)
        if name in ("and", "or"):
            return operator("Boolean Comparator", *operands, subtype=name.title())
        return operator("Arithmetic Comparator", *operands, subtype=name.upper())


def _says(old: Any, new: Any) -> bool:
    """Return whether the JSON `old` already has everything that is in `new`. It may have more keys."""
    if isinstance(new, dict):
        return isinstance(old, dict) and all(key in old and _says(old[key], value) for key, value in new.items())
    if isinstance(new, list):
        return isinstance(old, list) and len(old) == len(new) and all(map(_says, old, new))
    return old == new and isinstance(old, bool) == isinstance(new, bool)


def _unknown_keys(node: Any) -> Iterator[str]:
    """Yield the keys in a script's JSON that the engine does not know."""
    if isinstance(node, dict):
        yield from node.keys() - _KNOWN_KEYS
        if isinstance(node.get("operands"), list):
            for operand in node["operands"]:
                yield from _unknown_keys(operand)


def keep_original(holder: Document, key: str) -> None:
    """Copy a value that cannot be carried over to `original_KEY`, which the engine ignores."""
    holder.setdefault(f"original_{key}", holder[key])


def replace(holder: Document, key: str, new: Any, *, lossy: bool = False) -> None:
    """Put a new script under a key of a JSON object, unless the old one says the same. Its unknown keys are kept."""
    old = holder.get(key)
    if _says(old, new) and not lossy:
        return
    carried = {}
    if isinstance(old, dict) and isinstance(new, dict):
        carried = {name: value for name, value in old.items() if name not in _KNOWN_KEYS}
        new = new | carried
    if key in holder and (lossy or len(list(_unknown_keys(old))) > len(carried)):
        keep_original(holder, key)
    holder[key] = new
