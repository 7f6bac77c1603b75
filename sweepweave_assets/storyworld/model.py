"""A storyworld as the rest of the code sees it, whatever dialect its file was written in.

Every reference is resolved to an index. `index` numbers a thing among all of its kind in the world, in file order.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from branchwork_resources.phrases import listed

BOUND = 0.99  # of a bounded number
FLOOR = -1.0  # which a desirability must exceed
FACT_PREFIX = "fact_"  # starts the ID of a property that is a fact

Document = dict[str, Any]

Operator = Literal[
    "nudge",  # x, d: x(1 - |d|) + d, clamped to the bounds
    "blend",  # x, y, w: x(1 - t) + yt, where t = (w + 1) / 2
    "mean",
    "max",
    "min",
    "abs",
    "negate",
    "gt",
    "gte",
    "lt",
    "lte",
    "and",
    "or",
    "not",
    # The last four occur only in a world that has problems.
    "add",
    "multiply",
    "equals",  # x, y
    "if",  # condition, then, otherwise
]


@dataclass(frozen=True, slots=True)
class Constant:
    value: float | bool


@dataclass(frozen=True, slots=True)
class Read:
    """A script that reads the value in `World.slots[slot]`, and multiplies it by `coefficient`."""

    slot: int
    coefficient: float = 1.0


@dataclass(frozen=True, slots=True)
class Happened:
    """A script that is true if the latest visit to an encounter took this option and reaction. None matches any."""

    encounter: int
    option: int | None = None
    reaction: int | None = None


@dataclass(frozen=True, slots=True)
class SpoolActive:
    spool: int


@dataclass(frozen=True, slots=True)
class Operation:
    operator: Operator
    operands: tuple["Script", ...]


Script = Constant | Read | Happened | SpoolActive | Operation

TRUE, FALSE, ZERO = Constant(True), Constant(False), Constant(0.0)


@dataclass(frozen=True, slots=True)
class Character:
    id: str
    name: str
    pronoun: str


@dataclass(frozen=True, slots=True)
class Property:
    id: str
    name: str
    depth: int


@dataclass(frozen=True, slots=True)
class Slot:
    """One stored number: a character's property, or its perception of that property in the characters `about`."""

    character: str
    property: str
    about: tuple[str, ...]
    start: float


@dataclass(frozen=True, slots=True)
class Spool:
    id: str
    name: str
    starts_active: bool
    members: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class SetValue:
    index: int
    slot: int
    to: Script


@dataclass(frozen=True, slots=True)
class SetSpool:
    index: int
    spool: int
    to: Script


Effect = SetValue | SetSpool


@dataclass(frozen=True, slots=True)
class Reaction:
    index: int
    id: str
    text: str
    desirability: Script
    effects: tuple[Effect, ...]
    consequence: int | None  # None leaves the next encounter to the spools


@dataclass(frozen=True, slots=True)
class Option:
    index: int
    id: str
    text: str
    visibility: Script
    performability: Script
    reactions: tuple[Reaction, ...]  # never empty

    @property
    def gated(self) -> bool:
        """Whether the option has a condition on being shown or chosen."""
        return self.visibility != TRUE or self.performability != TRUE


@dataclass(frozen=True, slots=True)
class Encounter:
    index: int
    id: str
    title: str
    text: str
    acceptability: Script
    desirability: Script
    options: tuple[Option, ...]


@dataclass(frozen=True, slots=True)
class Problem:
    """One kind of thing that the real engine refuses, drops or misreads, with every place where it does."""

    kind: str
    message: str
    places: tuple[str, ...]
    lost: bool  # the engine does not load the file whole. Otherwise it loads this, and plays it badly.

    def __str__(self) -> str:
        """Return the message with its first few places."""
        return f"{self.message}: {listed(self.places)}." if self.places else f"{self.message}."


@dataclass(frozen=True)
class World:
    """A parsed storyworld."""

    title: str
    author: str
    about: str
    characters: tuple[Character, ...]
    properties: tuple[Property, ...]
    slots: tuple[Slot, ...]
    spools: tuple[Spool, ...]
    encounters: tuple[Encounter, ...]
    start: int | None  # None leaves the first encounter to the spools, as the engine does
    problems: tuple[Problem, ...]  # none if the engine's two players both play the file as it is written
    notes: tuple[Problem, ...]  # what the engine passes over without harm, though the author may not expect it
    document: Document = field(repr=False, compare=False)  # the file's JSON, as it was written

    @property
    def loads_whole(self) -> bool:
        """Whether the real engine loads the file without losing any part of it."""
        return not any(problem.lost for problem in self.problems)

    @cached_property
    def options(self) -> tuple[Option, ...]:
        """Every option in the world, in file order."""
        return tuple(option for encounter in self.encounters for option in encounter.options)

    @cached_property
    def reactions(self) -> tuple[Reaction, ...]:
        """Every reaction in the world, in file order."""
        return tuple(reaction for option in self.options for reaction in option.reactions)

    @cached_property
    def facts(self) -> dict[int, str]:
        """The name of each fact, by its index in `slots`. Every other slot holds a trait."""
        names = {item.id: item.name for item in self.properties if item.id.startswith(FACT_PREFIX)}
        return {index: names[slot.property] for index, slot in enumerate(self.slots) if slot.property in names}

    @cached_property
    def effects(self) -> tuple[Effect, ...]:
        """Every effect in the world, in file order."""
        return tuple(effect for reaction in self.reactions for effect in reaction.effects)
