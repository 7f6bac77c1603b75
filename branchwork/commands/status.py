"""`branchwork status`."""

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.garbage import reduced_gc


@click.command()
@click.option("--target", type=click.IntRange(1, 10**15), help="Estimate the way to this many accepted worlds in all.")
@click.option("--all", "every", is_flag=True, help="List every batch, and not only the latest and the unfinished.")
@json_option
@reduced_gc()
def command(target: int | None, every: bool, as_json: bool) -> None:
    """Show batches and their stages, accepted worlds, tokens, and each campaign's time and cost to its target."""
    from branchwork import overview
    from branchwork_resources.models.client import Models
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.storage.tables import Tables

    tables, models = Tables(), Models()

    with open_instance() as instance:
        entries = list(overview.status_entries(tables, models, instance, target))
    if as_json:
        for entry in entries:
            print_json(entry)
    else:
        print_text(overview.in_words(entries, every))
