"""Completes the objects of a file that the engine would not load whole. Scripts and unknown keys are left alone."""

from collections import defaultdict
from typing import Any

from sweepweave_assets.storyworld.engine import KEYS, VERSION, VERSIONS, is_number
from sweepweave_assets.storyworld.model import Document
from sweepweave_assets.storyworld.texts import pointer, text_of, text_script

_NEUTRAL = pointer("Bounded Number Constant", value=0)
_OTHER_TEXTS = ("text_script", "prompt_script", "text", "description")
COLUMNS, SPACING = 8, 260


def identifier(value: Any) -> str | None:
    """Return a string or an integer as an ID, and None for any other value."""
    return str(value) if type(value) in (str, int) else None


def _identifiers(values: Any) -> list[str]:
    """Return the valid IDs in a list or a single value."""
    names = map(identifier, values if isinstance(values, list) else [values])
    return [name for name in names if name is not None]


def objects(items: Any) -> list[Document]:
    """Return copies of the JSON objects in a list, or in a mapping from their IDs. Anything else is dropped."""
    if isinstance(items, dict):
        items = [{"id": name} | item for name, item in items.items() if isinstance(item, dict)]
    return [dict(item) for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _fill(kind: str, item: Document, **defaults: Any) -> None:
    """Give an object the default for each of these keys that it lacks or has with a wrong type."""
    for key, default in defaults.items():
        if item.get(key) is None or type(item[key]) not in KEYS[kind][key]:
            item[key] = default


def _named(kind: str, items: Any, prefix: str = "") -> list[Document]:
    """Return copies of the objects in a list, making up an ID for any that has none."""
    found = objects(items)
    for number, item in enumerate(found):
        name = identifier(item.get("id"))
        if name is None and kind == "property":
            name = identifier(item.get("property_name"))
        item["id"] = f"{prefix}{kind}_{number}" if name is None else name
    return found


def stamp(kind: str, item: Document, index: int, document: Document) -> None:
    """Give an object the creation index and times that the engine's loader needs, if it lacks them."""
    time = document["creation_time"] if is_number(document.get("creation_time")) else 0
    _fill(kind, item, creation_index=index, creation_time=time, modified_time=time)


def complete_character(character: Document) -> None:
    """Give a character the name, pronoun and values that the loader needs, if it lacks them."""
    name = text_of(character.get("name")) or text_of(character.get("name_text")) or character["id"]
    _fill("character", character, name=name, pronoun="they", bnumber_properties={})


def complete_property(item: Document) -> None:
    """Give a property's declaration each key that the loader needs and it lacks."""
    _fill("property", item, property_name=item["id"], depth=0, default_value=0, affected_characters=[])
    _fill("property", item, attribution_target="all cast members")
    item["property_type"] = "bounded number"


def _text(item: Document) -> Any:
    """Return an object's text script, from whichever of the usual keys holds its text."""
    found = next((item[key] for key in _OTHER_TEXTS if text_of(item.get(key))), "")
    return found if isinstance(found, dict) else text_script(text_of(found))


def _complete_option(option: Document) -> None:
    """Give an option and its reactions each key that the loader needs and they lack."""
    option["text_script"] = _text(option)
    _fill("option", option, visibility_script=True, performability_script=True)
    # An option with no reactions gets a silent one, which leads wherever the option says it does.
    silent = {key: option[key] for key in ("consequence_id", "after_effects") if key in option}
    option["reactions"] = _named("reaction", objects(option.get("reactions")) or [silent], f"{option['id']}_")
    for reaction in option["reactions"]:
        reaction["text_script"] = _text(reaction)
        if reaction.get("consequence_id", 0) is not None:
            reaction["consequence_id"] = identifier(reaction.get("consequence_id")) or "wild"
        effects = reaction.get("after_effects")
        reaction["after_effects"] = objects([effects] if isinstance(effects, dict) else effects)
        _fill("reaction", reaction, desirability_script=_NEUTRAL)


def complete_encounter(encounter: Document, index: int) -> None:
    """Give an encounter, its options and their reactions each key that the loader needs and they lack."""
    encounter["text_script"] = _text(encounter)
    encounter["options"] = _named("option", encounter.get("options"), f"{encounter['id']}_")
    encounter["connected_spools"] = _identifiers(encounter.get("connected_spools"))
    _fill("encounter", encounter, title=text_of(encounter.get("title")) or encounter["id"])
    _fill("encounter", encounter, acceptability_script=True, desirability_script=_NEUTRAL)
    row, column = divmod(index, COLUMNS)
    _fill("encounter", encounter, graph_position_x=column * SPACING, graph_position_y=row * SPACING)
    _fill("encounter", encounter, earliest_turn=0, latest_turn=0)
    for option in encounter["options"]:
        _complete_option(option)


def complete_spool(spool: Document) -> None:
    """Give a spool the name, members and starting state that the loader needs, if it lacks them."""
    spool["encounters"] = _identifiers(spool.get("encounters"))
    active = str(spool.get("starts_active")).lower() not in ("false", "0")
    _fill("spool", spool, spool_name=text_of(spool.get("name")) or spool["id"], starts_active=active)


def add_spool(world: Document, name: str, *, active: bool) -> None:
    """Add a new, empty spool to a world's JSON."""
    spool = {"id": name, "starts_active": active}
    complete_spool(spool)
    stamp("spool", spool, len(world["spools"]), world)
    world["spools"].append(spool)


def _join_spools(world: Document) -> None:
    """Connect each encounter to every spool that lists it, and declare the spools that encounters name.

    Those start active if the file declares no spools at all.
    """
    declared = {spool["id"] for spool in world["spools"]}
    for name in dict.fromkeys(name for encounter in world["encounters"] for name in encounter["connected_spools"]):
        if name not in declared:
            add_spool(world, name, active=not declared)
    listed = defaultdict(list)
    for spool in world["spools"]:
        for member in spool["encounters"]:
            listed[member].append(spool["id"])
    for encounter in world["encounters"]:
        encounter["connected_spools"] = list(dict.fromkeys(encounter["connected_spools"] + listed[encounter["id"]]))


def complete(document: Document) -> Document:
    """Return a copy of a file in which every object has every key that the engine's loader needs."""
    world = dict(document)
    if world.get("sweepweave_version") not in VERSIONS:
        world["sweepweave_version"] = VERSION
    if world.get("display_mode", 1) not in (0, 1):
        world["display_mode"] = 1
    if "storyworld_title" not in world and "title" in world:
        world["storyworld_title"] = text_of(world["title"])
    if about := text_of(world.get("about_text")) or text_of(world.get("about")):
        world["about_text"] = world["about_text"] if isinstance(world.get("about_text"), dict) else text_script(about)
    lists = {"character": "characters", "property": "authored_properties", "spool": "spools", "encounter": "encounters"}
    for kind, key in lists.items():
        world[key] = _named(kind, world.get(key))
        for index, item in enumerate(world[key]):
            stamp(kind, item, index, document)
    for character in world["characters"]:
        complete_character(character)
    for item in world["authored_properties"]:
        complete_property(item)
    for spool in world["spools"]:
        complete_spool(spool)
    for index, encounter in enumerate(world["encounters"]):
        complete_encounter(encounter, index)
    _join_spools(world)
    return world


def meant_start(world: Document) -> str | None:
    """Guess the ID of the encounter at which a file's author meant play to start.

    As in the community's tools, it is page_0000, or the head of the earliest active spool, or the first encounter.
    """
    spools = sorted(world["spools"], key=lambda spool: spool["creation_index"])
    ids = dict.fromkeys(encounter["id"] for encounter in world["encounters"])
    listed = (member for spool in spools if spool["starts_active"] for member in spool["encounters"])
    return next((name for name in ("page_0000", *listed, *ids) if name in ids), None)
