"""`branchwork batch`."""

import json
import shlex
from typing import TYPE_CHECKING, Any

import click

from branchwork.output import aligned, json_option, print_json, print_text
from branchwork_resources.errors import BranchworkError
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.phrases import counted

if TYPE_CHECKING:
    from branchwork.pipelines import Pipeline
    from branchwork_resources.batches.store import Batches, Version
    from branchwork_resources.storage.tables import Tables

_pipeline_option = click.option(
    "--pipeline",
    type=click.Choice(["sweepweave", "psychohistory"], case_sensitive=False),
    help="Where both have a batch of this name; sweepweave by default.",
)


@click.group("batch")
def command() -> None:
    """Add, list, restore and delete batches."""


@command.command()
@click.argument("batch")
@click.option("--replace", is_flag=True, help="Let the next run replace or drop finished worlds.")
@json_option
@reduced_gc()
def add(batch: str, replace: bool, as_json: bool) -> None:
    """Store BATCH, a batch file or a new ID for the defaults, as a Dagster partition without running it."""
    from branchwork.operations import id_of
    from branchwork.pipelines import SWEEPWEAVE
    from branchwork_resources.batches.files import is_batch_file
    from branchwork_resources.orchestration.instance import dagster_home, open_instance
    from branchwork_resources.storage.tables import Tables

    tables = Tables()
    store = SWEEPWEAVE.store(tables)
    with open_instance() as instance, SWEEPWEAVE.exclusive(tables, instance, id_of(batch)):
        if not is_batch_file(batch) and not store.current(batch):
            store.check_not_a_file(batch)
            store.save(batch, store.load(batch), "the defaults")
        batch_id = SWEEPWEAVE.register(tables, instance, batch, replace=replace)
        SWEEPWEAVE.announce(tables, instance, batch_id)
    if as_json:
        return print_json({"batch_id": batch_id, "dagster_home": dagster_home()})
    selection = ",".join(key.to_user_string() for key in SWEEPWEAVE.assets(SWEEPWEAVE.job))
    print_text(
        f"Added {batch_id}. Run it from `branchwork ui`, or with:\n"
        f"  DAGSTER_HOME={shlex.quote(str(dagster_home()))} dagster asset materialize "
        f"-m sweepweave_assets.definitions --select {selection} --partition {batch_id}"
    )


