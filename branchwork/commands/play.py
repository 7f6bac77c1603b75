"""`branchwork play`"""

import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import click

from branchwork.output import json_option, print_json, print_text
from branchwork.world_files import open_world, world_argument

if TYPE_CHECKING:
    from sweepweave_assets.storyworld import Playthrough

_CLOSINGS = {
    None: "You leave the story here.",
    "no_options": "The end.",
    "the_end": "The end: the story has nothing more to offer.",
    "all_options_closed": "The story is stuck: none of these options can be chosen.",
}


def _parse_choices(_context: click.Context, _parameter: click.Parameter, text: str) -> list[int]:
    """Read option numbers such as `2,0` into a list."""
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise click.BadParameter("give whole numbers with commas between them, such as 2,0.") from None


@click.command()
@world_argument
@click.option(
    "--choices",
    default="",
    metavar="2,0",
    callback=_parse_choices,
    help="Make these choices first. Each is a place in the encounter's full list of options, counting from 0.",
)
@json_option
def command(file: Path, choices: list[int], as_json: bool) -> None:
    """Play a storyworld in the terminal."""
    from sweepweave_assets.storyworld import Playthrough, play

    world = open_world(file)
    replayed = play(world, choices)
    if as_json:
        print_json(replayed.record())
        return
    story, waiting = Playthrough(world), choices[::-1]
    _say(world.title.upper())
    _say(world.about)
    while True:
        menu = _show_encounter(story)
        if story.end or (choice := waiting.pop() if waiting else _ask(menu)) is None:
            break
        _show_outcome(story, choice)
    _say(_CLOSINGS[story.end] if story.encounters else "The story cannot start: no active spool offers an encounter.")
    if story.choices:
        print_text(f"To replay: --choices {','.join(map(str, story.choices))}")


def _wrapped(text: str, first: str = "") -> str:
    """Wrap text to the terminal's width, with `first` before its first line and the other lines indented to match."""
    width = max(40, min(shutil.get_terminal_size().columns - 1, 90))
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * len(first)) or first


def _say(text: str) -> None:
    """Print a passage of the story, wrapped and followed by a blank line, unless it is empty."""
    from sweepweave_assets.storyworld.wording import readable

    if text := readable(text):
        print_text("\n".join(map(_wrapped, text.splitlines())) + "\n")


def _show_encounter(story: "Playthrough") -> dict[str, int]:
    """Print the scene and its visible options, and return the choice that each number stands for."""
    if story.encounter is None:
        return {}
    _say(f"-- {story.encounter.title or story.encounter.id} --")
    _say(story.encounter.text)
    menu: dict[str, int] = {}
    for choice, offer in enumerate(story.offers):
        if offer.open:
            menu[str(len(menu) + 1)] = choice
            print_text(_wrapped(offer.option.text, f"  {len(menu)}. "))
        elif offer.visible:
            print_text(_wrapped(f"{offer.option.text} (closed)", "  -  "))
    if any(offer.visible for offer in story.offers):
        print_text()
    return menu


def _ask(menu: dict[str, int]) -> int | None:
    """Ask the player to choose from the menu, and return the choice, or None if they quit."""
    span = f"1-{len(menu)}" if len(menu) > 1 else "1"
    while True:
        try:
            answer = click.prompt(f"Choose {span}, or q to quit").strip().rstrip(".").lower()
        except click.Abort:
            answer = "q"
        if answer in menu or answer in ("q", "quit"):
            print_text()
            return menu.get(answer)


def _show_outcome(story: "Playthrough", choice: int) -> None:
    """Make a choice, and print its reaction and the traits that it changed."""
    from sweepweave_assets.storyworld.wording import slot_labels

    before = story.values
    _say(f"> {story.offers[choice].option.text}")
    _say(story.choose(choice).text)
    rising, falling = slot_labels(story.world), slot_labels(story.world, falling=True)
    moves = []
    for (owner, up), (_, down), old, new in zip(rising, falling, before, story.values, strict=True):
        if round(old, 2) != round(new, 2):
            # An axis with a word for each end is named by the one that it moves towards.
            label, sign = (down, -1) if new < old and down != up else (up, 1)
            moves.append(f"{owner}: {label} {sign * old:+z.2f} to {sign * new:+z.2f}")
    _say(f"({'; '.join(moves)})" if moves else "")
