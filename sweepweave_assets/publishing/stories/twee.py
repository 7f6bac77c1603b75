"""Converts a world to Twee 3 for Twine's Harlowe format, with a passage for each encounter and each option."""

import json
import re
import uuid
from collections.abc import Iterator

from branchwork_resources.digest import digest
from sweepweave_assets.publishing.stories.notation import ENTERED, Notation, unique
from sweepweave_assets.storyworld.links import story_order
from sweepweave_assets.storyworld.model import FLOOR, TRUE, Encounter, Option, Reaction, World
from sweepweave_assets.storyworld.wording import readable

HARLOWE = "3.3.9"

_OWN = ["StoryTitle", "StoryData", "Start", "Spools", "The end"]
_MARKUP = re.compile(r"[\\`*_^~$&<>{}\[\]|#=]|(?<=/)/|(?<=')'|(?<=-)-|\((?=\S*:)|^:|(?<=^0)\.", re.M)
_PITCH = 150


def twee(world: World) -> str:
    """Return a world as the text of a Twee file, which Twine imports."""
    return "\n\n".join(_Harlowe(world).passages()) + "\n"


def _ifid(world: World) -> str:
    """Return the story's IFID, under which Twine keeps saved games: the file's own, or else one from its digest."""
    try:
        return str(uuid.UUID(str(world.document.get("IFID")))).upper()
    except ValueError:
        return str(uuid.UUID(digest(world.document, length=32), version=4)).upper()


def _text(text: str) -> str:
    """Escape whatever Harlowe or Twee would take for markup in a text."""
    lines = "\n".join(line.strip() for line in readable(text).splitlines())
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", lines)


def _line(text: str) -> str:
    """Return a text on one line, with its markup escaped."""
    return _text(" ".join(text.split()))


def _passage(name: str, body: str, column: int, row: int) -> str:
    """Write a Twee passage with its position on Twine's map."""
    return f':: {name} {{"position":"{100 + column * _PITCH},{100 + row * _PITCH}"}}\n{body}'


def _silent(lines: list[str]) -> str:
    """Wrap lines of macros in braces, so that Harlowe does not show their line breaks."""
    return "{\n" + "\n".join(lines) + "\n}"


class _Harlowe(Notation):
    """Writes one world in Twee, with Harlowe's macros."""

    equals = "is"

    def __init__(self, world: World) -> None:
        super().__init__(world, "$")
        titles = (" ".join(re.findall(r"[^\W_]+", item.title or item.id)) or "Scene" for item in world.encounters)
        scenes = unique([*_OWN, *titles], " ")[len(_OWN) :]
        self.scenes = scenes
        self.outcomes = [
            f"{scene} - {number}"
            for scene, item in zip(scenes, world.encounters, strict=True)
            for number in range(1, len(item.options) + 1)
        ]

    def call(self, function: str, *arguments: str) -> str:
        """Write a function call as a Harlowe macro. An `if` becomes a choice from an array of its two values."""
        if function == "if":
            holds, then, otherwise = arguments
            return f"((a: {otherwise}, {then})'s ((count: (a: {holds}), true) + 1))"
        return f"({function}: {', '.join(arguments)})"

    def passages(self) -> Iterator[str]:
        """Yield every passage of the Twee file."""
        world = self.world
        data = {"ifid": _ifid(world), "format": "Harlowe", "format-version": HARLOWE, "start": "Start"}
        title = " ".join(world.title.split()).lstrip(":") or "Untitled"
        yield f":: StoryTitle\n{title}"
        yield f":: StoryData\n{json.dumps(data, indent=2)}"
        notes = {name: f"<!-- {_line(statement)} -->" for name, statement in self.facts.items()}
        state = _silent([f"(set: {name} to {value}){notes.get(name, '')}" for name, value in self.start()])
        yield _passage("Start", f"{state}\n# {_line(title)}\n{self._link('Begin', world.start)}", 0, 0)
        yield _passage("Spools", self._selection(), 1, 0)
        yield _passage("The end", "The end.", 2, 0)
        for row, index in enumerate(story_order(world), 1):
            encounter = world.encounters[index]
            yield _passage(self.scenes[index], self._scene(encounter), 0, row)
            for column, option in enumerate(encounter.options, 1):
                yield _passage(self.outcomes[option.index], self._outcome(encounter, option), column, row)

    def _link(self, label: str, encounter: int | None) -> str:
        """Write a link to an encounter, or for None to whichever one the spools select."""
        if encounter is None:
            return f'(display: "Spools")(link-goto: "{label}", $next)'
        return f"[[{label}->{self.scenes[encounter]}]]"

    def _scene(self, encounter: Encounter) -> str:
        """Write an encounter's title, text and choices."""
        choices = "".join(map(self._choice, encounter.options))
        return f"### {_line(encounter.title or encounter.id)}\n{_text(encounter.text)}\n{choices}"

    def _choice(self, option: Option) -> str:
        """Write an option's link, hidden or struck out when its gates are shut."""
        label = _line(option.text) or "…"
        shown = f"\n[[{label}->{self.outcomes[option.index]}]] "
        if option.performability != TRUE:
            shown = f"(if: {self.of(option.performability)})[{shown}](else:)[\n<s>{label}</s>]"
        return shown if option.visibility == TRUE else f"(if: {self.of(option.visibility)})[{shown} ]"

    def _outcome(self, encounter: Encounter, option: Option) -> str:
        """Write the passage that picks an option's most desirable reaction and plays it."""
        lines = [f"(set: {self.visits[encounter.index]} to {ENTERED})"]
        if len(option.reactions) == 1:
            return self._reaction(encounter, option.reactions[0], *lines)
        lines.append(f"(set: $best to {FLOOR})(set: $reaction to 1)")
        for number, reaction in enumerate(option.reactions, 1):
            desire = self.of(reaction.desirability)
            lines.append(f"(if: {desire} > $best)[(set: $best to {desire})(set: $reaction to {number})]")
        return _silent(lines) + "".join(
            f"(if: $reaction is {number})[{self._reaction(encounter, reaction)} ]"
            for number, reaction in enumerate(option.reactions, 1)
        )

    def _reaction(self, encounter: Encounter, reaction: Reaction, *first: str) -> str:
        """Write a reaction's effects, its text and the link onward."""
        assignments = [*map(self.assignment, reaction.effects), (self.visits[encounter.index], reaction.index)]
        effects = _silent([*first, *(f"(set: {name} to {value})" for name, value in assignments)])
        return f"{effects}{_text(reaction.text)}\n\n{self._link('Continue', reaction.consequence)}"

    def _selection(self) -> str:
        """Write the macros that pick the next encounter from the active spools."""
        lines = ["<!-- The most desirable encounter that is unseen and acceptable; ties go to the first. -->"]
        lines.append(f'(set: $best to {FLOOR})(set: $next to "The end")')
        for number, spool in enumerate(self.world.spools):
            for member in spool.members:
                desire = self.of(self.world.encounters[member].desirability)
                taken = f'(set: $best to {desire})(set: $next to "{self.scenes[member]}")'
                lines.append(f"(if: {self.candidate(number, member)} and ({desire} > $best))[{taken}]")
        return _silent(lines)
