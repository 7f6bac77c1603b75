"""A story: the plan, facts and scenes that a world file is compiled from.

A story starts as scenes and links with no text, and each request to the writer fills in some of that text.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.configs import Config

FORMAT_VERSION = 1
PLAYER = 0
"""The player's place in the cast."""

Needs = dict[str, bool]
"""The value that each of some facts must have, by the fact's ID."""


def holds(needs: Needs, facts: Collection[str]) -> bool:
    """Return whether a condition is met when exactly these facts are true."""
    return all((fact in facts) == wanted for fact, wanted in needs.items())


@dataclass
class Character:
    name: str = ""
    pronoun: str = ""
    role: str = ""


@dataclass
class Fact:
    """Something that is false until a reaction sets it. `text` states it, as in `You hold the check`."""

    id: str
    text: str = ""


class Trait(NamedTuple):
    """A number that a character holds on an axis, such as `Honest_Deceitful`. It counts up towards the second word.

    With nobody in `about`, it is the character's own nature. With one, it is their opinion of that character. With two,
    it is what they believe that the first thinks of the second.
    """

    character: int
    axis: str
    about: tuple[int, ...] = ()


@dataclass(frozen=True)
class Threshold:
    """A test that the mean of some traits is above `cut`, or below it if `sign` is -1."""

    traits: tuple[Trait, ...]
    sign: int
    cut: float

    def passed_by(self, values: Mapping[Trait, float]) -> bool:
        """Return whether the mean of these trait values is on the required side of the cut."""
        mean = sum(values.get(trait, 0.0) for trait in self.traits) / len(self.traits)
        return self.sign * (mean - self.cut) > 0

    @property
    def adjective(self) -> str:
        """The word for a character who passes this test, such as `honest`."""
        return adjective(self.traits[0].axis, self.sign)


def adjective(axis: str, sign: int) -> str:
    """Return the first word of an axis such as `Honest_Deceitful` if `sign` is -1, and the second if it is 1."""
    return axis.split("_")[sign > 0].lower()


@dataclass
class Reaction:
    """What follows an option. The first reaction whose conditions are met happens, and the last always can.

    The story goes on with the first scene in `to` whose own `needs` are met. `aim` is what the plan says happens.
    """

    id: str
    to: list[str]
    needs: Needs = field(default_factory=dict)
    sets: list[str] = field(default_factory=list)
    threshold: Threshold | None = None
    aim: str = ""
    text: str = ""


@dataclass
class Option:
    """A choice for the player. One whose conditions are not met is shown locked, or not at all if it is `hidden`.

    `shows` is the adjective that the writer chose for the deed, and `stirs` the one for what it makes another feel.
    `trait_gate` and `trait_reaction` ask for a threshold on the option, or on its last two reactions. Thresholds are
    placed just before the scene is written, when the traits of the scenes before it are known.
    """

    id: str
    reactions: list[Reaction]
    needs: Needs = field(default_factory=dict)
    hidden: bool = False
    trait_gate: bool = False
    trait_reaction: bool = False
    threshold: Threshold | None = None
    aim: str = ""
    text: str = ""
    shows: str = ""
    stirs: str = ""

    @property
    def forks(self) -> bool:
        """Whether this option's first and last reactions lead to different scenes."""
        return self.reactions[0].to != self.reactions[-1].to

    def add_trait_reaction(self) -> None:
        """Let the player's reputation change how this option is received, though not where it leads."""
        last = self.reactions[-1]
        self.reactions.append(Reaction(f"{last.id}b", last.to, sets=last.sets, aim=last.aim))
        self.trait_reaction = True


@dataclass
class Variant:
    """A paragraph that is shown only when its `needs` are met, before a scene's text or after an ending's."""

    id: str
    needs: Needs
    text: str = ""


