"""Parses a storyworld file of any dialect into a `World`."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, Literal

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import read_text
from sweepweave_assets.storyworld.diagnostics import diagnose
from sweepweave_assets.storyworld.engine import OLD_VERSIONS
from sweepweave_assets.storyworld.findings import Findings
from sweepweave_assets.storyworld.layout import complete, meant_start
from sweepweave_assets.storyworld.links import dormant_spools
from sweepweave_assets.storyworld.model import (
    FALSE,
    FLOOR,
    ZERO,
    Constant,
    Document,
    Effect,
    Encounter,
    Operation,
    Option,
    Problem,
    Reaction,
    Script,
    SetSpool,
    SetValue,
    Spool,
    World,
)
from sweepweave_assets.storyworld.older import converted, older_layout
from sweepweave_assets.storyworld.rehearsal import rehearse
from sweepweave_assets.storyworld.scripts import ScriptReader, op
from sweepweave_assets.storyworld.source import MAX_BYTES, parse_json
from sweepweave_assets.storyworld.store import MeantStore, Store, number
from sweepweave_assets.storyworld.texts import text_of

MAX_SCRIPT_SIZE = 10_000
MAX_SCRIPT_DEPTH = 120

Nudge = Literal["damped", "additive"]

_TRIAL_RUNS = 2000
_POINTS = 100.0  # the prompt-template dialect counts from -100 to 100
_NEVER = Constant(FLOOR)


def read_world(path: Path) -> World:
    """Read and parse a storyworld file."""
    return parse_world(read_text(path, limit=MAX_BYTES), str(path))


def parse_world(text: str, name: str = "The text") -> World:
    """Parse the text of a storyworld file or a model's reply. Error messages call the text `name`."""
    return world_from(parse_json(text, name), name)


def world_from(document: Any, name: str = "The text") -> World:
    """Build a `World` from a storyworld's JSON.

    A file that the engine loads whole is read as the engine plays it, and any other as its author meant it.
    """
    if not isinstance(document, dict) or not isinstance(document.get("encounters"), list | dict):
        raise BranchworkError(f"{name} is not a storyworld; give a JSON object that has a list of encounters.")
    found = diagnose(document)
    if any(problem.lost for problem in found.problems):
        return meant_reading(document, found).world
    return Reading(document, found, as_meant=False).world


def meant_reading(document: Document, found: Findings, nudge: Nudge | None = None) -> "Reading":
    """Read a file as its author meant it, choosing between the two meanings of Nudge unless `nudge` is given.

    A file that never ran in the engine may have been balanced with the community's script, whose Nudge is a plain sum.
    It is read that way if more of its endings are then reached.
    """
    reading = Reading(document, found, as_meant=True, additive=nudge == "additive")
    if nudge is None and reading.scripts.nudges and not reading.native:
        other = Reading(document, found, as_meant=True, additive=True)
        damped, additive = _endings_reached(reading.world), _endings_reached(other.world)
        reading = other if additive > damped else reading
        reading.endings_reached = {"damped": damped, "additive": additive}
    if reading.scripts.additive and reading.scripts.nudges:
        found.add("additive_nudge", None)
        reading.world = replace(reading.world, notes=found.notes)
    return reading


def _endings_reached(world: World) -> tuple[int, int]:
    """Count the endings that random play reaches at all, and those that it reaches at least 1% of the time."""
    counts = rehearse(world, _TRIAL_RUNS).endings.values()
    return len(counts), sum(100 * count >= _TRIAL_RUNS for count in counts)


def _is_native(document: Document, problems: tuple[Problem, ...]) -> bool:
    """Return whether the editor wrote or can open the file, in which case its author knew the engine's rules."""
    lost = {problem.kind for problem in problems if problem.lost}
    return lost <= {"old_project", "export"} or (lost == {"version"} and document["sweepweave_version"] in OLD_VERSIONS)


def _amounts(node: Any) -> list[float]:
    """List the constant numbers in a script."""
    if not isinstance(node, dict):
        return [number(node) or 0.0]
    if isinstance(node.get("operands"), list):
        return [amount for operand in node["operands"] for amount in _amounts(operand)]
    return [] if "character" in node else _amounts(node.get("value", node.get("coefficient")))


def _scale(layout: Document) -> float:
    """Return 100 if a file's effects add whole points, as one prompt template's do, and otherwise 1."""
    amounts = (
        amount
        for encounter in layout["encounters"]
        for option in encounter["options"]
        for reaction in option["reactions"]
        for effect in reaction["after_effects"]
        if effect.get("effect_type") == "Set"
        for amount in _amounts(effect.get("to"))
    )
    return _POINTS if any(abs(amount) > 1 for amount in amounts) else 1.0


def _check_extent(world: World) -> None:
    """Raise an error if any script is too large or too deep.

    Invented operators and long lists of cases grow when they are converted, so this is checked afterwards.
    """
    roots = [script for item in world.encounters for script in (item.acceptability, item.desirability)]
    roots += [script for item in world.options for script in (item.visibility, item.performability)]
    roots += [item.desirability for item in world.reactions] + [item.to for item in world.effects]
    for root in roots:
        level, size, depth = [root], 0, 0
        while level := [inner for script in level if isinstance(script, Operation) for inner in script.operands]:
            size, depth = size + len(level), depth + 1
            if size > MAX_SCRIPT_SIZE or depth > MAX_SCRIPT_DEPTH:
                raise BranchworkError(
                    f"A script passes the limit of {MAX_SCRIPT_SIZE:,} elements or {MAX_SCRIPT_DEPTH} levels "
                    "(each case of an If Then is a level); split it."
                )


