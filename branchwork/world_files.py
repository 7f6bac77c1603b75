"""Opening a storyworld for a command that plays it."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sweepweave_assets.storyworld import World

world_argument = click.argument("file", type=click.Path(path_type=Path))


def open_world(file: Path) -> "World":
    """Read a world, and say on standard error if readers of the file would see something else."""
    from sweepweave_assets.storyworld import read_world

    world = read_world(file)
    if world.problems:
        how = (
            "The SweepWeave engine loads this file but misplays parts of it, and so does this player."
            if world.loads_whole
            else "The SweepWeave engine would not load this file whole, so it is played as its author meant it."
        )
        click.echo(f"{how} `branchwork score` lists the faults and `branchwork repair` mends them.", err=True)
    return world
