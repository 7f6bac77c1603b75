"""Finds the objects in a file that the real engine would refuse, drop or misread.

Objects that it would discard are still looked into, so that every fault is named.
"""

from collections.abc import Iterator
from typing import Any

from sweepweave_assets.storyworld.engine import DISCARDED, KEYS, RESERVED_IDS, VERSIONS, declares, is_number
from sweepweave_assets.storyworld.findings import Findings, Place, quoted
from sweepweave_assets.storyworld.model import Document
from sweepweave_assets.storyworld.older import older_layout
from sweepweave_assets.storyworld.script_checks import ScriptChecker

_TARGETS = ("all cast members", "some cast members", "storyworld")


def diagnose(document: Document) -> Findings:
    """Check a storyworld's JSON for everything that the SweepWeave engine would refuse, drop or misread."""
    if not (layout := older_layout(document)):
        return _Inspection(document).run()
    found = Findings()
    found.add(layout, None)
    return found


def _a(kind: str) -> str:
    """Name a kind of object with its article, as in `an option`."""
    if kind == "world":
        return "a file"
    return f"an {kind}" if kind[0] in "eo" else f"a {kind}"


def _list(value: Any) -> list[Any]:
    """Return a value if it is a list, and otherwise an empty list."""
    return value if type(value) is list else []


def _all_numbers(value: Any) -> bool:
    """Return whether a value is a number, or a nested mapping that holds only numbers."""
    return all(map(_all_numbers, value.values())) if type(value) is dict else is_number(value)


class _Inspection:
    """One pass over a file, which collects its problems."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.found = Findings()
        self.ids: dict[str, set[str]] = {kind: set() for kind in KEYS}
        self.scripts = ScriptChecker(self.found)
        self._option_kept = True  # the loader never reads the reactions of an option that it discards

    def run(self) -> Findings:
        """Check the file's header, cast, spools and encounters, and return the findings."""
        self._header()
        self._cast()
        spools = [(spool, place) for spool, place, kept in self._each("spool", self.document.get("spools")) if kept]
        encounters = list(self._each("encounter", self.document.get("encounters")))
        self.scripts.spools = {spool["id"] for spool, _ in spools}
        self.scripts.encounters = self.ids["encounter"]
        for encounter, place, _ in encounters:
            self._encounter(encounter, place)
        connected = {place[1]: _list(encounter.get("connected_spools")) for encounter, place, _ in encounters}
        for spool, _ in spools:
            for member in spool["encounters"]:
                if type(member) is str and member in connected and spool["id"] not in connected[member]:
                    self.found.add("listed_only", ("encounter", member))
        return self.found

    def _whole(self, kind: str, item: Document, place: Place | None) -> bool:
        """Return whether an object has every key that the loader needs, and record those missing or of a wrong type."""
        wrong = [key for key, types in KEYS[kind].items() if key not in item or type(item[key]) not in types]
        if not wrong:
            return True
        missing = [key for key in wrong if key not in item]
        if missing and kind == "reaction" and not self._option_kept:
            self.found.add("next_load_error", place, ", ".join(missing))
        elif missing:
            silent = kind in DISCARDED and missing != ["starts_active"]
            self.found.add("discarded" if silent else "load_error", place, _a(kind), ", ".join(missing))
        for key in wrong:
            if key in item:
                self.found.add("malformed", place, f"{_a(kind)} whose {key} is of the wrong type")
        return False

    def _each(self, kind: str, items: Any, within: Place = ()) -> Iterator[tuple[Document, Place, bool]]:
        """Check each object of a list, and yield it with its place and whether the engine keeps it."""
        ids = self.ids[kind]
        for number, item in enumerate(_list(items), 1):
            name = item.get("id") if type(item) is dict and kind != "effect" else None
            if type(name) is str:
                place: Place = (kind, name)
                if name in ids:
                    self.found.add("duplicate_id", place, _a(kind))
                ids.add(name)
            else:
                place = (*within, f"{kind} {number}") if within else (kind, f"number {number}")
            if type(item) is dict:
                yield item, place, self._whole(kind, item, place)
            else:
                self.found.add("malformed", place, f"{_a(kind)} that is not an object")

    def _header(self) -> None:
        """Check the file's version, its top-level keys and its display mode."""
        document = self.document
        if "sweepweave_version" not in document:
            self.found.add("no_version", None)
        elif document["sweepweave_version"] not in VERSIONS:
            self.found.add("version", None, quoted(document["sweepweave_version"]))
        self._whole("world", document, None)
        if document.get("display_mode", 1) not in (0, 1):
            self.found.add("display_mode", None, quoted(document["display_mode"]))

    def _cast(self) -> None:
        """Check the declared properties, and the characters with their starting values."""
        declared = {}
        for item, place, kept in self._each("property", self.document.get("authored_properties")):
            if kept and (item["property_type"] != "bounded number" or item["attribution_target"] not in _TARGETS):
                self.found.add("malformed", place, "a property with an unknown property_type or attribution_target")
            elif kept:
                declared[item["id"]] = item
        self.scripts.declared = declared
        for item, place, kept in self._each("character", self.document.get("characters")):
            if not kept:
                continue
            self.scripts.values[item["id"]] = item["bnumber_properties"]
            for name, value in item["bnumber_properties"].items():
                if not _all_numbers(value):
                    self.found.add("malformed", (*place, name[:80]), "a starting value that is not a number")
                elif value != {} and not (name in declared and declares(declared[name], item["id"])):
                    self.found.add("unused_value", (*place, name[:80]))

    def _encounter(self, encounter: Document, place: Place) -> None:
        """Check one encounter with its scripts, options and reactions."""
        if place[1] in RESERVED_IDS:
            self.found.add("reserved_id", place)
        if is_number(turn := encounter.get("earliest_turn")) and turn > 0:
            self.found.add("earliest_turn", place)
        for spool in _list(encounter.get("connected_spools")):
            if type(spool) is not str or spool not in self.scripts.spools:
                self.found.add("unknown_spool", place)
        check = self.scripts.check_key
        check(encounter, "text_script", "text", place)
        check(encounter, "acceptability_script", "boolean", place)
        check(encounter, "desirability_script", "number", place)
        for option, at, kept in self._each("option", encounter.get("options"), place):
            self._option_kept = kept
            check(option, "text_script", "text", at)
            check(option, "visibility_script", "boolean", at)
            check(option, "performability_script", "boolean", at)
            if option.get("reactions") == []:
                self.found.add("no_reactions", at)
            for reaction, where, _ in self._each("reaction", option.get("reactions"), at):
                self._reaction(reaction, where)

    def _reaction(self, reaction: Document, place: Place) -> None:
        """Check one reaction's scripts, its link and its effects."""
        self.scripts.check_key(reaction, "text_script", "text", place)
        self.scripts.check_key(reaction, "desirability_script", "number", place)
        target = reaction.get("consequence_id")
        if type(target) is str and target not in ("", "wild") and target not in self.scripts.encounters:
            self.found.add("dangling", place)
        effects = reaction.get("after_effects", [])
        if type(effects) is not list:
            self.found.add("malformed", place, "a reaction whose after_effects is of the wrong type")
        for effect, at, kept in self._each("effect", effects, place):
            if kept:
                self.scripts.check_effect(effect, at)
