"""Rewrites a file's JSON with only what the engine supports, so that it plays as its author meant."""

from dataclasses import replace as changed
from typing import Any

import numpy as np

from sweepweave_assets.storyworld.findings import Place, named
from sweepweave_assets.storyworld.layout import add_spool
from sweepweave_assets.storyworld.model import (
    BOUND,
    FLOOR,
    TRUE,
    Constant,
    Document,
    Encounter,
    Operation,
    Option,
    Reaction,
    Read,
    Script,
    SetValue,
    Slot,
)
from sweepweave_assets.storyworld.parser import Reading
from sweepweave_assets.storyworld.player import Player
from sweepweave_assets.storyworld.repair.arithmetic import UNIT, Rewriter
from sweepweave_assets.storyworld.repair.cast import write_cast
from sweepweave_assets.storyworld.repair.naming import fresh, rename_repeats
from sweepweave_assets.storyworld.repair.positions import spread
from sweepweave_assets.storyworld.repair.writing import ScriptWriter, keep_original, replace
from sweepweave_assets.storyworld.scripts import op
from sweepweave_assets.storyworld.texts import is_fixed, text_of, text_script

UNREADABLE = "Part of a script means nothing in any known dialect, and was left out"
DROPPED = "An effect has no target or no value in any known dialect, and was left out"
ONE_WORDING = "The engine cannot vary a text, so it keeps its fallback wording"

_FIRST = np.zeros(1, np.intp)


def _clears_floor(script: Script) -> bool:
    """Return whether a desirability is certain to be above -1, at or under which the engine never selects."""
    if isinstance(script, Operation) and script.operator == "if":
        return all(map(_clears_floor, script.operands[1:]))
    return isinstance(script, Constant) and script.value > FLOOR


def _clamped_in_order(rivals: list[Script]) -> list[Script]:
    """Clamp competing desirabilities to the bounds, if they are all constant and that keeps their order."""
    values = [rival.value for rival in rivals if isinstance(rival, Constant)]
    clamped = [min(max(value, -BOUND), BOUND) for value in values]
    return list(map(Constant, clamped)) if len(values) == len(rivals) and len({*clamped}) == len({*values}) else rivals


