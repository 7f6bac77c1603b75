"""The names that files give to operators, real and invented."""

import re
from functools import lru_cache
from typing import Any

_SPELLINGS = {
    "nudge": "Nudge",
    "blend": "Blend",
    "mean": "Arithmetic Mean, Average, Mean",
    "max": "Maximum of, Maximum, Max",
    "min": "Minimum of, Minimum, Min",
    "abs": "Absolute Value, Abs",
    "negate": "Arithmetic Negation, Negation, Negate",
    "gt": "GT, Greater Than",
    "gte": "GTE, Greater Than or Equal To, Greater Than or Equal",
    "lt": "LT, Less Than",
    "lte": "LTE, Less Than or Equal To, Less Than or Equal",
    "equals": "Equals, Equal To, Equal, EQ",
    "differs": "Not Equal To, Not Equals, Not Equal, NEQ",
    "and": "And, Logical And",
    "or": "Or, Logical Or",
    "not": "Not, Logical Not",
    "if": "If Then, If Then Else",
    "add": "Addition, Add, Sum",
    "bounded sum": "Bounded Sum",
    "subtract": "Subtraction, Subtract",
    "multiply": "Multiplication, Multiply, Product",
    "clamp": "Clamp",
    "distance": "Absolute Difference",
    "desideratum": "Desideratum",
    "proximity": "Proximity, Proximity To",
    "concatenate": "Concatenate",
    "comparator": "Arithmetic Comparator, Boolean Comparator, Comparator",
}
_SIGNS = {">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "==": "equals", "=": "equals", "!=": "differs"}


def _letters(name: str) -> str:
    """Return a name in lower case, without spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]", "", name).lower()


_MEANINGS = _SIGNS | {_letters(name): key for key, names in _SPELLINGS.items() for name in names.split(", ")}


@lru_cache(maxsize=256)
def _look_up(name: str) -> str | None:
    """Return the operator that a name in a file stands for, or None if it is unknown."""
    return _MEANINGS.get(_letters(name))


def meaning(name: Any) -> str | None:
    """Return our name for an operator or comparator as a file spells it, or None if it is unknown."""
    return _look_up(name) if isinstance(name, str) else None


def operator_of(node: dict[str, Any]) -> str | None:
    """Return our name for the operator of a script's element. For a comparator, its subtype decides."""
    found = meaning(node.get("operator_type"))
    return meaning(node.get("operator_subtype")) if found == "comparator" else found
