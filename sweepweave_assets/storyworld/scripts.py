"""Reads scripts, as the browser player runs them or as their author meant them."""

from itertools import pairwise
from typing import Any, cast

from sweepweave_assets.storyworld.model import (
    BOUND,
    FALSE,
    FLOOR,
    ZERO,
    Constant,
    Document,
    Happened,
    Operation,
    Operator,
    Read,
    Script,
    SpoolActive,
)
from sweepweave_assets.storyworld.store import Store, number
from sweepweave_assets.storyworld.vocabulary import operator_of

COMPARISONS = ("gt", "gte", "lt", "lte")
_LOGICAL = frozenset((*COMPARISONS, "equals", "and", "or", "not"))
_EXACTLY = {"nudge": 2, "blend": 3, "abs": 1, "negate": 1, "distance": 2, "desideratum": 2, "proximity": 2}
_UNBOUNDED = frozenset(("add", "subtract", "multiply", "bounded sum", "clamp", "distance"))
_ONE = Constant(1.0)
# Whole points add up exactly and their hundredths do not, so a scaled threshold leans the way that its ties fall.
_LEAN = {"gt": 1e-6, "lte": 1e-6, "gte": -1e-6, "lt": -1e-6}


def op(operator: str, *operands: Script) -> Operation:
    """Build a script that applies an operator to these operands."""
    return Operation(cast(Operator, operator), operands)


def is_boolean(script: Script) -> bool:
    """Return whether a script's value is true or false, as opposed to a number."""
    if isinstance(script, Operation):
        return script.operator in _LOGICAL or (script.operator == "if" and is_boolean(script.operands[1]))
    return isinstance(script.value, bool) if isinstance(script, Constant) else not isinstance(script, Read)


def as_boolean(script: Script) -> Script:
    """Convert a script to a condition. A number is true unless it is 0."""
    if is_boolean(script):
        return script
    return Constant(script.value != 0) if isinstance(script, Constant) else op("gt", op("abs", script), ZERO)


def as_number(script: Script) -> Script:
    """Convert a script to a number. A condition becomes 1 or 0."""
    if not is_boolean(script):
        return script
    return Constant(float(script.value)) if isinstance(script, Constant) else op("if", script, _ONE, ZERO)


def _bounded(script: Script) -> Script:
    """Return a script that clamps this one's value to the engine's bounds."""
    if isinstance(script, Constant):
        return Constant(min(max(script.value, -BOUND), BOUND))
    return op("max", op("min", script, Constant(BOUND)), Constant(-BOUND))


def _does_sums(node: Any) -> bool:
    """Return whether a script's JSON uses invented arithmetic, whose values may pass the bounds."""
    if not isinstance(node, dict) or not isinstance(node.get("operands"), list):
        return False
    return operator_of(node) in _UNBOUNDED or any(map(_does_sums, node["operands"]))


