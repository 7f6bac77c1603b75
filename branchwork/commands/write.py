"""`branchwork write`."""

from pathlib import Path
from typing import Any

import click

from branchwork_resources.errors import BranchworkError


@click.command()
@click.argument("premise")
@click.option("--checkpoint", help="BATCH/sft, BATCH/grpo, or a folder of weights. Without it, the usual writer.")
@click.option("--encounters", type=int, help="How many scenes and endings the story has; 10 by default.")
@click.option("--audience", help="children, general or adult; general by default.")
@click.option("--reading-age", type=int, help="The age in years of the reader to write for.")
@click.option("--seed", type=int, help="Another seed gives another world.")
@click.option("-o", "--output", type=click.Path(path_type=Path, dir_okay=False), help="A new file for the world.")
def command(premise: str, checkpoint: str | None, output: Path | None, reading_age: int | None, **options: Any) -> None:
    """Write one world from a PREMISE, and print its file. Nothing is scored or stored."""
    from branchwork.api import write
    from branchwork.progress import progress_bars
    from branchwork_resources.files import write_text

    if output and output.exists():
        raise BranchworkError(f"{output} exists already; give -o a new name.")
    keys = {key: value for key, value in options.items() if value is not None}
    if reading_age is not None:
        keys["style"] = {"reading_age": reading_age}
    with progress_bars():
        world = write(premise, checkpoint=checkpoint, **keys)
    if output:
        write_text(output, world)
        click.echo(f"Wrote {output}. Next: branchwork play {output}", err=True)
    else:
        click.echo(world)
