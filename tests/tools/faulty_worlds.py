"""One small file for each kind of fault found in real storyworlds."""

from copy import deepcopy

from tests.tools.world_builder import (
    assign,
    compare,
    encounter,
    event,
    one_step,
    operator,
    option,
    pointer,
    reaction,
    read,
    switch,
    template,
    text,
    versionless,
    world,
)

GONE = object()
DOCK = ("encounters", 0)
PAY = (*DOCK, "options", 0)
NOD = (*PAY, "reactions", 0)


def edited(document, path, value):
    document = holder = deepcopy(document)
    for key in path[:-1]:
        holder = holder[key]
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return document


def spoilt(path, value=GONE):
    return edited(one_step(assign(operator("Nudge", read(), 0.2))), path, value)


def gated(gate):
    return one_step(gate=gate)


_POSITIVE = compare("GT", read(), 0)

# By name: the file, the kind of problem that it has, and one place that must be named.
FAULTS = {
    "no version": (versionless(one_step()), "no_version", None),
    "unknown version": (spoilt(("sweepweave_version",), "1.0"), "version", None),
    "no spools": (spoilt(("spools",)), "load_error", None),
    "no graph position": (spoilt((*DOCK, "graph_position_x")), "load_error", "encounter dock"),
    "no starts_active": (spoilt(("spools", 0, "starts_active")), "load_error", "spool main"),
    "unstamped character": (spoilt(("characters", 0, "creation_index")), "discarded", "character ada"),
    "lost character's effect": (spoilt(("characters", 0, "pronoun")), "effect_target", "reaction nod (effect 1)"),
    "no visibility": (spoilt((*PAY, "visibility_script")), "discarded", "option pay"),
    "title of the wrong type": (spoilt((*DOCK, "title"), 7), "malformed", "encounter dock"),
    "named display mode": (spoilt(("display_mode",), "default"), "display_mode", None),
    "reserved ID": (world(encounter("dock", option("go", to="end")), encounter("end")), "reserved_id", "encounter end"),
    "repeated ID": (world(encounter("a", option("go")), encounter("b", option("go"))), "duplicate_id", "option go"),
    "no reactions": (spoilt((*PAY, "reactions"), []), "no_reactions", "option pay"),
    "template effects": (template(10, 25), "effect_type", "reaction give_r (effect 2)"),
    "template operators": (template(10), "element_type", "option whisper (visibility_script)"),
    "bare text": (spoilt((*DOCK, "text_script"), "A dock."), "bare_value", "encounter dock (text_script)"),
    "Boolean Constant": (
        gated(pointer("Boolean Constant", value=True)),
        "pointer_type",
        "option pay (visibility_script)",
    ),
    "And": (gated(operator("And", _POSITIVE, True)), "operator_type", "option pay (visibility_script)"),
    "Xor": (gated(operator("Boolean Comparator", True, False, operator_subtype="Xor")), "connective", None),
    "long comparator": (gated(compare("Less Than or Equal To", read(), 0.5)), "comparator", None),
    "Addition": (one_step(assign(operator("Addition", read(), 0.1))), "operator_type", "reaction nod (effect 1, to)"),
    "constant with no value": (
        one_step(assign(pointer("Bounded Number Constant", coefficient=0.1))),
        "incomplete",
        None,
    ),
    "large constant": (one_step(assign(1)), "clamped", "reaction nod (effect 1, to)"),
    "short Nudge": (one_step(assign(operator("Nudge", read()))), "operand_count", None),
    "truth as a number": (one_step(assign(operator("Nudge", read(), _POSITIVE))), "wrong_type", None),
    "number as a gate": (gated(0.99), "number_as_gate", "option pay (visibility_script)"),
    "unknown character": (one_step(assign(read(owner="cy"))), "unknown_target", None),
    "unknown event": (gated(operator("Not", event("nowhere"))), "unknown_target", None),
    "unknown spool": (one_step(switch("nowhere", True)), "effect_target", None),
    "undeclared property": (one_step(assign(read("z"))), "undeclared", "reaction nod (effect 1, to, ada.z)"),
    "short keyring": (one_step(assign(read("px"))), "short_keyring", None),
    "long keyring": (one_step(assign(read("y", "bo"))), "long_keyring", None),
    "missing perception": (spoilt((*NOD, "after_effects", 0, "Set"), read("px", "ada")), "missing_value", None),
    "coefficient in Set": (one_step(assign(0.5, read(times=0.5))), "set_coefficient", None),
    "If Then": (one_step(assign(operator("If Then", _POSITIVE, 0.1, 0.2))), "no_value", None),
    "Desideratum": (one_step(assign(operator("Desideratum", read(), 0.1))), "no_value", None),
    "EQUALS": (gated(compare("EQUALS", read(), 0.5)), "no_value", None),
    "Equals": (gated(operator("Equals", read(), 0.5)), "equals", None),
    "negated spool": (gated(pointer("Spool Status Pointer", spool="later", negated=True)), "negated_spool", None),
    "Concatenate": (
        spoilt((*DOCK, "text_script"), operator("Concatenate", text("A "), text("dock."))),
        "concatenate",
        None,
    ),
    "no desirability": (
        edited(world(encounter("a", option("go", reaction("r")))), (*NOD, "desirability_script"), GONE),
        "load_error",
        "reaction r",
    ),
}
