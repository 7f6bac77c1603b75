"""Plays a world many times at random, from a seed.

Playthroughs queue at encounters, and each queue is played as one array. Queues are taken in story order, so a
world without loops visits each encounter once for all its playthroughs, however they came there. Every playthrough
draws from a random stream of its own, so neither that order nor unreachable content can change its choices.
"""

import time
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from sweepweave_assets.storyworld.links import story_order, traps
from sweepweave_assets.storyworld.model import Encounter, Reaction, World
from sweepweave_assets.storyworld.player import NOWHERE, Player, Runs, Values, count
from sweepweave_assets.storyworld.tally import Rehearsal

MAX_REPEATS = 500  # returns to encounters already seen, after which a playthrough counts as endless
_MAX_REPEATS_IN_TRAP = 10  # where no link leads out, there is nothing to wait for

_CELLS = 2**22  # of state held at once, which keeps memory flat in the number of runs
_WIDEST = 2**15
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's MMIX generator
_HALF = np.uint64(32)


def rehearse(world: World, runs: int = 256, seed: int = 0, *, paths: bool = False) -> Rehearsal:
    """Play a world `runs` times with random choices, and count what happens. `paths` also keeps each path."""
    began = time.perf_counter()
    tally = Rehearsal(world, runs)
    random = np.random.default_rng(seed % 2**64)
    width = max(256, min(_WIDEST, _CELLS // (len(world.encounters) + len(world.slots) + 1)))
    with np.errstate(all="ignore"):
        for done in range(0, runs, width):
            streams = random.integers(2**64, size=min(width, runs - done), dtype=np.uint64)
            _Cohort(tally, streams, paths).play()
    tally.seconds = time.perf_counter() - began
    return tally


def _joined(parts: list[Runs]) -> Runs:
    """Join arrays of playthroughs into one."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class _Cohort:
    """A group of playthroughs that are played together, as arrays."""

    def __init__(self, tally: Rehearsal, streams: NDArray[np.uint64], paths: bool) -> None:
        self.tally, self.world, self.streams = tally, tally.world, streams
        self.player = Player(self.world, len(streams))
        self.queues: dict[int | None, list[Runs]] = defaultdict(list)  # None waits for the spools
        self.repeats = np.zeros(len(streams), np.intp)
        self.last_reaction = np.full(len(streams), NOWHERE)
        self.paths: list[list[int]] = [[] for _ in streams] if paths else []
        self.traps = traps(self.world)
        self.owner = [e.id for e in self.world.encounters for option in e.options for _ in option.reactions]

    def play(self) -> None:
        """Play every playthrough of the group to its end, and add the counts to the tally."""
        order = story_order(self.world)
        self.queues[self.world.start].append(np.arange(len(self.streams)))
        while self.queues:
            if None in self.queues:
                self._select(_joined(self.queues.pop(None)))
            for index in order:
                if index in self.queues:
                    self._visit(self.world.encounters[index], _joined(self.queues.pop(index)))
        for index, (considered, acceptable) in enumerate(self.player.offers()):
            self.tally.considered[index] += considered
            self.tally.acceptable[index] += acceptable
        self.tally.paths += self.paths

    def _select(self, runs: Runs) -> None:
        """Have the spools choose the next encounter for these playthroughs, and queue them there."""
        chosen = self.player.select(runs)
        reactions = self.last_reaction[runs]
        keys = chosen * (len(self.owner) + 1) + reactions
        order = keys.argsort()
        keys, runs = keys[order], runs[order]
        starts = [0, *((keys[1:] != keys[:-1]).nonzero()[0] + 1).tolist()]
        firsts = order[starts]
        ends = [*starts[1:], len(runs)]
        for start, end, reaction, successor in zip(
            starts, ends, reactions[firsts].tolist(), chosen[firsts].tolist(), strict=True
        ):
            if successor != NOWHERE:
                self.queues[successor].append(runs[start:end])
            elif reaction != NOWHERE:
                self.tally.ran_out[self.owner[reaction]] += end - start
            else:
                self.tally.never_started += end - start
            if reaction != NOWHERE:
                self.tally.successors[reaction][None if successor == NOWHERE else successor] += end - start

    def _visit(self, encounter: Encounter, runs: Runs) -> None:
        """Take playthroughs through one encounter: choose an option for each, and play its reaction."""
        tally = self.tally
        again = runs[self.player.seen(encounter.index, runs)]
        tally.reached[encounter.index] += len(runs) - len(again)
        if len(again):
            self.repeats[again] += 1
            going = self.repeats[runs] <= (_MAX_REPEATS_IN_TRAP if encounter.index in self.traps else MAX_REPEATS)
            if given_up := len(runs) - count(going, runs):
                tally.endless[encounter.id] += given_up
                if not len(runs := runs[going]):
                    return
        tally.visits[encounter.index] += len(runs)
        self._trace(runs, encounter.index)
        gates = [can for _, can in self.player.enter(encounter, runs)]
        if not gates:
            tally.endings[encounter.id] += len(runs)
            return
        locked_out = len(runs)
        for option, can, takers in zip(encounter.options, gates, self._choose(gates, runs), strict=True):
            opened = count(can, runs)
            tally.opened[option.index] += opened
            tally.shut[option.index] += len(runs) - opened
            tally.chosen[option.index] += len(takers)
            locked_out -= len(takers)
            if len(takers):
                for reaction, group in self.player.react(option, takers):
                    self._fire(encounter, reaction, group)
        if locked_out:
            tally.lockouts[encounter.id] += locked_out

    def _choose(self, gates: list[Values], runs: Runs) -> list[Runs]:
        """Pick one open option at random for each playthrough, and return the playthroughs that take each option."""
        self.streams[runs] = draw = self.streams[runs] * _MULTIPLIER + _INCREMENT
        pick = ((draw >> _HALF).view(np.int64) * sum(gates)) >> 32
        takers, earlier = [], 0
        for can in gates:
            takers.append(runs[pick == earlier if can is True else (pick == earlier) & can])
            earlier = earlier + can
        return takers

    def _fire(self, encounter: Encounter, reaction: Reaction, runs: Runs) -> None:
        """Apply a reaction's effects in these playthroughs, and queue them for the next encounter."""
        self.tally.fired[reaction.index] += len(runs)
        self._trace(runs, reaction.index)
        for effect in reaction.effects:
            before, after = self.player.apply(effect, runs)
            tally = self.tally.effects[effect.index]
            tally.ran += len(runs)
            tally.changed += count(before != after, runs)
            tally.total_before += float(np.add.reduce(before))
            tally.total_after += float(np.add.reduce(after) if isinstance(after, np.ndarray) else after * len(runs))
        self.player.leave(encounter, reaction, runs)
        self.queues[reaction.consequence].append(runs)
        if reaction.consequence is None:
            self.last_reaction[runs] = reaction.index
        else:
            self.tally.successors[reaction.index][reaction.consequence] += len(runs)

    def _trace(self, runs: Runs, index: int) -> None:
        """Add an encounter or a reaction to these playthroughs' paths, if paths are being kept."""
        if self.paths:
            for run in runs.tolist():
                self.paths[run].append(index)
