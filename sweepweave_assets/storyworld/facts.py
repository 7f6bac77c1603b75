"""How a world file marks its facts and its cloned passages.

Both marks are in IDs, which the SweepWeave editor keeps when it saves a file.

- A fact is a property whose ID starts with `fact_`. Its name says in words what is true, as in `You hold the check`.
  It is 0 until a reaction sets it.
- The engine has no conditional text, so a scene whose words depend on facts is cloned for each wording. The clones of
  `scene_3` are `scene_3__2`, `scene_3__3` and so on, and their options and reactions have the same suffix.
"""

import re
from collections.abc import Iterator

from sweepweave_assets.storyworld.model import Encounter, Operation, Option, Reaction, Read, Script, SetValue, World

SET = 0.99
"""The value of a fact that is true."""

_CLONE = re.compile(r"__\d+$")
_REVERSING = ("not", "negate", "lt", "lte")


def clone_id(original: str, number: int) -> str:
    """Return the ID of a passage in the clone with this number. The first clone, number 1, keeps the original ID."""
    return original if number == 1 else f"{original}__{number}"


def original_id(passage_id: str) -> str:
    """Return the ID that all the clones of an encounter, an option or a reaction share."""
    return _CLONE.sub("", passage_id)


def facts_set(world: World, reaction: Reaction) -> list[str]:
    """Return the names of the facts that a reaction makes true."""
    names = world.facts
    return [names[effect.slot] for effect in reaction.effects if isinstance(effect, SetValue) and effect.slot in names]


def facts_needed(world: World, part: Encounter | Option | Reaction) -> dict[str, bool]:
    """Return the facts that decide whether the player meets a passage, each with the value that it must have.

    A reaction that needs none is the one that happens when no earlier reaction of its option fits.
    """
    match part:
        case Encounter():
            scripts = [part.acceptability, part.desirability]
        case Option():
            scripts = [part.visibility, part.performability]
        case Reaction():
            scripts = [part.desirability]
    names = world.facts
    return {names[slot]: wanted for script in scripts for slot, wanted in _reads(script) if slot in names}


def _reads(script: Script, wanted: bool = True) -> Iterator[tuple[int, bool]]:
    """Yield each slot that a script reads, and whether a higher value there favours the script."""
    if isinstance(script, Read):
        yield script.slot, wanted
    elif isinstance(script, Operation):
        for operand in script.operands:
            yield from _reads(operand, wanted != (script.operator in _REVERSING))
