"""`branchwork plan`."""

from pathlib import Path

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.garbage import reduced_gc


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@json_option
@reduced_gc()
def command(file: Path, as_json: bool) -> None:
    """Estimate a campaign's batches, tokens, time and cost, and launch nothing.

    FILE is a campaign file. The rates are those of the latest runs with its model. For one batch, use `run --estimate`.
    """
    from branchwork.overview import outlook_lines
    from branchwork_resources.batches.files import read_spec
    from branchwork_resources.models.client import Models
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.campaigns.campaign import Campaign
    from sweepweave_assets.campaigns.estimate import outlook

    tables, models = Tables(), Models()

    campaign = read_spec(Campaign, file)
    with open_instance() as instance:
        figures = outlook(tables, models, instance, campaign)
    if as_json:
        print_json({"target": campaign.target, **figures})
    else:
        print_text("\n".join([f"To accept {campaign.target:,} worlds:", *outlook_lines(figures)]))
