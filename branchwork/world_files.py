"""What the commands that take a storyworld file share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from branchwork_resources.errors import BranchworkError

if TYPE_CHECKING:
    from sweepweave_assets.storyworld import World

world_argument = click.argument("file", type=click.Path(path_type=Path))


def open_world(file: Path) -> "World":
    """Read a storyworld file, and warn on standard error if the SweepWeave engine would play it differently."""
    from sweepweave_assets.storyworld import read_world
    from sweepweave_assets.storyworld.wording import caveat

    world = read_world(file)
    if how := caveat(world):
        click.echo(f"{how} `branchwork score` lists the faults and `branchwork repair` fixes them.", err=True)
    return world


def check_page_output(output: Path) -> None:
    """Refuse an output path for an HTML page if writing there would overwrite anything but another page."""
    if output.suffix.lower() not in (".html", ".htm") and (output.is_file() or output.suffix.lower() == ".json"):
        raise BranchworkError(f"{output} is not the name of a page; give -o another path, ending in .html.")
    if output.is_file() and b"storyworld_data =" in output.read_bytes():
        raise BranchworkError(f"{output} is a storyworld that SweepWeave exported; give -o another path.")


def check_output(output: Path, file: Path) -> None:
    """Refuse an output path that is the same file as the input."""
    if output.resolve().exists() and output.resolve().samefile(file):
        raise BranchworkError(f"{output} is the storyworld being read; give -o another path.")
