"""Moves encounters apart so that they do not overlap in the editor's graph."""

from collections import Counter
from itertools import count

from sweepweave_assets.storyworld.layout import COLUMNS, SPACING
from sweepweave_assets.storyworld.links import story_order
from sweepweave_assets.storyworld.model import Document, World


def spread(layout: Document, world: World) -> None:
    """Move encounters that the editor would draw on top of each other to free rows below, in story order."""
    items = layout["encounters"]
    places = [(item["graph_position_x"], item["graph_position_y"]) for item in items]
    crowded = {place for place, sharers in Counter(places).items() if sharers > 1}
    top = max((y + SPACING for x, y in places if (x, y) not in crowded and abs(y) < 1e9), default=0)
    cells = (divmod(number, COLUMNS) for number in count())
    for index in story_order(world):
        if places[index] in crowded:
            row, column = next(cells)
            items[index] |= {"graph_position_x": column * SPACING, "graph_position_y": top + row * SPACING}
