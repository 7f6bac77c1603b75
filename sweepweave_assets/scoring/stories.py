"""Plays a world once at random, and collects the text that the player would read."""

import random
from typing import NamedTuple

from branchwork_resources.digest import derive_seed
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.scoring.passages import plain
from sweepweave_assets.storyworld import Playthrough, World, parse_world

MOST_CHOICES = 100
"""A story that loops is cut off after this many choices."""


class Line(NamedTuple):
    """A text that the player reads. Its `kind` is scene, choice, reaction or ending."""

    kind: str
    text: str


def world_in(text: str | None) -> World | None:
    """Parse a world, or return None if the text is missing or is not a world."""
    try:
        return parse_world(text) if text else None
    except BranchworkError:
        return None


def story_of(world: World, config_id: str) -> list[Line]:
    """Play a world once at random, and return what the player reads. The config's ID seeds the choices."""
    chance, played, lines = random.Random(derive_seed(config_id)), Playthrough(world), []
    while played.encounter and len(played.choices) < MOST_CHOICES:
        lines.append(Line("ending" if played.end else "scene", plain(played.encounter.text)))
        if played.end:
            break
        choice = chance.choice(played.open_choices)
        lines.append(Line("choice", plain(played.offers[choice].option.text)))
        lines.append(Line("reaction", plain(played.choose(choice).text)))
    return [line for line in lines if line.text]
