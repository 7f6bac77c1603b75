"""Finds whether any way of playing a world locks or never ends.

Random play misses a lock at the end of one path in a million, and always strays out of a loop that has an exit. So
where the links alone do not rule both out, every open option is taken from every state, a turn at a time.
"""

from graphlib import CycleError, TopologicalSorter

import numpy as np

from branchwork_resources.phrases import listed
from sweepweave_assets.scoring.verdict import Fault
from sweepweave_assets.storyworld import Encounter, Option, Rehearsal, World
from sweepweave_assets.storyworld.player import NOWHERE, Player, Runs

WIDTH = 512
"""The most states that are followed from one encounter in one turn. If there are more, a sample is followed."""
RETURNS = 200
"""Play counts as endless once it has taken this many more turns than it has met encounters."""


def play_faults(played: Rehearsal) -> list[Fault]:
    """Return a fault if play cannot start, can reach a scene with no open option, or can go on for ever."""
    if played.never_started:
        return [Fault("never starts", "No encounter can be shown first, so there is nothing to play.")]
    locks, loops = sorted(played.lockouts), sorted(played.endless)
    if not locks and not loops and _might_lock_or_loop(played.world):
        locks, loops = _search(played.world)
    faults = []
    if locks:
        faults.append(Fault("can lock", f"Play can lock: every option can be shut at once in {listed(locks)}."))
    if loops:
        faults.append(Fault("can loop", f"Play can go round for ever, through {listed(loops)}."))
    return faults


def _might_lock_or_loop(world: World) -> bool:
    """Return whether play might lock or loop. Spools never repeat an encounter, so a loop needs direct links."""
    if any(e.options and all(option.gated for option in e.options) for e in world.encounters):
        return True
    links = {e.index: {r.consequence for option in e.options for r in option.reactions} for e in world.encounters}
    try:
        TopologicalSorter(links).prepare()
    except CycleError:
        return True
    return False


@np.errstate(all="ignore")
def _search(world: World) -> tuple[list[str], list[str]]:
    """Return the IDs of the encounters at which play locks, and of those that it is still going round."""
    player = Player(world, 1)
    places = np.array([NOWHERE if world.start is None else world.start])
    met: set[int] = set()
    turn = 0
    while True:
        waiting = (places == NOWHERE).nonzero()[0]
        places[waiting] = player.select(waiting)
        current = [world.encounters[index] for index in np.unique(places) if index != NOWHERE]
        current = [encounter for encounter in current if encounter.options]
        met.update(encounter.index for encounter in current)
        if not current or (turn := turn + 1) > len(met) + RETURNS:
            return [], [encounter.id for encounter in current]
        moves = []
        for encounter in current:
            runs = _sample(player, (places == encounter.index).nonzero()[0])
            gates = [np.broadcast_to(can, len(runs)) for _, can in player.enter(encounter, runs)]
            if not np.any(gates, axis=0).all():
                return [encounter.id], []
            moves += [(encounter, option, runs[can]) for option, can in zip(encounter.options, gates, strict=True)]
        places = _branch(player, moves)


def _sample(player: Player, runs: Runs) -> Runs:
    """Return about `WIDTH` of the states: a random sample, and those with the highest and lowest of each value."""
    if len(runs) <= WIDTH:
        return runs
    values = player.values[:, runs]
    totals = values.sum(axis=0)
    spread = np.random.default_rng(0).choice(len(runs), WIDTH, replace=False)
    extremes = [values.argmin(axis=1), values.argmax(axis=1), [totals.argmin(), totals.argmax()]]
    return runs[np.unique(np.concatenate([spread, *extremes]))]


def _branch(player: Player, moves: list[tuple[Encounter, Option, Runs]]) -> Runs:
    """Give each move its own copy of the states that it starts from, make it, and return where each copy leads."""
    copies = np.concatenate([runs for *_, runs in moves])
    player.branch(copies)
    places, start = np.full(len(copies), NOWHERE), 0
    for encounter, option, runs in moves:
        for reaction, group in player.react(option, np.arange(start, start + len(runs))):
            for effect in reaction.effects:
                player.apply(effect, group)
            player.leave(encounter, reaction, group)
            if reaction.consequence is not None:
                places[group] = reaction.consequence
        start += len(runs)
    return places
