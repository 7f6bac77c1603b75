"""`branchwork campaign`."""

from pathlib import Path
from typing import Any

import click

from branchwork.output import json_option, print_json, print_text
from branchwork_resources.garbage import reduced_gc


@click.group("campaign")
def command() -> None:
    """Keep writing batches of storyworlds until a target is met."""


@command.command()
@click.argument("given", metavar="CAMPAIGN")
@json_option
@reduced_gc()
def start(given: str, as_json: bool) -> None:
    """Start a campaign from its file, or go on with one by its name.

    A file named like an earlier campaign changes that campaign, which keeps its batches.
    """
    from branchwork_resources.batches.files import is_batch_file, read_spec
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.orchestration.runs import daemon_is_running
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.campaigns import campaign, standing

    tables = Tables()
    name, spec = (
        (Path(given).stem, read_spec(campaign.Campaign, Path(given))) if is_batch_file(given) else (given, None)
    )
    with open_instance() as instance:
        record = campaign.start(tables, name, spec, {*standing.known_batches(instance), *WorldBatches(tables).ids()})
        attended = daemon_is_running(instance)
    advice = "Follow it with `branchwork status`." if attended else "It launches batches while `branchwork ui` runs."
    _report(record, f"The campaign {record.name} aims at {record.campaign.target:,} accepted worlds. {advice}", as_json)


@command.command()
@click.argument("name")
@json_option
def stop(name: str, as_json: bool) -> None:
    """Launch no more of a campaign's batches. Those already launched go on."""
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.campaigns import campaign

    record = campaign.stop(Tables(), name)
    _report(record, f"The campaign {name} is {record.state}. {record.reason}", as_json)


def _report(record: Any, words: str, as_json: bool) -> None:
    """Print a campaign's name, state and target as JSON, or else print `words`."""
    if as_json:
        print_json({"campaign": record.name, "state": record.state, "target": record.campaign.target})
    else:
        print_text(words)
