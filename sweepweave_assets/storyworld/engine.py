"""What the SweepWeave 0.1.9 loader accepts."""

from typing import Any, Literal, NamedTuple, TypeGuard

Type = Literal["number", "boolean", "text"]

VERSION = "0.1.9"
VERSIONS = tuple(f"0.1.{minor}" for minor in range(3, 10))
# The editor still opens these. Their layout is today's, or one that `older` converts.
OLD_VERSIONS = (*(f"0.0.{n}" for n in (*range(7, 16), *range(21, 30), *range(34, 39))), "0.1.0", "0.1.1", "0.1.2")
RESERVED_IDS = ("wild", "end")

_NUMBER, _TEXT, _LIST = (int, float), (str,), (list,)
_ANY = (int, float, str, list, dict, bool, type(None))
_STAMPS: dict[str, tuple[type, ...]] = {"creation_index": _NUMBER, "creation_time": _NUMBER, "modified_time": _NUMBER}

# The keys that each kind of object needs, with their JSON types.
KEYS: dict[str, dict[str, tuple[type, ...]]] = {
    "world": {"characters": _LIST, "authored_properties": _LIST, "spools": _LIST, "encounters": _LIST},
    "character": {"id": _TEXT, "name": _TEXT, "pronoun": _TEXT, "bnumber_properties": (dict,), **_STAMPS},
    "property": {
        "id": _TEXT,
        "property_name": _TEXT,
        "property_type": _TEXT,
        "depth": _NUMBER,
        "default_value": _NUMBER,
        "attribution_target": _TEXT,
        "affected_characters": _LIST,
        **_STAMPS,
    },
    "spool": {"id": _TEXT, "spool_name": _TEXT, "encounters": _LIST, "starts_active": (bool,), **_STAMPS},
    "encounter": {
        "id": _TEXT,
        "title": _TEXT,
        "text_script": _ANY,
        "acceptability_script": _ANY,
        "desirability_script": _ANY,
        "earliest_turn": _NUMBER,
        "latest_turn": _NUMBER,
        "options": _LIST,
        "connected_spools": _LIST,
        "graph_position_x": _NUMBER,
        "graph_position_y": _NUMBER,
        **_STAMPS,
    },
    "option": {
        "id": _TEXT,
        "text_script": _ANY,
        "visibility_script": _ANY,
        "performability_script": _ANY,
        "reactions": _LIST,
    },
    "reaction": {"id": _TEXT, "text_script": _ANY, "desirability_script": _ANY, "consequence_id": (str, type(None))},
    "effect": {"effect_type": _TEXT, "Set": _ANY, "to": _ANY},
}
# These are silently discarded when they lack a key. For the others, loading fails.
DISCARDED = ("character", "property", "spool", "option", "effect")


class Signature(NamedTuple):
    """An operator's result type, the type of its operands, and how many it takes."""

    result: Type
    operand: Type
    fewest: int
    most: float = float("inf")


# The operators on which the editor's player and the browser's agree.
PORTABLE = {
    "Nudge": Signature("number", "number", 2, 2),
    "Blend": Signature("number", "number", 3, 3),
    "Arithmetic Mean": Signature("number", "number", 2),
    "Maximum of": Signature("number", "number", 2),
    "Minimum of": Signature("number", "number", 2),
    "Absolute Value": Signature("number", "number", 1, 1),
    "Arithmetic Negation": Signature("number", "number", 1, 1),
    "Arithmetic Comparator": Signature("boolean", "number", 2, 2),
    "Boolean Comparator": Signature("boolean", "boolean", 2),
    "Not": Signature("boolean", "boolean", 1, 1),
}


def is_number(value: Any) -> TypeGuard[float]:
    """Return whether a JSON value is a number small enough to do arithmetic on."""
    return type(value) in _NUMBER and -1e15 < value < 1e15


def declares(declaration: dict[str, Any], character: str) -> bool:
    """Return whether a property's declaration gives that property to this character."""
    target = declaration["attribution_target"]
    return target == "all cast members" or (
        target == "some cast members" and character in declaration["affected_characters"]
    )
