"""Grow trees level by level, with all the nodes of a level in one batch of requests."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from psychohistory_assets.cases.case import Seed, wording
from psychohistory_assets.forecasting.prompts import ask_open, read_open, was_cut_off
from psychohistory_assets.forecasting.replies import Replies
from psychohistory_assets.tree import Node, scaled_to_fit

DEEPEST = 5
BRANCHES = 3
DRAWS = 2
"""A node is drawn again if all its events were cut off."""


def grow(
    replies: Replies, wanted: Sequence[tuple[Seed, int]], branches: int = BRANCHES
) -> Generator[list[Node], None, None]:
    """Grow a tree from each seed to its depth, yielding the same trees at the start and after each new branch."""
    roots = [Node(seed.event) for seed, _ in wanted]
    yield roots
    level: list[tuple[Node, tuple[str, ...], Seed, int]] = [
        (root, (), seed, depth) for root, (seed, depth) in zip(roots, wanted, strict=True)
    ]
    while level:
        for draw in range(DRAWS):
            bare = [(node, ask_open(seed, path, branches)) for node, path, seed, _ in level if not node.children]
            with closing(replies.each([replace(request, seed=draw) for _, request in bare])) as finished:
                for index, reply in finished:
                    node, request = bare[index]
                    node.children = _siblings(read_open(request, reply.text))
                    yield roots
        level = [
            (child, (*path, child.event), seed, depth)
            for node, path, seed, depth in level
            for child in node.children
            if len(path) + 1 < depth
        ]


def grow_fully(replies: Replies, wanted: Sequence[tuple[Seed, int]], branches: int = BRANCHES) -> list[Node]:
    """Grow a tree from each seed to its depth, and return the finished trees."""
    *_, trees = grow(replies, wanted, branches)
    return trees


def _siblings(events: Sequence[tuple[str, float]]) -> list[Node]:
    """Turn events into nodes, likeliest first. Repeats are merged, and cut-off events go to "something else"."""
    nodes: dict[str, Node] = {}
    for (event, _), share in zip(events, scaled_to_fit([chance for _, chance in events]), strict=True):
        if not was_cut_off(event):
            node = nodes.setdefault(wording(event), Node(event, 0.0))
            node.probability = min(node.probability + share, 1.0)
    return sorted(nodes.values(), key=lambda node: -node.probability)
