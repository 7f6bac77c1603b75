"""The parts of a story, as read from the model's replies."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sweepweave_assets.generation.drafting.layout import Choice, Scene
from sweepweave_assets.generation.drafting.mechanics import Leaning, Split, Trait


@dataclass(frozen=True)
class Character:
    name: str
    role: str
    pronoun: str
    wants: str = ""
    description: str = ""


@dataclass(frozen=True)
class Premise:
    """The first of the cast is the player. `truth` is what the player learns before the climax."""

    title: str
    cast: tuple[Character, ...]
    situation: str
    truth: str = ""


@dataclass(frozen=True)
class Outline:
    """What happens in each scene and ending, and the two deeds of each scene's dilemma, by their IDs.

    `events` has the author's beat of each scene that has one, which is also the start of that scene's beat.
    """

    beats: Mapping[str, str] = field(default_factory=dict)
    dilemmas: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    events: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Share:
    """One part of a split: the playthroughs that get a reaction or a scene, or for which a gate opens."""

    split: Split
    part: int


@dataclass(frozen=True)
class Reaction:
    """One that has not been written yet has no text."""

    id: str
    text: str
    changes: tuple[Leaning, ...]
    share: Share | None = None


@dataclass(frozen=True)
class Option:
    choice: Choice
    text: str
    reactions: tuple[Reaction, ...]
    gate: Share | None = None


@dataclass(frozen=True)
class Passage:
    """A scene with its words. One in a pool has a `share`."""

    scene: Scene
    title: str
    text: str
    options: tuple[Option, ...] = ()
    share: Share | None = None

    @property
    def written(self) -> set[Trait]:
        return {change.trait for option in self.options for reaction in option.reactions for change in reaction.changes}
