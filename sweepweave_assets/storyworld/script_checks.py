"""Finds the scripts and effects that the real engine would drop or misread."""

from typing import Any

from sweepweave_assets.storyworld.engine import PORTABLE, Signature, Type, declares, is_number
from sweepweave_assets.storyworld.findings import Findings, Place, quoted
from sweepweave_assets.storyworld.model import BOUND, Document
from sweepweave_assets.storyworld.vocabulary import meaning

_SIGNATURES = PORTABLE | {
    "Desideratum": Signature("number", "number", 2, 2),
    "Concatenate": Signature("text", "text", 1),
}
_AS_GT: dict[str | None, str] = {
    "lt": "which inverts it",
    "lte": "which inverts it",
    "gte": "so equal values fail it",
    "gt": "which is right by luck",
}
_BARE = {str: "string", int: "number", float: "number", list: "list", type(None): "null"}


class ScriptChecker:
    """Checks a file's scripts. Each check returns the type of a script's value, or None if it is discarded."""

    def __init__(self, found: Findings) -> None:
        self.found = found
        self.values: dict[str, Document] = {}
        self.declared: dict[str, Document] = {}
        self.spools: set[str] = set()
        self.encounters: set[str] = set()
        self._sound: set[tuple[str, ...]] = set()

    def check_key(self, holder: Document, key: str, wanted: Type, place: Place) -> None:
        """Check the script under one key of an object, and that its value has the wanted type."""
        if key not in holder:
            return
        place = (*place, key)
        actual = self._check(holder[key], place)
        if actual == "number" and wanted == "boolean":
            self.found.add("number_as_gate", place)
        elif actual and actual != wanted:
            self.found.add("wrong_type", place, actual, wanted)

    def check_effect(self, effect: Document, place: Place) -> None:
        """Check an effect's type, its target and the script for its new value."""
        target = effect["Set"]
        if effect["effect_type"] == "Spool Effect":
            if type(target) is not str or target not in self.spools:
                self.found.add("effect_target", place)
            self.check_key(effect, "to", "boolean", place)
        elif effect["effect_type"] != "Bounded Number Effect":
            self.found.add("effect_type", place, quoted(effect["effect_type"]))
        else:
            if type(target) is not dict or target.get("pointer_type") != "Bounded Number Pointer":
                self.found.add("malformed", place, "an effect whose Set is not a Bounded Number Pointer")
            elif type(owner := target.get("character")) is str and owner not in self.values:
                self.found.add("effect_target", place)
            elif self._check(target, place) and target["coefficient"] != 1:
                self.found.add("set_coefficient", place)
            self.check_key(effect, "to", "number", place)

    def _check(self, node: Any, place: Place) -> Type | None:
        """Check any element of a script."""
        if type(node) is not dict:
            if type(node) is bool:
                return "boolean"
            self.found.add("bare_value", place, _BARE[type(node)])
            return None
        element = node.get("script_element_type")
        if element == "Pointer":
            return self._pointer(node, place)
        if element == "Operator":
            return self._operator(node, place)
        self.found.add("element_type", place, quoted(element))
        return None

    def _pointer(self, node: Document, place: Place) -> Type | None:
        """Check a constant, or a pointer to a value, an event or a spool."""
        kind, lacking = node.get("pointer_type"), "value"
        if kind == "Bounded Number Pointer":
            return self._read(node, place)
        if kind == "Bounded Number Constant":
            if is_number(value := node.get("value")):
                if abs(value) > BOUND:
                    self.found.add("clamped", place)
                return "number"
        elif kind == "String Constant":
            if type(node.get("value")) is str:
                return "text"
        elif kind == "Event Pointer":
            lacking = "encounter, option and reaction"
            if all(isinstance(node.get(key, 0), str | None) for key in ("encounter", "option", "reaction")):
                return self._refers(node["encounter"] in self.encounters, "an encounter", place)
        elif kind == "Spool Status Pointer":
            lacking = "spool and negated"
            if type(node.get("spool")) is str and type(node.get("negated")) is bool:
                if node["negated"]:
                    self.found.add("negated_spool", place)
                return self._refers(node["spool"] in self.spools, "a spool", place)
        elif kind == "Spool Pointer":
            self.found.add("malformed", place, "a Spool Pointer inside a script")
            return None
        else:
            self.found.add("pointer_type", place, quoted(kind))
            return None
        self.found.add("incomplete", place, kind, lacking)
        return None

    def _refers(self, known: bool, what: str, place: Place) -> Type | None:
        """Record a problem if a pointer's target is not `known`."""
        if known:
            return "boolean"
        self.found.add("unknown_target", place, what)
        return None

    def _read(self, node: Document, place: Place) -> Type | None:
        """Check a pointer to one of a character's values."""
        owner, keyring = node.get("character"), node.get("keyring")
        named = type(owner) is str and type(keyring) is list and {*map(type, keyring)} == {str}
        if not named or not is_number(node.get("coefficient")):
            self.found.add("incomplete", place, "Bounded Number Pointer", "character, keyring and coefficient")
            return None
        address = (node["character"], *node["keyring"])
        if address in self._sound:
            return "number"
        if address[0] not in self.values:
            return self._refers(False, "a character", place)
        if fault := self._address_fault(*address):
            self.found.add(fault, (*place, ".".join(address)[:80]))
        else:
            self._sound.add(address)
        return "number"

    def _address_fault(self, owner: str, name: str, *about: str) -> str | None:
        """Return the kind of problem in reading a character's property, or None if the engine can read it."""
        if name not in self.declared or not declares(self.declared[name], owner):
            return "undeclared"
        value: Any = self.values[owner]
        for key in (name, *about):
            if type(value) is not dict:
                return "long_keyring"
            if key not in value:
                return "missing_value"
            value = value[key]
        if type(value) is dict:
            return "short_keyring"
        return None if self.declared[name]["depth"] == len(about) else "long_keyring"

    def _operator(self, node: Document, place: Place) -> Type | None:
        """Check an operator's name, and the number and types of its operands."""
        name, operands = node.get("operator_type"), node.get("operands")
        if type(name) is not str or type(operands) is not list:
            self.found.add("incomplete", place, "script operator", "operator_type and operands")
            return None
        types = [self._check(operand, place) for operand in operands]
        signature = _SIGNATURES.get(name)
        if signature is not None:
            wanted = [signature.operand] * len(types)
            counted, result = signature.fewest <= len(types) <= signature.most, signature.result
        elif name == "If Then":
            result = next(filter(None, reversed(types)), "number")
            wanted = [*["boolean", result] * (len(types) // 2), result]
            counted = len(types) >= 3 and len(types) % 2 == 1
        elif name == "Equals":
            result, counted = "boolean", len(types) >= 2
            wanted = [next(filter(None, types), "number")] * len(types)
        else:
            self.found.add("operator_type", place, quoted(name))
            return None
        if not counted:
            self.found.add("operand_count", place, name)
        elif types != wanted:
            for actual, needed in zip(types, wanted, strict=True):
                if actual and actual != needed:
                    self.found.add("wrong_type", place, actual, needed)
        self._quirks(name, node.get("operator_subtype"), place)
        return result

    def _quirks(self, name: str, subtype: Any, place: Place) -> None:
        """Record a problem for an operator or a subtype that the engine loads but computes wrongly."""
        if name == "Arithmetic Comparator":
            if str(subtype).upper() == "EQUALS":
                self.found.add("no_value", place, "The comparator EQUALS")
            elif str(subtype).upper() not in ("GT", "GTE", "LT", "LTE"):
                outcome = _AS_GT.get(meaning(subtype), "which is another test")
                self.found.add("comparator", place, quoted(subtype), outcome)
        elif name == "Boolean Comparator":
            if str(subtype).lower() not in ("and", "or"):
                self.found.add("connective", place, quoted(subtype))
        elif name in ("If Then", "Desideratum"):
            self.found.add("no_value", place, name)
        elif name in ("Equals", "Concatenate"):
            self.found.add(name.lower(), place)
