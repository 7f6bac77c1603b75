"""Turns a storyworld of any dialect into a file that the engine loads whole and plays as its author meant."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic_core import to_json

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld import Playthrough, World, parse_world, rehearse
from sweepweave_assets.storyworld.diagnostics import diagnose
from sweepweave_assets.storyworld.layout import meant_start
from sweepweave_assets.storyworld.parser import Nudge, Reading, meant_reading
from sweepweave_assets.storyworld.repair.accounting import account
from sweepweave_assets.storyworld.repair.mending import Mending
from sweepweave_assets.storyworld.source import MAX_BYTES

__all__ = ["Repair", "repair", "same_paths"]

_TOO_DEEP = "A script nests too deeply to be rewritten; split it."


@dataclass(frozen=True)
class Repair:
    """A repaired file, with what was changed, approximated and lost."""

    text: str  # of the repaired file
    world: World  # read back from `text`
    meant: World  # the original, as its author meant it
    changes: list[str]  # exact, but more than bookkeeping and vocabulary
    inexact: dict[str, list[str]]  # the places of each kind of approximation
    lost: list[str]  # what the input has and the repaired world does not play
    nudge: Nudge

    @property
    def approximations(self) -> list[str]:
        """Every way in which the repaired world is not the original, losses included."""
        inexact = [f"{how}: {place}." for how, places in self.inexact.items() for place in places]
        return inexact + [f"Not carried over: {what}" for what in self.lost]


def repair(original: World, *, indent: bool = False, nudge: Nudge | None = None) -> Repair:
    """Rewrite a world as a file that the engine loads whole and plays as its author meant.

    Raise an error if most of its prose would be lost. `nudge` says which meaning Nudge has, if that is known.
    """
    reading = meant_reading(original.document, diagnose(original.document), nudge)
    if Playthrough(reading.world).encounter is None and (start := meant_start(reading.layout)) is not None:
        reading.world = replace(reading.world, start=reading.scripts.encounters[start])
    mending = Mending(reading)
    try:
        with np.errstate(all="ignore"):
            mending.run()
    except RecursionError:
        raise BranchworkError(_TOO_DEEP) from None
    text = _written(reading.layout, indent)
    world = parse_world(text, "The repaired file")
    if world.problems:
        raise BranchworkError(f"This must be mended by hand before the rest can be repaired: {world.problems[0]}")
    found = account(original.document, world, reading.world.start)
    if found.mostly_lost:
        raise BranchworkError(
            f"Most of this file's prose ({found.unread_passages:,} passages) lies under keys that no known layout has; "
            f"move it to text_script, options and reactions. The first loss: {found.lost[0]}"
        )
    taken: Nudge = "additive" if reading.scripts.additive else "damped"
    changes = [*_nudge_reading(reading), *mending.changes]
    return Repair(text, world, reading.world, changes, mending.approximations, found.lost, taken)


def _nudge_reading(reading: Reading) -> list[str]:
    """Return a sentence on which meaning of Nudge was taken, unless it is the engine's and changes nothing."""
    reached, additive = reading.endings_reached, reading.scripts.additive and reading.scripts.nudges
    if not additive and len({*reached.values()}) < 2:
        return []
    how = "x + d, as the community's balancing script does" if additive else "the engine does, damped near the bounds"
    if not reached:
        return [f"Read Nudge as {how}."]
    rarely = reached["additive"][0] == reached["damped"][0]
    counts = [reached[name][rarely] for name in ("additive", "damped")]
    who = "at least 1% of playthroughs reach each of" if rarely else "play reaches"
    return [f"Read Nudge as {how}; {who} {counts[0]} endings when it is additive and {counts[1]} when damped."]


def _written(document: object, indent: bool) -> str:
    """Return the repaired file's JSON text, indented if that is asked for and fits the size limit."""
    try:
        data = to_json(document, indent=2 if indent else None, inf_nan_mode="null")
    except ValueError:
        raise BranchworkError(_TOO_DEEP) from None
    return _written(document, False) if indent and len(data) >= MAX_BYTES else data.decode() + "\n" * indent


def same_paths(before: World, after: World, runs: int, seed: int = 0) -> int:
    """Count the seeded playthroughs that meet the same encounters and reactions in both worlds."""
    first, second = (rehearse(world, runs, seed, paths=True).paths for world in (before, after))
    return sum(one == other for one, other in zip(first, second, strict=True))
