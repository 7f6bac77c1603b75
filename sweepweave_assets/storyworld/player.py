"""The rules of play, applied to many playthroughs at once. One playthrough is an array of length one."""

import operator
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sweepweave_assets.storyworld.model import (
    BOUND,
    FLOOR,
    Constant,
    Effect,
    Encounter,
    Happened,
    Operation,
    Operator,
    Option,
    Reaction,
    Read,
    Script,
    SetValue,
    SpoolActive,
    World,
)

Runs = NDArray[np.intp]  # which playthroughs a rule is applied to
Values = Any  # one value for each of them, or a scalar where it is the same for all

NOWHERE = -1
_UNSEEN, _ENTERED = -2, -1
_SHORTEST_QUEUE = 6


def _blend(x: Values, y: Values, weight: Values) -> Values:
    """Compute SweepWeave's Blend, a mean of `x` and `y` in which a weight of -1 gives `x` and 1 gives `y`."""
    share = (weight + 1) / 2
    return x * (1 - share) + y * share


OPERATIONS: dict[Operator, Callable[..., Values]] = {
    "nudge": lambda x, d: np.minimum(np.maximum(x * (1 - abs(d)) + d, -BOUND), BOUND),
    "blend": _blend,
    "mean": lambda *xs: reduce(operator.add, xs) / len(xs),
    "max": lambda *xs: reduce(np.maximum, xs),
    "min": lambda *xs: reduce(np.minimum, xs),
    "abs": abs,
    "negate": operator.neg,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
    "and": lambda *xs: reduce(operator.and_, xs),
    "or": lambda *xs: reduce(operator.or_, xs),
    "not": np.logical_not,
    "add": lambda *xs: reduce(operator.add, xs),
    "multiply": lambda *xs: reduce(operator.mul, xs),
    "equals": operator.eq,
    "if": lambda condition, then, otherwise: np.where(condition, then, otherwise)[()],
}


def count(mask: Values, among: Runs) -> int:
    """Count the playthroughs for which a condition holds, given as an array or as one value for them all."""
    return int(np.count_nonzero(mask)) if isinstance(mask, np.ndarray) else len(among) * bool(mask)


class _Queue:
    """Members of a spool whose order of preference never changes, so that only the first unseen one can be selected.

    They share their acceptability, and either share `script` as their desirability or have constant ones.
    """

    def __init__(self, encounters: list[Encounter], acceptability: Script, script: Script | None, size: int) -> None:
        self.acceptability, self.script = acceptability, script
        desires = np.array([e.desirability.value if isinstance(e.desirability, Constant) else 0.0 for e in encounters])
        order = np.argsort(-desires, kind="stable")
        self.members, self.desires = np.array([encounter.index for encounter in encounters])[order], desires[order]
        self.offers = np.zeros((2, size), np.int32)  # selections that considered it, and that found it acceptable
        self._heads = np.zeros(size, np.int32)

    def first_unseen(self, latest: NDArray[np.int32], runs: Runs) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
        """Return the place in `members` of each playthrough's first unseen encounter, and whether it has one."""
        while True:
            heads = self._heads[runs]
            seen = latest[self.members[heads], runs] != _UNSEEN
            if not (passed := seen & (heads < len(self.members) - 1)).any():
                return heads, ~seen
            self._heads[runs[passed]] += 1

    def branch(self, copies: Runs) -> None:
        """Keep the queue's state for these playthroughs, as `Player.branch` does."""
        self.offers, self._heads = self.offers[:, copies], self._heads[copies]


def _divided(world: World, members: tuple[int, ...], size: int) -> tuple[list[int], list[_Queue]]:
    """Divide a spool's encounters into those to weigh one by one, and queues that keep a long spool quick."""
    if len(members) < _SHORTEST_QUEUE:
        return list(members), []
    alike: dict[tuple[Script, Script | None], list[Encounter]] = defaultdict(list)
    for encounter in (world.encounters[member] for member in members):
        script = None if isinstance(encounter.desirability, Constant) else encounter.desirability
        alike[encounter.acceptability, script].append(encounter)
    singles = sorted(item.index for group in alike.values() if len(group) < _SHORTEST_QUEUE for item in group)
    return singles, [_Queue(group, *key, size) for key, group in alike.items() if len(group) >= _SHORTEST_QUEUE]


