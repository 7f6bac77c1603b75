"""The counts that are collected in a rehearsal, which is many random playthroughs of one world."""

from collections import Counter
from dataclasses import dataclass

from sweepweave_assets.storyworld.model import World


@dataclass(slots=True)
class EffectTally:
    """How often one effect ran, and its target's total value before and after. An active spool counts as 1."""

    ran: int = 0
    changed: int = 0
    total_before: float = 0.0
    total_after: float = 0.0

    @property
    def before(self) -> float:
        """The mean value of the effect's target before it ran."""
        return self.total_before / max(self.ran, 1)

    @property
    def after(self) -> float:
        """The mean value of the effect's target after it ran."""
        return self.total_after / max(self.ran, 1)


class Rehearsal:
    """The counts from playing a world many times at random. Each list is in the order of the parts' `index`."""

    def __init__(self, world: World, runs: int) -> None:
        self.world = world
        self.runs = runs
        self.seconds = 0.0

        # How playthroughs stopped, by the ID of their last encounter. With `never_started` these sum to `runs`.
        self.endings: Counter[str] = Counter()  # at an encounter that has no options
        self.ran_out: Counter[str] = Counter()  # the spools had nothing to offer after it
        self.lockouts: Counter[str] = Counter()  # it has options, and none could be chosen
        self.endless: Counter[str] = Counter()  # given up there, still going round
        self.never_started = 0

        self.visits = [0] * len(world.encounters)  # times entered
        self.reached = [0] * len(world.encounters)  # playthroughs that entered it
        self.considered = [0] * len(world.encounters)  # times it lay unseen in an active spool at a selection
        self.acceptable = [0] * len(world.encounters)  # and was then acceptable
        self.opened = [0] * len(world.options)
        self.shut = [0] * len(world.options)
        self.chosen = [0] * len(world.options)
        self.fired = [0] * len(world.reactions)
        # For each reaction, by the index of the next encounter; None where the spools had nothing to offer.
        self.successors: list[Counter[int | None]] = [Counter() for _ in world.reactions]
        self.effects = [EffectTally() for _ in world.effects]
        # On request, for each playthrough: encounter, reaction, encounter and so on, as indexes.
        self.paths: list[list[int]] = []

    @property
    def mean_choices(self) -> float:
        """The mean number of choices in a playthrough."""
        return sum(self.chosen) / self.runs

    @property
    def unreached(self) -> list[str]:
        """The IDs of the encounters that no playthrough entered."""
        return [encounter.id for encounter in self.world.encounters if not self.visits[encounter.index]]
