"""One playthrough, a choice at a time."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.storyworld.model import Encounter, Option, Reaction, World
from sweepweave_assets.storyworld.player import NOWHERE, Player, count

End = Literal["no_options", "all_options_closed", "the_end"]

_ONLY = np.zeros(1, np.intp)


class Offer(NamedTuple):
    """An option of the current encounter, with whether it is shown and whether it can be chosen."""

    option: Option
    visible: bool
    open: bool


class Playthrough:
    """One game of a world.

    `offers` holds every option of the current `encounter`, which is None once the spools have nothing left.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.choices: list[int] = []
        self.encounters: list[Encounter] = []
        self.reactions: list[Reaction] = []
        self.encounter: Encounter | None = None
        self.offers: list[Offer] = []
        self._player = Player(world, 1)
        self._go(world.start)

    @np.errstate(all="ignore")
    def _go(self, index: int | None) -> None:
        """Enter this encounter, or for None the one that the spools select."""
        if index is None:
            index = int(self._player.select(_ONLY)[0])
        if index == NOWHERE:
            self.encounter, self.offers = None, []
            return
        self.encounter = self.world.encounters[index]
        self.encounters.append(self.encounter)
        gates = self._player.enter(self.encounter, _ONLY)
        self.offers = [
            Offer(option, bool(count(visible, _ONLY)), bool(count(can, _ONLY)))
            for option, (visible, can) in zip(self.encounter.options, gates, strict=True)
        ]

    @property
    def open_choices(self) -> list[int]:
        """The places, from 0, of the options that can be chosen now."""
        return [number for number, offer in enumerate(self.offers) if offer.open]

    @property
    def end(self) -> End | None:
        """Why the story is over, or None while it goes on."""
        if self.encounter is None:
            return "the_end"
        if not self.offers:
            return "no_options"
        return None if self.open_choices else "all_options_closed"

    @np.errstate(all="ignore")
    def choose(self, choice: int) -> Reaction:
        """Take the option at this place in the encounter's list, counting from 0, and return its reaction."""
        if self.encounter is None or self.end:
            raise BranchworkError(f"The story is over after {len(self.choices)} choices; give no more than that.")
        if choice not in self.open_choices:
            raise BranchworkError(
                f"Option {choice} cannot be chosen in {self.encounter.id!r} (choice {len(self.choices) + 1}); "
                f"choose one of {', '.join(map(str, self.open_choices))}."
            )
        [(reaction, _)] = self._player.react(self.offers[choice].option, _ONLY)
        for effect in reaction.effects:
            self._player.apply(effect, _ONLY)
        self._player.leave(self.encounter, reaction, _ONLY)
        self.choices.append(choice)
        self.reactions.append(reaction)
        self._go(reaction.consequence)
        return reaction

    @property
    def values(self) -> list[float]:
        """The present value of each of `World.slots`."""
        return self._player.values[:, 0].tolist()

    def record(self) -> dict[str, Any]:
        """Return the playthrough as JSON: its choices, encounters, reactions, final values and why it ended."""
        final: dict[str, Any] = {character.id: {} for character in self.world.characters}
        for slot, value in zip(self.world.slots, self.values, strict=True):
            path = [slot.character, slot.property, *slot.about]
            holder = final
            for key in path[:-1]:
                holder = holder.setdefault(key, {})
            holder[path[-1]] = value if math.isfinite(value) else None
        return {
            "choices": self.choices,
            "encounters": [encounter.id for encounter in self.encounters],
            "reactions": [reaction.id for reaction in self.reactions],
            "final": final,
            "end": self.end or "choices_exhausted",
        }


def play(world: World, choices: Iterable[int] = ()) -> Playthrough:
    """Start a playthrough of a world, make these choices in order, and return it."""
    playthrough = Playthrough(world)
    for choice in choices:
        playthrough.choose(choice)
    return playthrough