class Player:
    """The state of `size` playthroughs of a world, with a column for each, and the rules that change it."""

    def __init__(self, world: World, size: int) -> None:
        self.world = world
        self.values = np.array([slot.start for slot in world.slots], float)[:, None].repeat(size, axis=1)
        self.active = np.array([spool.starts_active for spool in world.spools], bool)[:, None].repeat(size, axis=1)
        # The reaction that ended the latest visit to each encounter. The engine forgets earlier visits.
        self.latest = np.full((len(world.encounters), size), _UNSEEN, np.int32)
        self._offers = np.zeros((len(world.encounters), 2), np.int64)  # made before its first visit
        self._spools = [_divided(world, spool.members, size) for spool in world.spools]
        self._queues_of: dict[int, list[_Queue]] = defaultdict(list)
        for queue in chain.from_iterable(queues for _, queues in self._spools):
            for member in queue.members.tolist():
                self._queues_of[member].append(queue)

    def branch(self, copies: Runs) -> None:
        """Replace the playthroughs with copies of these ones, any of which may be named several times."""
        self.values, self.active, self.latest = self.values[:, copies], self.active[:, copies], self.latest[:, copies]
        for queue in chain.from_iterable(queues for _, queues in self._spools):
            queue.branch(copies)

    def evaluate(self, script: Script, runs: Runs) -> Values:
        """Compute a script's value in each of these playthroughs."""
        if isinstance(script, Constant):
            return script.value
        if isinstance(script, Read):
            stored = self.values[script.slot][runs]
            return stored if script.coefficient == 1 else stored * script.coefficient
        if isinstance(script, Operation):
            return OPERATIONS[script.operator](*[self.evaluate(operand, runs) for operand in script.operands])
        if isinstance(script, SpoolActive):
            return self.active[script.spool][runs]
        return self._happened(script, runs)

    def _happened(self, event: Happened, runs: Runs) -> Values:
        """Return, for each playthrough, whether its latest visit to an encounter matches this event."""
        latest = self.latest[event.encounter][runs]
        happened = latest != _UNSEEN if event.reaction is None else latest == event.reaction
        if event.option is not None:
            reactions = self.world.options[event.option].reactions
            happened &= (latest >= reactions[0].index) & (latest <= reactions[-1].index)
        return happened

    def seen(self, encounter: int, runs: Runs) -> NDArray[np.bool_]:
        """Return whether each of these playthroughs has visited an encounter."""
        return self.latest[encounter][runs] != _UNSEEN

    def select(self, runs: Runs) -> Runs:
        """Return each playthrough's next encounter from the active spools, or NOWHERE where there is none."""
        best = np.full(len(runs), FLOOR)
        chosen, source = np.full(len(runs), NOWHERE), np.full(len(runs), NOWHERE)
        for number, (singles, queues) in enumerate(self._spools):
            places = self.active[number][runs].nonzero()[0]
            if not len(places):
                continue
            within = runs[places]
            for member in singles:
                encounter = self.world.encounters[member]
                candidate = self.latest[member][within] == _UNSEEN
                if not (considered := count(candidate, within)):
                    continue
                candidate &= self.evaluate(encounter.acceptability, within)
                at = places[candidate]
                self._offers[member] += considered, len(at)
                if not len(at):
                    continue
                desire, rival = self.evaluate(encounter.desirability, runs[at]), best[at]
                best[at] = np.fmax(desire, rival)
                won = at[desire > rival]
                chosen[won], source[won] = member, number
            for queue in queues:
                heads, candidate = queue.first_unseen(self.latest, within)
                candidate &= self.evaluate(queue.acceptability, within)
                queue.offers[0][within] += 1
                queue.offers[1][within] += candidate
                at, heads = places[candidate], heads[candidate]
                desire = queue.desires[heads] if queue.script is None else self.evaluate(queue.script, runs[at])
                members, rival = queue.members[heads], best[at]
                wins = (desire > rival) | ((desire == rival) & (source[at] == number) & (members < chosen[at]))
                best[at] = np.fmax(desire, rival)
                chosen[at[wins]], source[at[wins]] = members[wins], number
        return chosen

    def offers(self) -> list[list[int]]:
        """Count, for each encounter, how often the spools considered it and how often it was then acceptable."""
        totals = self._offers.copy()
        for encounter, queues in self._queues_of.items():
            unseen = self.latest[encounter] == _UNSEEN
            totals[encounter] += sum(queue.offers[:, unseen].sum(axis=1) for queue in queues)
        return totals.tolist()

    def enter(self, encounter: Encounter, runs: Runs) -> list[tuple[Values, Values]]:
        """Start a visit to an encounter, and return whether each option is visible and whether it can be chosen.

        The gates are read before the visit is recorded.
        """
        gates = []
        for option in encounter.options:
            visible = self.evaluate(option.visibility, runs)
            gates.append((visible, visible & self.evaluate(option.performability, runs)))
        for queue in self._queues_of.get(encounter.index, ()):
            self._offers[encounter.index] += queue.offers[:, runs[~self.seen(encounter.index, runs)]].sum(axis=1)
        self.latest[encounter.index][runs] = _ENTERED
        return gates

    def react(self, option: Option, runs: Runs) -> list[tuple[Reaction, Runs]]:
        """Choose the most desirable reaction to an option in each playthrough, and group the playthroughs by it.

        Ties go to the first reaction.
        """
        if len(option.reactions) == 1:
            return [(option.reactions[0], runs)]
        best: Values = FLOOR
        pick = np.zeros(len(runs), np.intp)
        for number, reaction in enumerate(option.reactions):
            desire = self.evaluate(reaction.desirability, runs)
            if number:
                pick[desire > best] = number
            best = np.fmax(desire, best)
        groups = [(reaction, runs[pick == number]) for number, reaction in enumerate(option.reactions)]
        return [group for group in groups if len(group[1])]

    def apply(self, effect: Effect, runs: Runs) -> tuple[NDArray[Any], Values]:
        """Run an effect, and return what its target held before and holds now."""
        row = self.values[effect.slot] if isinstance(effect, SetValue) else self.active[effect.spool]
        before = row[runs]
        row[runs] = after = self.evaluate(effect.to, runs)
        return before, after

    def leave(self, encounter: Encounter, reaction: Reaction, runs: Runs) -> None:
        """Record the reaction that ended a visit to an encounter. The engine does so only after its effects."""
        self.latest[encounter.index][runs] = reaction.index
