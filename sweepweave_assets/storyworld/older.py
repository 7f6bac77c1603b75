"""Converts the editor's projects from before 0.0.34, and the data in its exported pages, to today's layout.

Both name characters, options and reactions by their places in a list. They are known by their shape, since an
export has no version.
"""

from typing import Any

from sweepweave_assets.storyworld.layout import add_spool, complete, objects
from sweepweave_assets.storyworld.model import Document
from sweepweave_assets.storyworld.store import number
from sweepweave_assets.storyworld.texts import operator, pointer

# Until 0.0.15 every character had these, and a reaction could move the last three of its encounter's antagonist.
_TRAITS = ("Bad_Good", "False_Honest", "Timid_Dominant", "pBad_Good", "pFalse_Honest", "pTimid_Dominant")
_DELTAS = {"deltaLove": "pBad_Good", "deltaTrust": "pFalse_Honest", "deltaFear": "pTimid_Dominant"}


def older_layout(document: Document) -> str | None:
    """Return `old_project` or `export` if a file has one of the editor's other layouts, and otherwise None."""
    if any("main_text" in item and "text_script" not in item for item in objects(document.get("encounters"))):
        return "old_project"
    cast = objects(document.get("characters"))
    compiled = all("id" not in item and "pronoun" in item and "bnumber_properties" in item for item in cast)
    return "export" if cast and compiled and not {"sweepweave_version", "authored_properties"} & {*document} else None


def converted(document: Document) -> Document:
    """Return a copy of an old project or an export in today's layout, with every key that the loader needs."""
    cast = _cast(document)
    world = complete(
        document | {"characters": cast, "encounters": list(map(_encounter, objects(document["encounters"])))}
    )
    names = _Names(world)
    for character in world["characters"]:
        values = character["bnumber_properties"]
        character["bnumber_properties"] = {name: names.perceptions(value) for name, value in values.items()}
    for encounter in world["encounters"]:
        names.resolve(encounter, "acceptability_script", "desirability_script")
        for option in encounter["options"]:
            names.resolve(option, "visibility_script", "performability_script")
            for reaction in option["reactions"]:
                names.resolve(reaction, "desirability_script")
                for effect in reaction["after_effects"]:
                    names.resolve(effect, "Set", "to")
    if not any(encounter["connected_spools"] for encounter in world["encounters"]):
        # Before there were spools, any encounter could come next.
        world["spools"] = [spool for spool in world["spools"] if spool["id"] != "main"]
        add_spool(world, "main", active=True)
        for encounter in world["encounters"]:
            encounter["connected_spools"] = ["main"]
    return world


def _cast(document: Document) -> list[Document]:
    """Return an old file's characters, each with an ID and with its fixed traits as properties."""
    cast, taken = objects(document.get("characters")), set()
    for place, character in enumerate(cast):
        name = str(character.get("name") or "character")
        taken.add(str(character.setdefault("id", f"{name}_{place}" if name in taken else name)))
        if traits := {trait: character.pop(trait) for trait in _TRAITS if trait in character}:
            character["bnumber_properties"] = traits
    return cast


def _trait(character: Any, name: Any) -> Document:
    """Return the script that reads one character's property."""
    return pointer("Bounded Number Pointer", character=character, keyring=[name], coefficient=1)


def _constant(value: Any) -> Document:
    """Return the script for a constant number."""
    return pointer("Bounded Number Constant", value=value)


def _gate(holder: Document, old: str, new: str) -> None:
    """Replace an old list of required events with the script that tests them all."""
    if events := [pointer("Event Pointer") | item for item in objects(holder.pop(old, None))]:
        holder[new] = operator("Boolean Comparator", *events, subtype="And")


