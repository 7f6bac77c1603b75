"""The sensor that carries campaigns forward."""

import json
from collections.abc import Sequence
from typing import Any

import dagster as dg

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.namespace import Namespace
from branchwork_resources.orchestration.sensors import requesting, sensor_options
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.campaigns import campaign, standing
from sweepweave_assets.campaigns.adoption import checkpoint_after
from sweepweave_assets.campaigns.campaign import Record
from sweepweave_assets.campaigns.steering import End, Retrain, next_move
from sweepweave_assets.defs.partitions import batches


def campaigns_sensor(namespace: Namespace, *jobs: Any) -> dg.SensorDefinition:
    """Build the Dagster sensor that launches the batches and trainings of running campaigns."""
    resource = namespace.resource("tables")

    @dg.sensor(name=namespace.name("campaigns"), jobs=jobs, required_resource_keys={resource}, **sensor_options())
    def campaigns(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Launches each running campaign's batches and trainings until it is met or has to stop."""
        tables: Tables = getattr(context.resources, resource)
        waiting: dict[str, str] = json.loads(context.cursor or "{}")
        requests: list[dg.RunRequest] = []
        for name in campaign.names(tables):
            try:
                with campaign.lock(tables, name):
                    requests += _advance(context, tables, campaign.load(tables, name), waiting)
            except BranchworkError as error:
                context.log.warning("The campaign %s cannot go on: %s", name, error)
        named = [request.with_replaced_attrs(job_name=namespace.name(str(request.job_name))) for request in requests]
        return requesting(batches, named, "No campaign has a batch to launch.", json.dumps(waiting))

    return campaigns


def _advance(
    context: dg.SensorEvaluationContext, tables: Tables, record: Record, waiting: dict[str, str]
) -> list[dg.RunRequest]:
    """Move one campaign forward, and return the runs to launch for it.

    `waiting` remembers the state in which a campaign last had nothing to do, which saves reading the tables again.
    """
    if record.state != "running":
        return []
    runs = standing.campaign_runs(context.instance, record.name)
    situation = digest(record.starts, [standing.state_of(run) for run in runs])
    if waiting.pop(record.name, None) == situation:
        waiting[record.name] = situation
        return []
    progress = standing.batch_progress(tables, context.instance, record.name, runs)
    training = standing.latest_training(record, runs)
    move = next_move(record.campaign, progress, training, record.earlier_batches)
    if isinstance(move, End):
        record.state, record.reason = move.state, move.reason
        record.save(tables)
        context.log.info("The campaign %s is %s. %s", record.name, move.state, move.reason)
        return []
    if isinstance(move, Retrain):
        return [_retrain(tables, record, move.batches, after=len(progress))]
    if not move.sizes:
        waiting[record.name] = situation
    last = max(campaign.numbered_batches(record.name, [batch.batch_id for batch in progress]), default=0)
    checkpoint = checkpoint_after(tables, training.batch_id) if training and move.sizes else None
    return [_write(tables, record, number, size, checkpoint) for number, size in enumerate(move.sizes, last + 1)]


def _write(tables: Tables, record: Record, number: int, size: int, checkpoint: str | None) -> dg.RunRequest:
    """Store the definition of a campaign's next batch, and return the request to run it."""
    batch_id = campaign.batch_id(record.name, number)
    changes = record.campaign.batch_keys(number, size)
    if checkpoint:
        changes |= {"checkpoint": checkpoint, "model": None, "revision": None}
    _register(tables, batch_id, record.campaign.batch, changes)
    return _request(record, "build_corpus", batch_id, {})


def _retrain(tables: Tables, record: Record, on: Sequence[str], after: int) -> dg.RunRequest:
    """Return the request to train on a campaign's batches.

    The checkpoint is filed under the last of them, and is evaluated against that batch's writer.
    """
    training = record.campaign.batch.model_dump(mode="json", exclude_unset=True).get("training", {})
    _register(
        tables,
        on[-1],
        WorldBatches(tables).load(on[-1]),
        {"training": training | {"batches": list(on), "evaluate_teacher": True}},
    )
    return _request(record, "train", on[-1], {standing.TRAINED_AFTER_TAG: str(after)})


def _register(tables: Tables, batch_id: str, batch: Batch, changes: dict[str, Any]) -> None:
    """Store a batch's definition with some keys changed."""
    data = batch.model_dump(mode="json", exclude_unset=True) | changes
    WorldBatches(tables).save(batch_id, parse_spec(Batch, data, source=batch_id), "a campaign")


def _request(record: Record, job: str, batch_id: str, tags: dict[str, str]) -> dg.RunRequest:
    """Return a request to run a job on a batch, tagged with its campaign."""
    tags = tags | {standing.CAMPAIGN_TAG: record.name, standing.START_TAG: str(record.starts)}
    return dg.RunRequest(run_key=f"{batch_id}:{digest(job, tags)}", job_name=job, partition_key=batch_id, tags=tags)