class Mending:
    """Rewrites `reading.layout` in place so that the engine plays it as it was meant.

    `changes` says what was done, and `approximations` has the places of each way in which it is not exact.
    """

    def __init__(self, reading: Reading) -> None:
        self.world, self.layout, self.scale = reading.world, reading.layout, reading.scale
        self.changes: list[str] = []
        self.approximations: dict[str, list[str]] = {}
        self._effects = dict(zip(map(id, reading.sources), self.world.effects, strict=True))
        self._unreadable = {id(node) for node in reading.scripts.unreadable}
        self._rewriter = Rewriter(self.world)
        owner = self.world.characters[0].id if self.world.characters else "narrator"
        self._unit = Slot(owner, fresh("Repair_Constant", {item.id for item in self.world.properties}), (), UNIT)
        self._writer = ScriptWriter(self.layout, (*self.world.slots, self._unit))

    def run(self) -> None:
        """Mend the whole file: its IDs, texts, scripts, spools, positions and cast."""
        if renamed := rename_repeats(self.layout):
            self.changes.append(f"Renamed what shared or could not have its ID: {', '.join(renamed)}.")
        if self.scale != 1:
            self.changes.append(f"Divided amounts and thresholds by {self.scale:g}, to fit between -0.99 and 0.99.")
        if any(note.kind == "listed_only" for note in self.world.notes):
            self.changes.append("Connected encounters to the spools that list them.")
        if "about_text" in self.layout:
            self._text(self.layout, "about_text", ("file", "header"))
        self._encounters(self._with_opening())
        self._list_members()
        spread(self.layout, self.world)
        slots = self.world.slots
        if self._rewriter.unit in self._writer.slots_read:
            slots += (self._unit,)
            self.changes.append(
                f"Gave {self._unit.character} the property {self._unit.property}, which must stay at {UNIT}: "
                "scripts multiply it to get numbers that the engine would clamp as constants."
            )
        cast = {character["id"] for character in self.layout["characters"]}
        if added := [character.id for character in self.world.characters if character.id not in cast]:
            self.changes.append(f"Added characters that scripts name and the cast lacks: {', '.join(added)}.")
        write_cast(self.layout, self.world, slots, self.scale)

    def _with_opening(self) -> list[Encounter]:
        """Return the encounters, with the intended first one changed so that the engine starts with it."""
        encounters, start, player = list(self.world.encounters), self.world.start, Player(self.world, 1)
        if start is None or player.select(_FIRST)[0] == start:
            return encounters
        rivals = [float(np.max(player.evaluate(other.desirability, _FIRST))) for other in encounters]
        best = max([0.0, *rivals[:start], *rivals[start + 1 :]])
        encounters[start] = changed(encounters[start], acceptability=TRUE, desirability=Constant(round(best + 0.05, 2)))
        item = self.layout["encounters"][start]
        if not any(spool.starts_active and start in spool.members for spool in self.world.spools):
            name = fresh("opening", {spool["id"] for spool in self.layout["spools"]})
            add_spool(self.layout, name, active=True)
            item["connected_spools"].append(name)
        self.changes.append(f"Made {item['id']} the encounter that the engine starts with.")
        return encounters

    def _list_members(self) -> None:
        """Write each spool's own list, which the engine ignores and the community's tools rely on."""
        members: dict[str, dict[str, None]] = {spool["id"]: {} for spool in self.layout["spools"]}
        for encounter in self.layout["encounters"]:
            for name in encounter["connected_spools"]:
                members[name][encounter["id"]] = None
        for spool in self.layout["spools"]:
            own = members[spool["id"]]
            spool["encounters"] = list(dict.fromkeys([*(name for name in spool["encounters"] if name in own), *own]))

    def _approximate(self, how: str, place: Place) -> None:
        """Record that a place could not be rewritten exactly, and why."""
        self.approximations.setdefault(how, []).append(named(place))

    def _put(self, item: Document, key: str, script: Script, place: Place) -> None:
        """Write a rewritten script into the file, and record any way in which it is approximate."""
        ways = [*self._rewriter.inexact, *[UNREADABLE] * (id(item.get(key)) in self._unreadable)]
        for how in ways:
            self._approximate(how, (*place, key))
        replace(item, key, self._writer.node(script), lossy=bool(ways))

    def _gate(self, item: Document, key: str, script: Script, place: Place) -> None:
        """Rewrite a condition for the engine, and write it into the file."""
        self._put(item, key, self._rewriter.boolean(script), place)

    def _text(self, item: Document, key: str, place: Place) -> None:
        """Replace a text script with a plain string, and record it if a wording is lost."""
        if lossy := not is_fixed(item[key]):
            self._approximate(ONE_WORDING, (*place, key))
        replace(item, key, text_script(text_of(item[key])), lossy=lossy)

    def _encounters(self, encounters: list[Encounter]) -> None:
        """Rewrite every encounter's text, condition and desirability, and its options."""
        ranks = _clamped_in_order([encounter.desirability for encounter in encounters])
        scale = self._rewriter.common_scale(ranks)
        if scale != 1:
            self.changes.append(f"Divided every encounter's desirability by {1 / scale:g}, which keeps their order.")
        for encounter, rank, item in zip(encounters, ranks, self.layout["encounters"], strict=True):
            place, gate = ("encounter", item["id"]), encounter.acceptability
            if scale != 1 and not _clears_floor(rank):
                # Scaling would lift a desirability of -1 or less over the engine's floor.
                above = op("gt", rank, Constant(FLOOR))
                gate = above if gate == TRUE else op("and", gate, above)
            self._text(item, "text_script", place)
            self._gate(item, "acceptability_script", gate, place)
            self._put(item, "desirability_script", self._rewriter.number(rank, scale), place)
            for option, written in zip(encounter.options, item["options"], strict=True):
                self._option(option, written)

    def _option(self, option: Option, item: Document) -> None:
        """Rewrite an option's text and gates, and its reactions."""
        place = ("option", item["id"])
        self._text(item, "text_script", place)
        self._gate(item, "visibility_script", option.visibility, place)
        self._gate(item, "performability_script", option.performability, place)
        ranks = _clamped_in_order([reaction.desirability for reaction in option.reactions])
        if self._rewriter.common_scale(ranks) != 1 and len(ranks) > 1 and not any(map(_clears_floor, ranks)):
            # The first reaction answers when none is above the floor, and the floor is scaled with them.
            ranks[0] = op("max", ranks[0], Constant(FLOOR))
        scale = self._rewriter.common_scale(ranks)
        for reaction, rank, written in zip(option.reactions, ranks, item["reactions"], strict=True):
            self._put(written, "desirability_script", self._rewriter.number(rank, scale), ("reaction", written["id"]))
            self._reaction(reaction, written)

    def _reaction(self, reaction: Reaction, item: Document) -> None:
        """Rewrite a reaction's text, link and effects, and drop effects that mean nothing."""
        place = ("reaction", item["id"])
        self._text(item, "text_script", place)
        if reaction.consequence is not None:
            item["consequence_id"] = self.layout["encounters"][reaction.consequence]["id"]
        elif item["consequence_id"] is not None and item["consequence_id"] != "wild":
            keep_original(item, "consequence_id")
            item["consequence_id"] = "wild"
        kept: list[Any] = []
        for number, written in enumerate(item["after_effects"], 1):
            at = (*place, f"effect {number}")
            if (effect := self._effects.get(id(written))) is None:
                self._approximate(DROPPED, at)
                keep_original(item, "after_effects")
                continue
            kept.append(written)
            if isinstance(effect, SetValue):
                written["effect_type"] = "Bounded Number Effect"
                replace(written, "Set", self._writer.node(Read(effect.slot)))
                self._put(written, "to", self._rewriter.number(effect.to), at)
            else:
                written["effect_type"], written["Set"] = "Spool Effect", self.layout["spools"][effect.spool]["id"]
                self._gate(written, "to", effect.to, at)
        item["after_effects"] = kept
