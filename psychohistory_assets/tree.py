"""A probability tree. A node's probability is conditional on its parent; what siblings leave is "something else"."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from psychohistory_assets.cases.case import LONGEST_CHAIN
from psychohistory_assets.cases.forms import event_text

MOST_NODES = 20_000


@dataclass
class Node:
    """An event, its probability once its parent has happened, and the events that may follow it."""

    event: str
    probability: float = 1.0
    children: list["Node"] = field(default_factory=list)

    def as_json(self, above: float = 1.0) -> dict[str, Any]:
        """Return the tree as JSON, adding the probability of the whole path to each event. `above` is the parent's."""
        path = above * self.probability
        children = [child.as_json(path) for child in self.children]
        return {"event": self.event, "probability": self.probability, "path_probability": path, "children": children}

    def size(self) -> int:
        """Return the number of events in the tree, including this one."""
        return 1 + sum(child.size() for child in self.children)

    def likeliest_path(self) -> tuple[float, list[int]]:
        """Return the probability of the likeliest full-length path, and the index of its child at each level.

        A branch that stops short does not compete, since fewer steps would always make it look likelier.
        """
        paths = [(child.probability, index, *child.likeliest_path()) for index, child in enumerate(self.children)]
        options = [(chance * below, [index, *rest]) for chance, index, below, rest in paths]
        return max(options, key=lambda option: (len(option[1]), option[0]), default=(1.0, []))


def scaled_to_fit(probabilities: Sequence[float]) -> list[float]:
    """Scale siblings' probabilities down if they add up to more than 1."""
    total = math.fsum(probabilities)
    return [probability / total if total > 1 else probability for probability in probabilities]


def read_tree(data: Any) -> Node:
    """Read a tree from JSON, or raise ValueError. The root has happened, so its probability is taken as 1."""
    if not isinstance(data, dict):
        raise ValueError("the tree must be an object with `event`, `probability` and `children`")
    _probability(data.get("probability", 1), "the root")
    root = Node(str(data.get("event") or ""), 1.0, _children(data, 1))
    if root.size() > MOST_NODES:
        raise ValueError(f"the tree has more than {MOST_NODES:,} events")
    return root


def _children(parent: dict[str, Any], depth: int) -> list[Node]:
    """Read and check the children of a node in a tree's JSON, with everything below them."""
    listed = parent.get("children") or []
    if not isinstance(listed, list) or not all(isinstance(child, dict) for child in listed):
        raise ValueError("`children` must be a list of objects")
    if listed and depth > LONGEST_CHAIN:
        raise ValueError(f"the tree is deeper than {LONGEST_CHAIN}")
    events = [event_text(child.get("event"), f"an event at depth {depth}") for child in listed]
    chances = [_probability(child.get("probability"), repr(event)) for child, event in zip(listed, events, strict=True)]
    return [
        Node(event, share, _children(child, depth + 1))
        for child, event, share in zip(listed, events, scaled_to_fit(chances), strict=True)
    ]


def _probability(value: Any, what: str) -> float:
    """Return a value that must be a number from 0 to 1. `what` names its event in the error."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"the probability of {what} is {value!r:.30}, and must be a number from 0 to 1")
    return float(value)