@dataclass
class Scene:
    """A scene, or an ending if it has no options.

    `event` is the place in `Story.events` of what happens here. A scene that has none tells what comes of an earlier
    choice. `level` counts the scenes on the longest path to this one. `present` lists the others who take part.
    `aim` is what the story's arc asks of the scene, and `secret_is_out` says that its writer may tell the secret.
    `place` is a paragraph that sets the scene, before its `text`. No player sees the writer's `notes`.
    """

    id: str
    event: int | None = None
    needs: Needs = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    level: int = 0
    aim: str = ""
    secret_is_out: bool = False
    notes: str = ""
    title: str = ""
    place: str = ""
    text: str = ""
    present: list[int] = field(default_factory=list)

    @property
    def prose(self) -> str:
        """The words that every player reads here."""
        return f"{self.place} {self.text}".strip()

    @property
    def reactions(self) -> list[Reaction]:
        return [reaction for option in self.options for reaction in option.reactions]

    @property
    def successors(self) -> list[str]:
        """The IDs of the scenes that this one can lead to."""
        return list(dict.fromkeys(target for reaction in self.reactions for target in reaction.to))

    @property
    def has_thresholds(self) -> bool:
        """Whether any part of this scene is to depend on traits."""
        return any(option.trait_gate or option.trait_reaction for option in self.options)

    @property
    def reads(self) -> set[str]:
        """The IDs of the facts that this scene or any part of it depends on."""
        parts: list[Scene | Variant | Option | Reaction] = [self, *self.variants, *self.options, *self.reactions]
        return {fact for part in parts for fact in part.needs}

    def shown(self, facts: Collection[str]) -> tuple[str, ...]:
        """Return the IDs of the variants that a player with these facts sees."""
        return tuple(variant.id for variant in self.variants if holds(variant.needs, facts))


@dataclass
class Event:
    """A step of the plot. `beat` is the author's own line for it, if the batch has an outline.

    Otherwise `cue` is what the story's arc asks of it, and `lead` names the person with whom it starts.
    """

    text: str = ""
    beat: str = ""
    cue: str = ""
    lead: str = ""


@dataclass
class Story:
    """All that is needed to compile a world and to make its prompts. Each scene comes after those that lead to it.

    `background` is the batch's research, and `rules` what it asks of the content. `roomy` says that the writer was
    treated as a strong model, and `graph` is its own plan of the scenes, if it made one. The opening starts with
    `introduction`, `trouble` and `stakes`, and each ending closes with `closing`.
    """

    config: Config
    acts: list[str]
    background: str = ""
    rules: str = ""
    roomy: bool = False
    written_at: int = 0
    title: str = ""
    cast: list[Character] = field(default_factory=list)
    trouble: str = ""
    stakes: str = ""
    secret: str = ""
    clue: str = ""
    graph: str = ""
    events: list[Event] = field(default_factory=list)
    facts: dict[str, Fact] = field(default_factory=dict)
    scenes: list[Scene] = field(default_factory=list)
    introduction: str = ""
    closing: str = ""
    format: int = FORMAT_VERSION

    @property
    def full(self) -> bool:
        """Whether the config asks for full density, with more options and reactions in every scene."""
        return self.config.density == "full"

    def scene(self, scene_id: str) -> Scene:
        return next(scene for scene in self.scenes if scene.id == scene_id)

    def ways_into(self, scene: Scene) -> Iterator[tuple[Scene, Option, Reaction]]:
        """Yield each reaction that may lead to a scene, with its own scene and option."""
        for source in self.scenes:
            for option in source.options:
                yield from ((source, option, reaction) for reaction in option.reactions if scene.id in reaction.to)

    def ancestors(self, scene: Scene) -> list[Scene]:
        """Return the scenes from which a player can reach this one, in order."""
        found = {scene.id}
        for other in reversed(self.scenes):
            if found.intersection(other.successors):
                found.add(other.id)
        return [other for other in self.scenes if other.id in found and other is not scene]

    def is_climax(self, scene: Scene) -> bool:
        """Return whether every option of a scene leads to an ending."""
        return not any(self.scene(name).options for name in scene.successors)

    def set_levels(self) -> None:
        """Set each scene's `level` to the number of scenes before it on the longest path to it."""
        for scene in self.scenes:
            for target in map(self.scene, scene.successors):
                target.level = max(target.level, scene.level + 1)

    def to_json(self) -> str:
        return _STORY.dump_json(self).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        story = _STORY.validate_json(text)
        if story.format > FORMAT_VERSION:
            raise BranchworkError(f"A story has format {story.format}, which is too new; upgrade Branchwork.")
        assert isinstance(story, cls)
        return story


_STORY = TypeAdapter(Story)
