"""What a world's direct links show without playing it."""

from collections.abc import Iterator

from sweepweave_assets.storyworld.model import Encounter, World


def _links(encounter: Encounter) -> Iterator[int | None]:
    return (reaction.consequence for option in encounter.options for reaction in option.reactions)


def story_order(world: World) -> list[int]:
    """Every encounter's index, each before those it links to wherever loops allow."""
    finished: list[int] = []
    met: set[int] = set()
    for root in world.encounters:
        if root.index in met:
            continue
        met.add(root.index)
        trail = [(root.index, _links(root))]
        while trail:
            for link in trail[-1][1]:
                if link is not None and link not in met:
                    met.add(link)
                    trail.append((link, _links(world.encounters[link])))
                    break
            else:
                finished.append(trail.pop()[0])
    return finished[::-1]


def traps(world: World) -> set[int]:
    """The encounters from which no chain of links leads to a place where play could stop."""
    sources: list[list[int]] = [[] for _ in world.encounters]
    free = []
    for encounter in world.encounters:
        links = set(_links(encounter))
        if None in links or all(option.gated for option in encounter.options):
            free.append(encounter.index)
        for link in links:
            if link is not None:
                sources[link].append(encounter.index)
    trapped = set(range(len(world.encounters))) - set(free)
    while free:
        found = trapped.intersection(sources[free.pop()])
        trapped -= found
        free += found
    return trapped
