"""`branchwork run`."""

from typing import Any

import click

from branchwork.output import json_option, print_json, print_text


@click.command("run")
@click.argument("batch")
@click.option("--size", type=click.IntRange(min=1), help="How many worlds the batch has from now on.")
@click.option("--replace", is_flag=True, help="Let a change replace or drop finished worlds; alone, write all anew.")
@click.option("--mix", is_flag=True, help="Let another model write the missing worlds.")
@click.option("--estimate", is_flag=True, help="Estimate its tokens and its time, and run nothing.")
@json_option
def command(batch: str, size: int | None, replace: bool, mix: bool, estimate: bool, as_json: bool) -> None:
    """Write, score, filter and index a batch of storyworlds.

    BATCH is an ID or a batch file; `demo` is built in. Running it again keeps every finished world, and writes only
    what is missing or failed.
    """
    from branchwork.api import run
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.generation.cost import likely_cost

    tables, models = Tables(), Models()

    if estimate or models.settings.model_url:
        batch_id, spec, _ = WorldBatches(tables).read(batch, size=size)
        if estimate and batch_id == batch:
            WorldBatches(tables).require(batch_id)
        worlds = WorldBatches(tables).to_write(batch_id, spec, replace=replace, mix=mix)
        if estimate:
            cost = likely_cost(tables, models, spec, worlds)
            return print_json(vars(cost)) if as_json else print_text(cost.sentence)
        if worlds:
            click.echo(likely_cost(tables, models, spec, worlds).sentence, err=True)
    summary = run(batch, size=size, replace=replace, mix=mix)
    if as_json:
        print_json(summary)
    else:
        print_text(_in_words(summary))


def _in_words(summary: dict[str, Any]) -> str:
    """Return a finished batch's summary as sentences, with the commands to try next."""
    batch_id = summary["batch_id"]
    lines = [
        f"Batch {batch_id}: {summary['generated']:,} generated, {summary['reused']:,} reused, "
        f"{summary['decoded_tokens']:,} tokens decoded, {summary['seconds']:,.0f} s.",
        summary["why"],
        f"Report: {summary['report']}",
    ]
    if summary["accepted"]:
        lines.append(f"Next: branchwork export {batch_id} --to worlds, then branchwork play worlds/ID.json")
    return "\n".join(lines)