class ScriptReader:
    """Converts scripts from a file's JSON to `Script` objects. One that has no value becomes None.

    `scale` is the number of points that stand for 1. `additive` reads Nudge as a sum within the bounds, and `nudges`
    says whether any script has had one.
    """

    def __init__(
        self, document: Document, store: Store, *, as_meant: bool, whole: bool, scale: float, additive: bool
    ) -> None:
        self.additive, self.nudges = additive, False
        self.store, self.as_meant, self.whole, self.scale = store, as_meant, whole, scale
        self.spools = {spool["id"]: index for index, spool in enumerate(document["spools"])}
        self.encounters = {encounter["id"]: index for index, encounter in enumerate(document["encounters"])}
        self.unreadable: list[Any] = []  # the scripts of which some part means nothing in any dialect
        self._clamping = self._complete = True
        self._events: dict[tuple[str, int, str], int] = {}
        options = [(at, option) for at, item in enumerate(document["encounters"]) for option in item["options"]]
        reactions = [(at, reaction) for at, option in options for reaction in option["reactions"]]
        for kind, items in (("option", options), ("reaction", reactions)):
            for index, (at, item) in enumerate(items):
                self._events[kind, at, item["id"]] = index

    def gate(self, node: Any) -> Script | None:
        """Read a script that is used as a condition."""
        script = self._root(node, clamping=self.whole or not _does_sums(node))
        return script and as_boolean(script)

    def value(self, node: Any) -> Script | None:
        """Read the script for the value that an effect assigns. A sum may pass the bounds, but its result may not."""
        sums = not self.whole and _does_sums(node)
        if (script := self._root(node, clamping=not sums)) is None:
            return None
        nudged = isinstance(script, Operation) and script.operator == "nudge"
        return _bounded(as_number(script)) if is_boolean(script) or (sums and not nudged) else script

    def desirability(self, node: Any) -> Script | None:
        """Read a desirability script. In an invented dialect it is not clamped, which would lose its order."""
        script = self._root(node, clamping=self.whole)
        if isinstance(script, Constant) and script.value <= FLOOR:
            return Constant(-BOUND)
        return script and as_number(script)

    def slot(self, node: Any) -> int | None:
        """Return the index of the stored value that a pointer names, or None if it names none."""
        if not isinstance(node, dict):
            return None
        owner, keyring = node.get("character"), node.get("keyring", node.get("property"))
        keyring = keyring if isinstance(keyring, list) else [keyring]
        if owner is None or not keyring or keyring[0] is None:
            return None
        return self.store.find((str(owner), *map(str, keyring)))

    def _root(self, node: Any, *, clamping: bool) -> Script | None:
        """Read a whole script, and note it in `unreadable` if any part of it means nothing."""
        self._clamping, self._complete = clamping, True
        script = self._read(node)
        if script is None or not self._complete:
            self.unreadable.append(node)
        return script

    def _read(self, node: Any, *, factor: bool = False) -> Script | None:
        """Read one element of a script: an operator, a pointer or a constant."""
        if not isinstance(node, dict):
            return self._constant(node, points=False, factor=factor)
        if "operator_type" in node and node.get("script_element_type") != "Pointer":
            return self._operation(node)
        kind = node.get("pointer_type")
        if kind == "Event Pointer":
            return _negated(self._event(node), node)
        if kind in ("Spool Status Pointer", "Spool Pointer"):
            spool = self.spools.get(str(node.get("spool")))
            return _negated(FALSE if spool is None else SpoolActive(spool), node)
        if "character" in node and (self.as_meant or kind == "Bounded Number Pointer"):
            slot, coefficient = self.slot(node), number(node.get("coefficient"))
            if slot is not None:
                return Read(slot, 1.0 if coefficient is None else coefficient)
            if not self.as_meant:
                return ZERO
        if "value" in node:
            return self._constant(node["value"], points=False, factor=factor)
        return self._constant(node.get("coefficient"), points=True, factor=factor) if "character" not in node else None

    def _constant(self, written: Any, *, points: bool, factor: bool) -> Script | None:
        """Read a constant, scaling whole points down and clamping it where the engine would."""
        if isinstance(written, bool | str) and str(written).lower() in ("true", "false"):
            return Constant(str(written).lower() == "true")
        if (value := number(written)) is None:
            return None
        if not factor and (points or abs(value) > 1):
            value /= self.scale
        return Constant(min(max(value, -BOUND), BOUND) if self._clamping else value)

    def _event(self, node: Document) -> Script:
        """Read a pointer to an earlier encounter, option or reaction as a condition."""
        if (at := self.encounters.get(str(node.get("encounter")))) is None:
            return FALSE
        return Happened(at, *(self._events.get((kind, at, str(node.get(kind)))) for kind in ("option", "reaction")))

    def _operation(self, node: Document) -> Script | None:
        """Read an operator with its operands."""
        name, written = operator_of(node), node.get("operands")
        if name is None or not isinstance(written, list):
            return None
        if not self.as_meant and name in ("if", "desideratum", "equals") and node["operator_type"] != "Equals":
            return None
        if name == "equals" and all(_is_text(operand) for operand in written):
            return Constant(all(a["value"] == b["value"] for a, b in pairwise(written)))
        read = [self._read(operand, factor=name == "multiply") for operand in written]
        operands = [operand for operand in read if operand is not None]
        if len(operands) < len(read):
            if not self.as_meant or name == "if":
                return None
            self._complete = False
        if not operands:
            return None
        if name in _LEAN and self.scale != 1 and len(operands) == 2:
            operands = _leaning(name, *operands)
        if name == "nudge" and len(operands) == 2:
            self.nudges = True
            name = "bounded sum" if self.additive else name
        return _combine(name, operands)


