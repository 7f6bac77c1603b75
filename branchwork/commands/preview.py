"""`branchwork preview`."""

import json
import textwrap

import click

from branchwork.output import json_option, print_json, print_text


@click.command()
@click.argument("batch")
@json_option
def command(batch: str, as_json: bool) -> None:
    """Write and show the first world of a BATCH, given by its ID or its file. The stored batch does not change."""
    from branchwork.progress import progress_bars
    from branchwork.single_world import first_world
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.storyworld import parse_world
    from sweepweave_assets.storyworld.passages import Passages

    tables = Tables()
    batch_id, spec, _ = WorldBatches(tables).read(batch)
    with progress_bars():
        text = first_world(tables, Models(), Vectors(), batch_id, spec)
    if as_json:
        return print_json({"batch_id": batch_id, "world": json.loads(text)})
    world = parse_world(text)
    print_text(world.title.upper())
    shown = set()
    for passage in Passages(world):
        if passage.part.text not in shown:  # A scene is repeated in the file for each set of facts that changes it.
            shown.add(passage.part.text)
            print_text(f"\n{passage.name}\n{textwrap.indent(passage.part.text, '  ')}")
