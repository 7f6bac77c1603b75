"""Names a world's state and writes its scripts as expressions, for the exports to ink and Twine."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable
from decimal import Decimal

from sweepweave_assets.storyworld.model import (
    BOUND,
    FACT_PREFIX,
    Constant,
    Effect,
    Happened,
    Read,
    Script,
    SetValue,
    SpoolActive,
    World,
)

# An encounter's visit variable holds one of these, or the index of the reaction that ended its latest visit.
UNSEEN, ENTERED = -2, -1

_INFIX = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "and": "and", "or": "or", "add": "+", "multiply": "*"}


def unique(names: Iterable[str], separator: str = "_") -> list[str]:
    """Return the names in order, with a numeric suffix on any that repeats an earlier one."""
    taken: dict[str, None] = {}
    for place, name in enumerate(names):
        while name in taken:
            name += f"{separator}{place}"
        taken[name] = None
    return list(taken)


def identifiers(prefix: str, names: Iterable[str]) -> list[str]:
    """Turn names into distinct ASCII identifiers. The prefix keeps them from being keywords."""
    plain = (unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode() for name in names)
    return unique(f"{prefix}_{re.sub(r'[^A-Za-z0-9]+', '_', name)}".rstrip("_") for name in plain)


class Notation(ABC):
    """Writes scripts in another story language. It keeps our player's order of operations, so ties fall alike."""

    equals: str

    def __init__(self, world: World, sigil: str = "") -> None:
        self.world = world
        slots = (" ".join([slot.character, slot.property, *slot.about]) for slot in world.slots)
        self.values = identifiers(f"{sigil}value", slots)
        facts = world.facts
        names = identifiers(f"{sigil}fact", (world.slots[slot].property.removeprefix(FACT_PREFIX) for slot in facts))
        for slot, name in zip(facts, names, strict=True):
            self.values[slot] = name
        self.facts = dict(zip(names, facts.values(), strict=True))
        """The statement of each fact, by the name of its variable."""
        self.spools = identifiers(f"{sigil}spool", (spool.id for spool in world.spools))
        self.visits = identifiers(f"{sigil}visit", (encounter.id for encounter in world.encounters))

    @abstractmethod
    def call(self, function: str, *arguments: str) -> str:
        """Write a call of `min`, `max`, `abs` or `if` in this language."""

    def start(self) -> list[tuple[str, str]]:
        """Return the name and the starting value of every variable of the story."""
        return [
            *zip(self.values, (self.constant(slot.start) for slot in self.world.slots), strict=True),
            *zip(self.spools, (self.constant(spool.starts_active) for spool in self.world.spools), strict=True),
            *((name, str(UNSEEN)) for name in self.visits),
        ]

    def assignment(self, effect: Effect) -> tuple[str, str]:
        """Return the variable that an effect sets, and the expression for its new value."""
        name = self.values[effect.slot] if isinstance(effect, SetValue) else self.spools[effect.spool]
        return name, self.of(effect.to)

    def candidate(self, spool: int, member: int) -> str:
        """Write the condition that a spool is active and that this encounter of it is unseen and acceptable."""
        tests = [self.spools[spool], f"({self.visits[member]} {self.equals} {UNSEEN})"]
        acceptable = self.of(self.world.encounters[member].acceptability)
        return " and ".join(tests + [acceptable] * (acceptable != "true"))

    def constant(self, value: float | bool) -> str:
        """Write a number or a truth value as a literal."""
        return str(value).lower() if isinstance(value, bool) else f"{Decimal(repr(float(value))):f}"

    def of(self, script: Script) -> str:
        """Write a script as an expression in this language."""
        match script:
            case Constant(value):
                text = self.constant(value)
                return f"({text})" if text.startswith("-") else text
            case Read(slot, coefficient):
                name = self.values[slot]
                return name if coefficient == 1 else f"({name} * {self.of(Constant(coefficient))})"
            case SpoolActive(spool):
                return self.spools[spool]
            case Happened():
                return self._happened(script)
        return self._operation(script.operator, *map(self.of, script.operands))

    def _happened(self, event: Happened) -> str:
        """Write the condition that an encounter was visited, perhaps with a given option or reaction."""
        visit = self.visits[event.encounter]
        if event.option is None and event.reaction is None:
            return f"({visit} > {UNSEEN})"
        pool = self.world.reactions if event.option is None else self.world.options[event.option].reactions
        tests = [f"({visit} {self.equals} {item.index})" for item in pool if event.reaction in (None, item.index)]
        return f"({' or '.join(tests) or 'false'})"

    def _operation(self, name: str, *x: str) -> str:
        """Write an operator applied to operands that are already written."""
        match name:
            case "nudge":
                return self.nudge(*x)
            case "blend":
                return self.blend(*x)
            case "mean":
                return f"(({' + '.join(x)}) / {len(x)}.0)"
            case "negate":
                return f"(0.0 - {x[0]})"
            case "not":
                return f"(not {x[0]})"
            case "equals":
                return f"({x[0]} {self.equals} {x[1]})"
            case "min" | "max" if len(x) > 2:
                return self.call(name, x[0], self._operation(name, *x[1:]))
        return "({})".format(f" {_INFIX[name]} ".join(x)) if name in _INFIX else self.call(name, *x)

    def nudge(self, x: str, by: str) -> str:
        """Write the expression for SweepWeave's Nudge, which moves `x` towards 1 or -1 within the bounds."""
        moved = f"{x} * (1.0 - {self.call('abs', by)}) + {by}"
        return self.call("min", self.call("max", moved, f"-{BOUND}"), f"{BOUND}")

    def blend(self, x: str, y: str, weight: str) -> str:
        """Write the expression for SweepWeave's Blend, which is a weighted mean of `x` and `y`."""
        return f"({x} * (1.0 - ({weight} + 1.0) / 2.0) + {y} * (({weight} + 1.0) / 2.0))"