def _is_text(node: Any) -> bool:
    """Return whether an element of a script is a constant string."""
    return isinstance(node, dict) and node.get("pointer_type") == "String Constant" and "value" in node


def _negated(script: Script, node: Document) -> Script:
    """Negate a condition if its JSON says `negated`."""
    return op("not", script) if node.get("negated") is True else script


def _leaning(name: str, left: Script, right: Script) -> list[Script]:
    """Shift a comparison's constant very slightly, so that ties fall as they did before points were scaled down."""
    if isinstance(right, Constant):
        return [left, Constant(round(right.value + _LEAN[name], 12))]
    return [Constant(round(left.value - _LEAN[name], 12)) if isinstance(left, Constant) else left, right]


def _choice(operands: list[Script]) -> Script | None:
    """Build nested `if` operations from a list of conditions and values, which may end with a default."""
    if len(operands) < 2:
        return None
    convert = as_boolean if all(map(is_boolean, operands[1::2])) else as_number
    script = convert(operands[-1] if len(operands) % 2 else ZERO)
    for condition, then in reversed(list(zip(operands[::2], operands[1::2], strict=False))):
        script = op("if", as_boolean(condition), convert(then), script)
    return script


def _combine(name: str, operands: list[Script]) -> Script | None:
    """Build a script for an operator of any dialect from the standard ones, or None if its operands do not fit."""
    if name == "if":
        return _choice(operands)
    if name == "not":
        return op("not", as_boolean(operands[0]))
    if name in ("and", "or"):
        return op(name, *map(as_boolean, operands)) if len(operands) > 1 else as_boolean(operands[0])
    numbers = [as_number(operand) for operand in operands]
    if len(numbers) != _EXACTLY.get(name, len(numbers)):
        return None
    if name in (*COMPARISONS, "equals", "differs"):
        pairs = [op("equals" if name == "differs" else name, *pair) for pair in pairwise(numbers)]
        chain = _combine("and", list(pairs)) if pairs else None
        return op("not", chain) if chain and name == "differs" else chain
    if name in ("nudge", "blend", "abs", "negate"):
        return op(name, *numbers)
    if name in ("mean", "max", "min", "add", "multiply"):
        return op(name, *numbers) if len(numbers) > 1 else numbers[0]
    return _derived(name, numbers)


def _derived(name: str, numbers: list[Script]) -> Script | None:
    """Build a subtraction, clamp, distance or the like from sums, minima and maxima."""
    match name, numbers:
        case "subtract", [first, *others]:
            return op("add", first, *(op("negate", other) for other in others))
        case ("bounded sum", _) | ("clamp", [_]):
            return _bounded(op("add", *numbers))
        case "clamp", [value, low, high]:
            return op("max", op("min", value, high), low)
        case "distance", [x, y]:
            return op("abs", op("add", x, op("negate", y)))
        case (("desideratum" | "proximity"), [x, y]):
            peak, least = (BOUND, -BOUND) if name == "desideratum" else (1.0, 0.0)
            distance = op("abs", op("add", x, op("negate", y)))
            return op("max", op("add", Constant(peak), op("negate", distance)), Constant(least))
    return None
