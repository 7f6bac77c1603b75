"""Score outcomes against a tree (the open form), or against probabilities for candidates (the closed form)."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from psychohistory_assets.cases.case import Case, wording
from psychohistory_assets.scoring.matching.matcher import Matcher, Pair
from psychohistory_assets.scoring.scored import FLOOR, Match, Scored
from psychohistory_assets.tree import Node

_KINDS: tuple[Match, ...] = ("exact", "semantic")


def rivals(case: Case, index: int) -> tuple[str, ...]:
    """Return the events that a prediction must not also match: the seed, earlier outcomes and false alternatives."""
    return case.seed.event, *case.before(index), *case.outcomes[index].alternatives


def score_tree(matcher: Matcher, case: Case, tree: Node) -> list[Scored]:
    """Score each outcome of a case against the tree's nodes at its depth.

    After a match, only the children of the matching nodes count, each parent weighted by its share of their
    probability. After a miss, every node at the next depth counts, with the probability of its whole path.
    """
    scores = []
    level, matched = [(tree, 1.0)], [(tree, 1.0)]
    for index in range(len(case.outcomes)):
        level = _children(level)
        total = math.fsum(mass for _, mass in matched)
        offered = _children([(node, mass / total) for node, mass in matched]) if matched else level
        scored, hits = score_events(matcher, case, index, [(node.event, mass) for node, mass in offered])
        matched = [(node, mass) for node, mass in offered if node.event in hits]
        scores.append(scored)
    return scores


def score_events(
    matcher: Matcher, case: Case, index: int, events: Sequence[tuple[str, float]]
) -> tuple[Scored, set[str]]:
    """Score predicted events against one outcome. Also returns the events that matched it."""
    masses: defaultdict[str, float] = defaultdict(float)
    spelling: dict[str, str] = {}
    for event, mass in sorted(events):
        if mass:
            masses[spelling.setdefault(wording(event), event)] += mass
    actual = case.outcomes[index].event
    if case.kind == "question":
        kinds: list[Match | None] = ["exact" if wording(event) == wording(actual) else None for event in masses]
    else:
        kinds = matcher.match([Pair(actual, event, rivals(case, index)) for event in masses])
    hits = {event: kind for event, kind in zip(masses, kinds, strict=True) if kind}
    if math.fsum(masses[event] for event in hits) < FLOOR * (1 - 1e-9):
        hits = {}
    merge = dict if case.kind == "question" else matcher.merge_repeats
    right = merge({event: masses[event] for event in hits})
    wrong = merge({event: mass for event, mass in masses.items() if event not in hits})
    chief = max(_KINDS, key=lambda kind: sum(masses[event] for event in hits if hits[event] == kind)) if hits else None
    scored = Scored(index + 1, list(right.values()), list(wrong.values()), chief, list(hits))
    return scored, {event for event, _ in events if spelling.get(wording(event)) in hits}


def score_spread(case: Case, index: int, spread: Mapping[str, float]) -> Scored:
    """Score probabilities for an outcome's candidates. One of them happened, so they are scaled to sum to 1."""
    actual, total = case.outcomes[index].event, math.fsum(spread.values())
    others = [mass / total for event, mass in spread.items() if event != actual]
    return Scored(index + 1, [spread[actual] / total], others)


def _children(parents: Sequence[tuple[Node, float]]) -> list[tuple[Node, float]]:
    """Return the children of these nodes, each with its own probability multiplied by its parent's."""
    return [(child, mass * child.probability) for parent, mass in parents for child in parent.children]
