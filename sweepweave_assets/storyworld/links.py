"""Analyses a world's direct links between encounters, without playing it."""

from collections.abc import Callable, Iterable, Iterator

from sweepweave_assets.storyworld.model import Encounter, SetSpool, Spool, World


def _links(encounter: Encounter) -> Iterator[int | None]:
    """Yield the encounter that each reaction of this one leads to, or None where the spools choose."""
    return (reaction.consequence for option in encounter.options for reaction in option.reactions)


def forward_order(roots: Iterable[int], links: Callable[[int], Iterable[int | None]]) -> list[int]:
    """Sort the roots and all nodes reachable from them topologically, as far as loops allow."""
    finished: list[int] = []
    met: set[int] = set()
    for root in roots:
        if root in met:
            continue
        met.add(root)
        trail = [(root, iter(links(root)))]
        while trail:
            for link in trail[-1][1]:
                if link is not None and link not in met:
                    met.add(link)
                    trail.append((link, iter(links(link))))
                    break
            else:
                finished.append(trail.pop()[0])
    return finished[::-1]


def story_order(world: World) -> list[int]:
    """Return the encounters' indexes, each before those that it links to, and otherwise in file order."""
    return forward_order(reversed(range(len(world.encounters))), lambda index: _links(world.encounters[index]))


def traps(world: World) -> set[int]:
    """Return the encounters from which no chain of links leads to a place where play could stop."""
    sources: list[list[int]] = [[] for _ in world.encounters]
    free = []
    for encounter in world.encounters:
        links = set(_links(encounter))
        if None in links or all(option.gated for option in encounter.options):
            free.append(encounter.index)
        for link in links:
            if link is not None:
                sources[link].append(encounter.index)
    return set(range(len(world.encounters))).difference(forward_order(free, sources.__getitem__))


def dormant_spools(world: World) -> list[Spool]:
    """Return the spools that never become active, and that hold an encounter which nothing else leads to."""
    switched = {effect.spool for effect in world.effects if isinstance(effect, SetSpool)}
    live = [spool for index, spool in enumerate(world.spools) if spool.starts_active or index in switched]
    offered = {member for spool in live for member in spool.members}
    entered = {world.start, *offered, *(reaction.consequence for reaction in world.reactions)}
    return [spool for spool in world.spools if not entered.issuperset(spool.members)]
