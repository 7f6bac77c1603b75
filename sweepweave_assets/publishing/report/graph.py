"""Lays out a world's graph of encounters, in columns from left to right."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

from sweepweave_assets.publishing.report.playable import originals
from sweepweave_assets.storyworld import Playthrough, Rehearsal
from sweepweave_assets.storyworld.links import forward_order


def branching_graph(played: Rehearsal) -> dict[str, list[dict[str, Any]]]:
    """Return the nodes and edges of a rehearsed world's graph, with a column and a row for each node.

    A scene and its clones share one node. A node's row is counted from the middle of its column.
    """
    opening = Playthrough(played.world).encounter
    if opening is None:
        return {"nodes": [], "edges": []}
    node_of, reached = originals(played.world), Counter[int]()
    for index, node in enumerate(node_of):
        reached[node] += played.reached[index]
    taken, free = _links(played, node_of)
    order = forward_order([node_of[opening.index]], lambda index: sorted(taken[index], reverse=True))
    nodes = [
        {"encounter": index, "column": column, "row": row, "share": reached[index] / played.runs}
        for index, (column, row) in _places(order, taken).items()
    ]
    edges = [
        {"from": source, "to": target, "share": round(count / played.runs, 4), "gated": (source, target) not in free}
        for source in order
        for target, count in taken[source].items()
    ]
    return {"nodes": nodes, "edges": edges}


def _links(played: Rehearsal, node_of: list[int]) -> tuple[list[Counter[int]], set[tuple[int, int]]]:
    """Count how often each node led to each other, and collect the links made by an option that was never closed.

    Play shows where the spools lead. A direct link that play never took counts 0.
    """
    taken: list[Counter[int]] = [Counter() for _ in played.world.encounters]
    free = set()
    for encounter in played.world.encounters:
        for option in encounter.options:
            for reaction in option.reactions:
                counts = dict(played.successors[reaction.index])
                for target, count in ({reaction.consequence: 0} | counts).items():
                    if target is not None:
                        taken[node_of[encounter.index]][node_of[target]] += count
                        if not played.shut[option.index]:
                            free.add((node_of[encounter.index], node_of[target]))
    return taken, free


def _places(order: list[int], taken: list[Counter[int]]) -> dict[int, tuple[int, float]]:
    """Give each node a column to the right of those that lead to it, loops aside, and a row about level with theirs.

    Two that the spools can play in either order may share a column.
    """
    column_of: dict[int, int] = {}
    sources: dict[int, list[int]] = defaultdict(list)
    columns: dict[int, list[int]] = defaultdict(list)
    for index in order:
        nearest = min((column_of[source] for source in sources[index]), default=-1)
        always_before = [column_of[source] for source in sources[index] if source not in taken[index]]
        column_of[index] = max([nearest, *always_before]) + 1
        columns[column_of[index]].append(index)
        for target in taken[index]:
            if target not in column_of:
                sources[target].append(index)
    places: dict[int, tuple[int, float]] = {}
    for column, members in sorted(columns.items()):
        level = {index: fmean([places[s][1] for s in sources[index] if s in places] or [0]) for index in members}
        for row, index in enumerate(sorted(members, key=lambda index: (level[index], index))):
            places[index] = column, row - (len(members) - 1) / 2
    return places