class Reading:
    """Builds a `World` from a file, either as the engine plays it or as its author meant it.

    `layout` is the file's JSON, with an object for each part of `world`.
    """

    def __init__(self, document: Document, found: Findings, *, as_meant: bool, additive: bool = False) -> None:
        problems = found.problems
        self.native = whole = _is_native(document, problems)
        self.endings_reached: dict[str, tuple[int, int]] = {}  # under each reading of Nudge, if both were tried
        layout = document
        if as_meant:
            layout = converted(document) if older_layout(document) else complete(document)
        self.layout = layout
        self.scale = 1.0 if whole else _scale(layout)
        self.as_meant = as_meant
        self.sources: list[Document] = []  # of each effect
        store = MeantStore(layout, self.scale) if as_meant else Store(layout)
        self.scripts = ScriptReader(layout, store, as_meant=as_meant, whole=whole, scale=self.scale, additive=additive)
        self._options, self._reactions = count(), count()
        encounters = tuple(self._encounter(index, item) for index, item in enumerate(layout["encounters"]))
        start = None if whole else meant_start(layout)
        world = World(
            title=text_of(layout.get("storyworld_title")) or text_of(layout.get("title")),
            author=text_of(layout.get("storyworld_author")),
            about=text_of(layout.get("about_text")),
            characters=tuple(store.characters.values()),
            properties=tuple(store.properties.values()),
            slots=tuple(store.slots),
            spools=self._spools(),
            encounters=encounters,
            start=None if start is None else self.scripts.encounters[start],
            problems=problems,
            notes=(),
            document=document,
        )
        if problems:
            _check_extent(world)
        for spool in dormant_spools(world):
            found.add("dormant_spool", ("spool", spool.id))
        self.world = replace(world, notes=found.notes)

    def _spools(self) -> tuple[Spool, ...]:
        """Build the spools, each with the encounters that are connected to it."""
        members: dict[int | None, dict[int, None]] = defaultdict(dict)
        for index, encounter in enumerate(self.layout["encounters"]):
            for name in encounter["connected_spools"]:
                members[self.scripts.spools.get(str(name))][index] = None
        return tuple(
            Spool(spool["id"], spool["spool_name"], spool["starts_active"], tuple(members[index]))
            for index, spool in enumerate(self.layout["spools"])
        )

    def _encounter(self, index: int, item: Document) -> Encounter:
        """Build an encounter from its JSON."""
        acceptability = self.scripts.gate(item["acceptability_script"]) or FALSE
        desirability = self.scripts.desirability(item["desirability_script"]) or (ZERO if self.as_meant else _NEVER)
        options = tuple(map(self._option, item["options"]))
        text = text_of(item["text_script"])
        return Encounter(index, item["id"], item["title"], text, acceptability, desirability, options)

    def _option(self, item: Document) -> Option:
        """Build an option and its reactions from its JSON."""
        visibility = self.scripts.gate(item["visibility_script"]) or FALSE
        performability = self.scripts.gate(item["performability_script"]) or FALSE
        read = [self.scripts.desirability(reaction["desirability_script"]) for reaction in item["reactions"]]
        if self.as_meant:
            ranks = [script or ZERO for script in read]
        else:
            # The browser player ranks only the reactions that have a value, and applies the rank to the full list.
            ranks = [script for script in read if script]
            ranks += [_NEVER] * (len(read) - len(ranks))
        index, reactions = next(self._options), tuple(map(self._reaction, item["reactions"], ranks))
        return Option(index, item["id"], text_of(item["text_script"]), visibility, performability, reactions)

    def _reaction(self, item: Document, desirability: Script) -> Reaction:
        """Build a reaction and its effects from its JSON."""
        effects = []
        for source in item.get("after_effects", ()):
            if effect := self._effect(source):
                effects.append(effect)
                self.sources.append(source)
        target = item["consequence_id"]
        consequence = None if target in ("wild", "") else self.scripts.encounters.get(target)
        text = text_of(item["text_script"])
        return Reaction(next(self._reactions), item["id"], text, desirability, tuple(effects), consequence)

    def _effect(self, item: Document) -> Effect | None:
        """Build an effect from its JSON, or return None if it has no value or no target, since the engine skips it."""
        target = item.get("Set")
        if isinstance(target, str):
            spool, to = self.scripts.spools.get(target), self.scripts.gate(item.get("to"))
            return None if spool is None or to is None else SetSpool(len(self.sources), spool, to)
        slot, to = self.scripts.slot(target), self.scripts.value(item.get("to"))
        if slot is None or to is None:
            return None
        coefficient = number(item["Set"].get("coefficient"))
        if coefficient not in (None, 1) and item.get("effect_type") == "Bounded Number Effect":
            to = op("multiply", to, Constant(coefficient or 0.0))
        return SetValue(len(self.sources), slot, to)
