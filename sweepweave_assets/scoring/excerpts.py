"""Builds the excerpts that the judge reads: each passage of a world, with what a player has read on the way to it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal, NamedTuple

from sweepweave_assets.scoring.passages import plain, told
from sweepweave_assets.storyworld import Rehearsal, World, rehearse
from sweepweave_assets.storyworld.facts import facts_set

Kind = Literal["scene", "reaction", "ending"]
RUNS = 2048
"""The number of random playthroughs from which a world is scored."""
RECALLED = 48
"""An excerpt holds the opening and between half this many and this many of the latest passages."""


class Step(NamedTuple):
    """A passage on a path. A reaction also has the `choice` that it answers and the `facts` that it makes true.

    Of a step that is `left_out`, the judge is shown only the choice and the facts.
    """

    choice: str
    text: str
    facts: tuple[str, ...] = ()
    left_out: bool = False


@dataclass(frozen=True)
class Excerpt:
    """A passage, and what a player knows on coming to it.

    `before` holds the passages of one path, oldest first, and `choice` the option that a reaction answers. `facts` are
    sentences that are true at this point. `language` is the ISO 639-1 code of the language that it should be in.
    `detour` counts the steps at the end of `before` that have been judged on another path, and not on this one.
    """

    id: str
    kind: Kind
    text: str
    premise: str = ""
    before: tuple[Step, ...] = ()
    choice: str = ""
    facts: tuple[str, ...] = ()
    language: str | None = None
    detour: int = 0


def excerpts_of(world: World, played: Rehearsal | None = None) -> list[Excerpt]:
    """Return an excerpt for every passage that play reaches. `played` is a rehearsal that kept its paths.

    Each passage gets a path that a player can take, and that adds as little as possible to the paths of the passages
    before it. A model with a prefix cache therefore computes most passages only once. Where a passage needs a long
    detour, all of the detour before its last scene is left out.
    """
    played, premise = played or rehearse(world, RUNS, paths=True), plain(world.about)
    scenes = [(e.id, "scene" if e.options else "ending", Step("", told(e))) for e in world.encounters]
    # A path holds the indexes of an encounter, a reaction, an encounter and so on.
    parts: list[Sequence[tuple]] = [scenes, list(_reactions(world))]
    every = set(map(tuple, played.paths))
    missing = [set(chain.from_iterable(path[side::2] for path in every)) for side in (0, 1)]
    found: list[Excerpt] = []
    read: set[tuple[str, str]] = set()
    # Each entry is the start of some paths. The one with the shortest detour is taken next.
    queue: list[tuple] = sorted((0, (index,), paths, (), ()) for index, paths in _branches(every, 0))
    while queue:
        detour, start, paths, before, facts = heapq.heappop(queue)
        if all(missing[0].isdisjoint(path[::2]) and missing[1].isdisjoint(path[1::2]) for path in paths):
            continue
        side, last = (len(start) - 1) % 2, start[-1]
        name, kind, step = parts[side][last]
        if is_new := (step.choice, step.text) not in read:
            read.add((step.choice, step.text))
            before = _leaving_out(before, detour, but_last=1 if kind == "reaction" else 2)
        if last in missing[side]:
            missing[side].remove(last)
            found.append(Excerpt(name, kind, step.text, premise, before, step.choice, facts, detour=detour))
        before = (*before[:1], *before[RECALLED // 2 if len(before) > RECALLED else 1 :], step)
        facts += tuple(fact for fact in step.facts if fact not in facts)
        for index, following in _branches(paths, len(start)):
            heapq.heappush(queue, (0 if is_new else detour + 1, (*start, index), following, before, facts))
    return [excerpt for excerpt in found if excerpt.text]


def _branches(paths: Iterable[Sequence[int]], place: int) -> Iterable[tuple[int, list[Sequence[int]]]]:
    """Group the paths by the index that they have at this place."""
    groups = defaultdict(list)
    for path in paths:
        if len(path) > place:
            groups[path[place]].append(path)
    return groups.items()


def _leaving_out(steps: tuple[Step, ...], count: int, but_last: int = 0) -> tuple[Step, ...]:
    """Mark the last `count` steps as left out, except for the last `but_last` of them."""
    chosen = range(max(1, len(steps) - count), len(steps) - but_last)
    return tuple(step._replace(left_out=True) if place in chosen else step for place, step in enumerate(steps))


def _reactions(world: World) -> Iterator[tuple[str, Kind, Step]]:
    """Yield each reaction's ID and kind, with the choice that leads to it, its text and the facts that it sets."""
    for encounter in world.encounters:
        for option in encounter.options:
            choice = plain(option.text) if len(encounter.options) > 1 else ""  # A lone option only turns the page.
            for reaction in option.reactions:
                yield reaction.id, "reaction", Step(choice, plain(reaction.text), tuple(facts_set(world, reaction)))


def without_copies(excerpts: Sequence[Excerpt]) -> tuple[list[Excerpt], dict[str, list[int]]]:
    """Return the excerpts that have a paragraph which no earlier one has, since only those need judging.

    A near copy that needs a detour is cut down to its new paragraphs. The second result maps the ID of every excerpt
    to the places in that list whose scores stand for it.
    """
    kept: list[Excerpt] = []
    first: dict[tuple[str, str, str], int] = {}
    places: dict[str, list[int]] = {}
    for excerpt in excerpts:
        paragraphs = [(excerpt.kind, excerpt.choice, paragraph) for paragraph in excerpt.text.split("\n")]
        if new := [paragraph for paragraph in paragraphs if paragraph not in first]:
            first |= dict.fromkeys(new, len(kept))
            added = "\n".join(paragraph for *_, paragraph in new)
            if excerpt.detour > 1 and len(added) < len(excerpt.text) / 2:
                kept.append(replace(excerpt, text=added, before=_leaving_out(excerpt.before, excerpt.detour)))
            else:
                kept.append(excerpt)
                paragraphs = new
        places.setdefault(excerpt.id, []).extend({first[paragraph] for paragraph in paragraphs})
    return kept, places
