"""Builds SweepWeave scripts, using only the elements on which the editor and the browser player agree."""

from typing import Any

from sweepweave_assets.storyworld.texts import operator, pointer

Script = dict[str, Any] | bool


def number(value: float) -> Script:
    """Return the script for a constant number."""
    return pointer("Bounded Number Constant", value=round(value, 6))


def value_of(character: str, *keyring: str) -> Script:
    """Return a script that reads a character's property. `keyring` is its ID, followed by whom it is about."""
    return pointer("Bounded Number Pointer", character=character, keyring=list(keyring), coefficient=1)


def happened(encounter: str, option: str | None = None, reaction: str | None = None) -> Script:
    """Return a script that is true once the player has been through this encounter, option and reaction."""
    return pointer("Event Pointer", encounter=encounter, option=option, reaction=reaction)


def any_of(conditions: list[Script]) -> Script:
    if len(conditions) < 2:
        return conditions[0] if conditions else False
    return operator("Boolean Comparator", *conditions, subtype="Or")


def all_of(conditions: list[Script]) -> Script:
    if len(conditions) < 2:
        return conditions[0] if conditions else True
    return operator("Boolean Comparator", *conditions, subtype="And")


def compare(value: Script, cut: float, *, above: bool) -> Script:
    """Return the script that tests whether a value is above `cut`, or else whether it is below."""
    return operator("Arithmetic Comparator", value, number(cut), subtype="GT" if above else "LT")


def mean(*operands: Script) -> Script:
    return operands[0] if len(operands) == 1 else operator("Arithmetic Mean", *operands)


def negated(value: Script) -> Script:
    return operator("Arithmetic Negation", value)


def assign(target: Script, value: Script) -> dict[str, Any]:
    """Return the effect that sets a property to a script's value."""
    return {"effect_type": "Bounded Number Effect", "Set": target, "to": value}


def switch(spool: str, active: bool) -> dict[str, Any]:
    """Return the effect that turns a spool on or off."""
    return {"effect_type": "Spool Effect", "Set": spool, "to": active}