@command.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the batches that the tables hold, in both pipelines."""
    import polars as pl

    from branchwork_resources.storage.tables import Tables
    from psychohistory_assets.batch import ForecastBatches
    from sweepweave_assets.batch import WorldBatches

    worlds, forecasts = WorldBatches(Tables()), ForecastBatches(Tables())
    lines = []
    for store, held, rows in (
        (worlds, "worlds", worlds.output.scan().filter(pl.col("status") == "ok")),
        (forecasts, "cases", forecasts.output.scan()),
    ):
        counts = dict(rows.group_by("batch_id").len().collect().rows())
        for batch_id, version in store.listing().items():
            about = {"pipeline": store.pipeline, "batch_id": batch_id, held: counts.get(batch_id, 0)}
            lines.append(about | (_described(version) if version else {"version": None}))
    if as_json:
        for line in lines:
            print_json(line)
    elif lines:
        names = "batch_id", "pipeline", "model", "saved_at", "version", "worlds", "cases"
        cells = [[str(line.get(name) or "-") for name in names] for line in lines]
        print_text(
            "\n".join(aligned([["Batch", "Pipeline", "Model", "Saved", "Version", "Worlds", "Cases"], *cells], 4))
        )
    else:
        print_text("There are no batches yet; try `branchwork run demo`.")


@command.command()
@click.argument("batch_id", metavar="ID")
@_pipeline_option
@json_option
def history(batch_id: str, pipeline: str | None, as_json: bool) -> None:
    """Show each version of a batch: what changed, and which model wrote it."""
    from branchwork_resources.storage.tables import Tables

    tables = Tables()
    before: dict[str, Any] = {}
    for version in map(_described, _store_of(tables, batch_id, pipeline).history(batch_id)):
        if as_json:
            print_json({"batch_id": batch_id} | version)
            continue
        keys = version["definition"]
        print_text(
            f"Version {version['version']}, {version['saved_at']}, {'from ' * (keys is not None)}{version['origin']}"
        )
        if version["model"]:
            prompts = version["prompt_version"] or "of release 0.1.1"
            print_text(f"  written by {version['model']} ({version['revision']}), prompts {prompts}")
        if keys is not None:
            for key in (key for key in before | keys if before.get(key) != keys.get(key)):
                print_text(f"  {key}: {json.dumps(keys[key], ensure_ascii=False) if key in keys else 'the default'}")
            before = keys


@command.command()
@click.argument("batch_id", metavar="ID")
@click.argument("version", type=click.IntRange(min=1), required=False)
@_pipeline_option
@json_option
def restore(batch_id: str, version: int | None, pipeline: str | None, as_json: bool) -> None:
    """Go back to a VERSION of a batch, by default the one before the latest, with the worlds that it had.

    No model writes. The worlds that make way are set aside, so restoring again undoes this.
    """
    from branchwork.operations import restore_batch
    from branchwork.pipelines import SWEEPWEAVE
    from branchwork_resources.storage.tables import Tables

    tables = Tables()
    chosen = _pipeline_of(tables, batch_id, pipeline)
    restored, worlds = restore_batch(tables, chosen, batch_id, version)
    if as_json:
        return print_json({"batch_id": batch_id, "worlds": worlds} | _described(restored))
    run = f"branchwork {'' if chosen is SWEEPWEAVE else 'forecast '}run {batch_id}"
    ending = f", with {counted(worlds, 'finished world')}." if worlds else f"; `{run}` runs it."
    print_text(f"Version {restored.version} of {batch_id} is as {restored.origin} was{ending}")


@command.command()
@click.argument("batch_id", metavar="ID")
@click.option("--forever", is_flag=True, help="Erase its history, reviews and set-aside worlds too.")
@_pipeline_option
@json_option
def delete(batch_id: str, forever: bool, pipeline: str | None, as_json: bool) -> None:
    """Take a batch out of the corpus, the index and Dagster. `batch restore` brings it back."""
    from branchwork.operations import delete_batch
    from branchwork.pipelines import PSYCHOHISTORY
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors

    tables = Tables()
    chosen = _pipeline_of(tables, batch_id, pipeline)
    if forever and chosen is PSYCHOHISTORY and not pipeline:
        raise BranchworkError(
            f"There is no batch {batch_id} of storyworlds; to erase the forecasting batch of that name, "
            "add --pipeline psychohistory."
        )
    worlds = delete_batch(tables, Vectors(), chosen, batch_id, forever=forever)
    if as_json:
        return print_json({"batch_id": batch_id, "pipeline": chosen.name, "worlds": worlds, "forever": forever})
    held = f" and its {counted(worlds, 'finished world')}" if worlds else ""
    undo = " for good" if forever else f"; `branchwork batch restore {batch_id}` brings it back"
    print_text(f"Deleted {batch_id}{held}{undo}.")


def _store_of(tables: "Tables", batch_id: str, name: str | None) -> "Batches[Any]":
    """Return the definitions of the pipeline that has this batch: the one named, or else the first of the two."""
    from psychohistory_assets.batch import ForecastBatches
    from sweepweave_assets.batch import WorldBatches

    stores = [kind(tables) for kind in (WorldBatches, ForecastBatches) if name in (None, kind.pipeline)]
    for store in stores:
        if store.history(batch_id) or batch_id in store.ids():
            return store
    stores[0].require(batch_id)
    raise BranchworkError(f"The built-in batch {batch_id} has not been run yet.")


def _pipeline_of(tables: "Tables", batch_id: str, name: str | None) -> "Pipeline":
    """Return the pipeline that a batch belongs to."""
    from branchwork.pipelines import PSYCHOHISTORY, SWEEPWEAVE

    return SWEEPWEAVE if _store_of(tables, batch_id, name).pipeline == SWEEPWEAVE.name else PSYCHOHISTORY


def _described(version: "Version") -> dict[str, Any]:
    """Return a version as JSON, with its definition parsed."""
    return vars(version) | {"definition": json.loads(version.definition or "null")}
