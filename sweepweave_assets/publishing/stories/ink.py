"""Converts a world to inkle's ink, with a knot for each encounter and one, `spools`, that selects the next."""

import re
from collections.abc import Iterator

from sweepweave_assets.publishing.stories.notation import ENTERED, Notation, identifiers
from sweepweave_assets.storyworld.model import FLOOR, TRUE, Encounter, Option, Reaction, World
from sweepweave_assets.storyworld.wording import readable

_MARKUP = re.compile(r"[\\{}\[\]|#<]|(?<=/)[/*]|(?<=\*)/|(?<=-)>|^[-*+=~(]|^(?=INCLUDE|VAR|CONST|LIST|EXTERNAL|TODO).")


def ink(world: World) -> str:
    """Return a world as the text of an ink story."""
    return "\n".join(_Ink(world).lines()) + "\n"


def _lines(text: str) -> list[str]:
    """Split a text into lines, with ink's markup characters escaped."""
    return [_MARKUP.sub(r"\\\g<0>", line.strip()) for line in readable(text).splitlines() if line.strip()]


def _line(text: str) -> str:
    """Return a text on one line, with ink's markup characters escaped."""
    return " ".join(_lines(text))


class _Ink(Notation):
    """Writes one world in ink."""

    equals = "=="

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.knots = identifiers("scene", (encounter.id for encounter in world.encounters))

    def call(self, function: str, *arguments: str) -> str:
        """Write a call of a function in ink, under the name that it has there."""
        name = {"min": "MIN", "max": "MAX", "abs": "magnitude", "if": "either"}.get(function, function)
        return f"{name}({', '.join(arguments)})"

    def nudge(self, x: str, by: str) -> str:
        """Write SweepWeave's Nudge, which moves `x` towards 1 or -1, as a call in ink."""
        return self.call("nudge", x, by)

    def blend(self, x: str, y: str, weight: str) -> str:
        """Write SweepWeave's Blend, a weighted mean of `x` and `y`, as a call in ink."""
        return self.call("blend", x, y, weight)

    def lines(self) -> Iterator[str]:
        """Yield every line of the ink file: its variables, its knots and its helper functions."""
        world = self.world
        yield from (
            f"# {key}: {_line(text)}" for key, text in (("title", world.title), ("author", world.author)) if text
        )
        yield ""
        for name, value in self.start():
            yield f"VAR {name} = {value}" + (f" // {_line(self.facts[name])}" if name in self.facts else "")
        yield from ["", self._divert(world.start)]
        for encounter in world.encounters:
            yield from self._knot(encounter)
        yield from self._selection()
        functions = {
            "nudge(x, by)": Notation.nudge(self, "x", "by"),
            "blend(x, y, weight)": Notation.blend(self, "x", "y", "weight"),
            "magnitude(x)": "MAX(x, 0.0 - x)",
        }
        for signature, result in functions.items():
            yield from ["", f"=== function {signature} ===", f"~ return {result}"]
        yield from ["", "=== function either(holds, x, y) ===", "{holds:", "    ~ return x", "}", "~ return y"]

    def _divert(self, encounter: int | None) -> str:
        """Write the jump to an encounter's knot, or to the spools for None."""
        return f"-> {'spools' if encounter is None else self.knots[encounter]}"

    def _knot(self, encounter: Encounter) -> Iterator[str]:
        """Yield the knot for one encounter, with its text and choices."""
        yield from ["", f"=== {self.knots[encounter.index]} ===", f"# scene: {_line(encounter.title or encounter.id)}"]
        yield from _lines(encounter.text)
        for option in encounter.options:
            if option.performability != TRUE:
                # ink has no choice that is shown and cannot be taken.
                locked = f"{self.of(option.visibility)} and (not {self.of(option.performability)})"
                yield from [f"{{{locked}:", f"    {_line(option.text)} (locked) # locked", "}"]
        for option in encounter.options:
            gates = "".join(
                f"{{{self.of(gate)}}} " for gate in (option.visibility, option.performability) if gate != TRUE
            )
            yield f"+ {gates}[{_line(option.text) or '…'}]"
            yield from (f"    {line}" for line in self._outcome(encounter, option))
        if all(option.gated for option in encounter.options):
            yield "+ -> END" if encounter.options else "-> END"

    def _outcome(self, encounter: Encounter, option: Option) -> Iterator[str]:
        """Yield the lines that pick an option's most desirable reaction and play it."""
        first, *others = option.reactions
        if not others:
            yield from self._reaction(encounter, first)
            return
        yield f"~ {self.visits[encounter.index]} = {ENTERED}"
        desires = [f"desire_{reaction.index}" for reaction in option.reactions]
        for name, reaction in zip(desires, option.reactions, strict=True):
            yield f"~ temp {name} = MAX({self.of(reaction.desirability)}, {FLOOR})"
        yield "{"
        for place, reaction in enumerate(option.reactions):
            yield f"- {' and '.join(f'{desires[place]} >= {later}' for later in desires[place + 1 :]) or 'else'}:"
            yield from (f"    {line}" for line in self._reaction(encounter, reaction))
        yield "}"

    def _reaction(self, encounter: Encounter, reaction: Reaction) -> Iterator[str]:
        """Yield the lines that show a reaction, apply its effects and go on to the next encounter."""
        visit = self.visits[encounter.index]
        assignments = ["~ {} = {}".format(*self.assignment(effect)) for effect in reaction.effects]
        yield from _lines(reaction.text)
        yield from [f"~ {visit} = {ENTERED}"] * any(visit in line for line in assignments) + assignments
        yield from [f"~ {visit} = {reaction.index}", self._divert(reaction.consequence)]

    def _selection(self) -> Iterator[str]:
        """Yield the knot that picks the next encounter from the active spools."""
        yield from [
            "",
            "=== spools ===",
            "// The most desirable encounter that is unseen and acceptable; ties go to the first.",
        ]
        yield from [f"~ temp best = {FLOOR}", "~ temp next = -> the_end"]
        for number, spool in enumerate(self.world.spools):
            for member in spool.members:
                desire = self.of(self.world.encounters[member].desirability)
                yield f"{{{self.candidate(number, member)} and ({desire} > best):"
                yield from [f"    ~ best = {desire}", f"    ~ next = {self._divert(member)}", "}"]
        yield from ["-> next", "", "=== the_end ===", "-> END"]