def _encounter(encounter: Document) -> Document:
    """Convert an old encounter's text, prerequisites, desires and options to today's keys."""
    if "main_text" in encounter:
        encounter.setdefault("text_script", encounter.pop("main_text"))
    _gate(encounter, "prerequisites", "acceptability_script")
    if wishes := objects(encounter.pop("desiderata", None)):
        near = [
            operator("Desideratum", _trait(wish.get("character"), wish.get("pValue")), _constant(wish.get("point")))
            for wish in wishes
        ]
        encounter["desirability_script"] = operator("Arithmetic Mean", *near)
    antagonist = max(number(encounter.get("antagonist")) or 0, 0)
    encounter["options"] = objects(encounter.get("options"))
    for option in encounter["options"]:
        _gate(option, "visibility_prerequisites", "visibility_script")
        _gate(option, "performability_prerequisites", "performability_script")
        option["reactions"] = [_reaction(reaction, antagonist) for reaction in objects(option.get("reactions"))]
    return encounter


def _reaction(reaction: Document, antagonist: float) -> Document:
    """Convert an old reaction's desirability and changes of traits to scripts and effects."""
    if {"blend_x", "blend_y", "blend_weight"} <= {*reaction}:
        x, y = (_trait(antagonist, reaction.pop(key)) for key in ("blend_x", "blend_y"))
        reaction["desirability_script"] = operator("Blend", x, y, _constant(reaction.pop("blend_weight")))
    deltas = [(antagonist, trait, by) for key, trait in _DELTAS.items() if (by := reaction.pop(key, 0))]
    changes = [
        (change.get("character"), change.get("pValue"), change.get("point"))
        for change in objects(reaction.pop("pValue_changes", None))
    ]
    nudges = [
        {"Set": _trait(owner, trait), "to": operator("Nudge", _trait(owner, trait), _constant(by))}
        for owner, trait, by in changes or deltas
    ]
    effects = [*objects(reaction.get("after_effects")), *nudges]
    reaction["after_effects"] = [{"effect_type": "Bounded Number Effect"} | effect for effect in effects]
    return reaction


def _at(items: list[Document], place: Any) -> Document | None:
    """Return the item at a numeric place in a list, or None if there is no such place."""
    return items[int(place)] if type(place) in (int, float) and 0 <= place < len(items) else None


class _Names:
    """Rewrites old scripts, which refer to characters, options and reactions by number, to use IDs."""

    def __init__(self, world: Document) -> None:
        self.cast = world["characters"]
        self.encounters = {encounter["id"]: encounter for encounter in world["encounters"]}
        self.by_key = {str(place): item["id"] for place, item in enumerate(self.cast)}
        self.by_key |= {item["id"]: item["id"] for item in self.cast}

    def perceptions(self, value: Any) -> Any:
        """Return a nested starting value with characters' IDs as its keys, in place of their numbers."""
        if not isinstance(value, dict):
            return value
        return {self.by_key.get(key, key): self.perceptions(inner) for key, inner in value.items()}

    def resolve(self, holder: Document, *keys: str) -> None:
        """Rewrite the scripts under these keys to use IDs."""
        holder.update({key: self._script(holder[key]) for key in keys if key in holder})

    def _character(self, name: Any) -> Any:
        """Return the ID of a character that is given by its number. Any other value is returned as it is."""
        return found["id"] if (found := _at(self.cast, name)) else name

    def _script(self, node: Any) -> Any:
        """Return a script with IDs in place of the numbers of characters, options and reactions."""
        if not isinstance(node, dict):
            return node
        node = {key: value for key, value in node.items() if key != "input_type"}
        if isinstance(node.get("operands"), list):
            return node | {"operands": list(map(self._script, node["operands"]))}
        if node.get("pointer_type") == "Event Pointer":
            return node | self._event(node)
        if not isinstance(node.get("keyring"), list) or not node["keyring"]:
            return node
        name, *about = node["keyring"]
        if isinstance(name, str) and name.startswith("-"):
            name, node["coefficient"] = name[1:], -(number(node.get("coefficient")) or 1)
        return node | {
            "character": self._character(node.get("character")),
            "keyring": [name, *map(self._character, about)],
        }

    def _event(self, node: Document) -> Document:
        """Return the IDs of the option and the reaction that an event gives by number. -1 stands for any."""
        if isinstance(node.get("option"), str) or str(node.get("encounter")) not in self.encounters:
            return {}
        option = _at(self.encounters[str(node["encounter"])]["options"], node.get("option"))
        reaction = option and _at(option["reactions"], node.get("reaction"))
        return {"option": option and option["id"], "reaction": reaction and reaction["id"]}
