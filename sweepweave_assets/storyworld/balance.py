"""Summarises a rehearsal for an author who is balancing a world's endings and gates."""

from collections import Counter, defaultdict
from typing import Any

from sweepweave_assets.storyworld.model import TRUE, World
from sweepweave_assets.storyworld.rehearsal import rehearse
from sweepweave_assets.storyworld.tally import Rehearsal

RARE = 0.01
TRACED_RUNS = 4000
FLAGS = {"rare": "under 1%", "dominant": "too dominant"}


def dominant_share(endings: int) -> float:
    """Return the share of playthroughs above which one of this many endings is too common.

    It is twice an even share, kept between 30% and 80%.
    """
    return min(0.8, max(0.3, 2 / endings))


def _gate(kind: str, name: str, encounter: str, opened: int, tested: int) -> dict[str, Any]:
    """Describe one gate, with how often it was tested and the share of those times that it was open."""
    return {
        "kind": kind,
        "id": name,
        "encounter": encounter,
        "tested": tested,
        "open": opened / tested if tested else None,
    }


def _gates(result: Rehearsal) -> list[dict[str, Any]]:
    """List each gated encounter and option, with how often it was open in the rehearsal."""
    gates = []
    for encounter in result.world.encounters:
        at = encounter.index
        if encounter.acceptability != TRUE and result.considered[at]:
            gates.append(_gate("encounter", encounter.id, encounter.id, result.acceptable[at], result.considered[at]))
        gates += [
            _gate("option", option.id, encounter.id, result.opened[option.index], result.visits[at])
            for option in encounter.options
            if option.gated
        ]
    return gates


def _flags(result: Rehearsal, endings: dict[str, float]) -> list[dict[str, Any]]:
    """List the endings that are too rare or too common."""
    shares = endings | {e.id: 0.0 for e in result.world.encounters if not e.options and e.id not in endings}
    return [
        {"ending": name, "share": share, "flag": "rare" if share < RARE else "dominant"}
        for name, share in shares.items()
        if share < RARE or (len(shares) > 1 and share > dominant_share(len(shares)))
    ]


def last_choice_predicts_ending(world: World, runs: int = TRACED_RUNS, seed: int = 0) -> float | None:
    """Measure how far the last choice alone decides the ending, or return None if there are no choices.

    It is the share of playthroughs that stop where their last option most often leads.
    """
    option_of = {reaction.index: option.index for option in world.options for reaction in option.reactions}
    stops: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for path in rehearse(world, min(runs, TRACED_RUNS), seed, paths=True).paths:
        if reactions := path[1::2]:
            stops[option_of[reactions[-1]]][path[::2][-1]] += 1
    played = sum(counts.total() for counts in stops.values())
    return sum(max(counts.values()) for counts in stops.values()) / played if played else None


def balance(result: Rehearsal) -> dict[str, Any]:
    """Summarise a rehearsal as JSON: the share of each ending and lock-out, the gates and what is never reached.

    Shares are of all playthroughs, by the ID of the last encounter. `ran_out` is a part of `endings`.
    """

    def shares(counts: Counter[str]) -> dict[str, float]:
        """Turn counts into shares of all the playthroughs, the largest first."""
        return {name: count / result.runs for name, count in sorted(counts.items(), key=lambda c: (-c[1], c[0]))}

    endings = shares(result.endings + result.ran_out)
    return {
        "runs": result.runs,
        "seconds": result.seconds,
        "mean_choices": result.mean_choices,
        "endings": endings,
        "ran_out": shares(result.ran_out),
        "lockouts": shares(result.lockouts),
        "endless": shares(result.endless),
        "never_started": result.never_started / result.runs,
        "never_reached": result.unreached,
        "gates": _gates(result),
        "flags": _flags(result, endings),
    }
