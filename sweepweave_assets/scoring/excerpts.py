"""Each passage of a world, with what a player has read on the way to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    """A passage on a path. A reaction also has the `choice` that it answers and the `facts` that it makes true."""

    choice: str
    text: str
    facts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Excerpt:
    """A passage, and what a player knows on coming to it.

    `before` holds the passages of one path, oldest first, and `choice` the option that a reaction answers. `facts` are
    sentences that are true at this point. `language` is the ISO 639-1 code of the language that it should be in.
    """

    id: str
    kind: Kind
    text: str
    premise: str = ""
    before: tuple[Step, ...] = ()
    choice: str = ""
    facts: tuple[str, ...] = ()
    language: str | None = None


def excerpts_of(world: World, played: Rehearsal | None = None) -> list[Excerpt]:
    """Return an excerpt for every passage that play reaches. `played` is a rehearsal that kept its paths.

    Each passage is read after the first path that reaches it, in an order that keeps paths with a common beginning
    together. The paths thus form one tree, and a model with a prefix cache computes most passages only once.
    """
    played, premise = played or rehearse(world, RUNS, paths=True), plain(world.about)
    scenes = [(e.id, "scene" if e.options else "ending", Step("", told(e))) for e in world.encounters]
    parts: list[Sequence[tuple]] = [scenes, list(_reactions(world))]
    found: dict[tuple[int, int], Excerpt] = {}
    for path in sorted(played.paths):
        # A path holds the indexes of an encounter, a reaction, an encounter and so on.
        if all((place % 2, index) in found for place, index in enumerate(path)):
            continue
        before: tuple[Step, ...] = ()
        facts: tuple[str, ...] = ()
        for place, index in enumerate(path):
            name, kind, step = parts[place % 2][index]
            found.setdefault((place % 2, index), Excerpt(name, kind, step.text, premise, before, step.choice, facts))
            before = (*before[:1], *before[RECALLED // 2 if len(before) > RECALLED else 1 :], step)
            facts += tuple(fact for fact in step.facts if fact not in facts)
    return [excerpt for excerpt in found.values() if excerpt.text]


def _reactions(world: World) -> Iterator[tuple[str, Kind, Step]]:
    for encounter in world.encounters:
        for option in encounter.options:
            choice = plain(option.text) if len(encounter.options) > 1 else ""  # A lone option only turns the page.
            for reaction in option.reactions:
                yield reaction.id, "reaction", Step(choice, plain(reaction.text), tuple(facts_set(world, reaction)))


def without_copies(excerpts: Sequence[Excerpt]) -> tuple[list[Excerpt], dict[str, list[int]]]:
    """Return the excerpts that have a paragraph which no earlier one has, since only those need judging.

    The second result maps the ID of every excerpt to the places in that list whose scores stand for it.
    """
    kept: list[Excerpt] = []
    first: dict[tuple[str, str, str], int] = {}
    places: dict[str, list[int]] = {}
    for excerpt in excerpts:
        paragraphs = [(excerpt.kind, excerpt.choice, paragraph) for paragraph in excerpt.text.split("\n")]
        if new := [paragraph for paragraph in paragraphs if paragraph not in first]:
            first |= dict.fromkeys(new, len(kept))
            kept.append(excerpt)
        places.setdefault(excerpt.id, []).extend({first[paragraph] for paragraph in new or paragraphs})
    return kept, places
