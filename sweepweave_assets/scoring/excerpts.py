"""Each passage of a world, with what a player has read on the way to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from sweepweave_assets.scoring.passages import plain, told
from sweepweave_assets.storyworld import Rehearsal, World, rehearse

Kind = Literal["scene", "reaction", "ending"]
RUNS = 2048
"""The number of random playthroughs from which a world is scored."""


class Step(NamedTuple):
    """A passage on a path. `choice` is the option that a reaction answers, and is empty for a scene."""

    choice: str
    text: str


@dataclass(frozen=True)
class Excerpt:
    """A passage, and what a player knows on coming to it.

    `before` holds the passages of one path, oldest first, and `choice` the option that a reaction answers. `facts` are
    sentences that are true at this point. `language` is the ISO 639-1 code of the language asked for, if one was.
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
    played = played or rehearse(world, RUNS, paths=True)
    blank = Excerpt("", "scene", "", premise=plain(world.about))
    found: dict[tuple[int, int], Excerpt] = {}
    for path in sorted(played.paths):
        if any((step % 2, index) not in found for step, index in enumerate(path)):
            for step, excerpt in enumerate(_along(world, path, blank)):
                found.setdefault((step % 2, path[step]), excerpt)
    return [excerpt for excerpt in found.values() if excerpt.text]


def _along(world: World, path: list[int], blank: Excerpt) -> Iterator[Excerpt]:
    """Yield the passages of a path, which holds the indexes of an encounter, a reaction, an encounter and so on."""
    before: tuple[Step, ...] = ()
    for step, index in enumerate(path):
        if step % 2 == 0:
            scene = world.encounters[index]
            excerpt = replace(blank, id=scene.id, kind="scene" if scene.options else "ending", text=told(scene))
        else:
            reaction = world.reactions[index]
            option = next(option for option in scene.options if reaction in option.reactions)
            choice = plain(option.text) if len(scene.options) > 1 else ""  # A lone option only turns the page.
            excerpt = replace(blank, id=reaction.id, kind="reaction", text=plain(reaction.text), choice=choice)
        yield replace(excerpt, before=before)
        before = (*before, Step(excerpt.choice, excerpt.text))
