"""A small sound world, and the means to spoil it."""

import json
from pathlib import Path

FERRY = Path(__file__).parent / "fixtures" / "worlds" / "ferry.json"


def ferry():
    return json.loads(FERRY.read_text(encoding="utf-8"))


def parts(world, kind):
    """Every scene, option or reaction, by ID."""
    found = world["encounters"]
    if kind != "scene":
        found = [option for scene in found for option in scene["options"]]
    if kind == "reaction":
        found = [reaction for option in found for reaction in option["reactions"]]
    return {part["id"]: part for part in found}


def rewritten(change, kinds=("scene", "option", "reaction"), only=None):
    """The ferry as JSON, with `change` applied to its texts."""
    world = ferry()
    for kind in kinds:
        for name, part in parts(world, kind).items():
            if only in (None, name):
                part["text_script"]["value"] = change(part["text_script"]["value"])
    return json.dumps(world)


def constant(value):
    return {"script_element_type": "Pointer", "pointer_type": "Bounded Number Constant", "value": value}


def value(character, name):
    pointer = {"pointer_type": "Bounded Number Pointer", "character": character, "keyring": [name], "coefficient": 1}
    return {"script_element_type": "Pointer", **pointer}


def operator(name, *operands, subtype=None):
    script = {"script_element_type": "Operator", "operator_type": name, "operands": list(operands)}
    return script | ({"operator_subtype": subtype} if subtype else {})


def compare(character, name, subtype, bound):
    return operator("Arithmetic Comparator", value(character, name), constant(bound), subtype=subtype)


def nudge(character, name, amount):
    target = value(character, name)
    return {"effect_type": "Bounded Number Effect", "Set": target, "to": operator("Nudge", target, constant(amount))}


def copy_of(world, scene, name):
    """A copy of a scene with IDs of its own, which no spool holds and no reaction leads to."""
    copy = json.loads(json.dumps(parts(world, "scene")[scene]).replace(f'"id": "{scene}', f'"id": "{name}'))
    return copy | {"connected_spools": []}
