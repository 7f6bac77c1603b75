"""What the commands that take a storyworld file share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from resources.errors import BranchworkError

if TYPE_CHECKING:
    from sweepweave_assets.storyworld import World

world_argument = click.argument("file", type=click.Path(path_type=Path))


def open_world(file: Path) -> "World":
    """Read a world, and say on standard error if readers of the file would see something else."""
    from sweepweave_assets.storyworld import read_world
    from sweepweave_assets.storyworld.wording import caveat

    world = read_world(file)
    if how := caveat(world):
        click.echo(f"{how} `branchwork score` lists the faults and `branchwork repair` mends them.", err=True)
    return world


def check_output(output: Path, file: Path) -> None:
    if output.resolve().exists() and output.resolve().samefile(file):
        raise BranchworkError(f"{output} is the storyworld being read; give -o another path.")
