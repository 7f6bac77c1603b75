"""Reads a campaign's progress from its runs and the tables, so that it keeps no counts that could drift from them."""

from collections.abc import Sequence

import dagster as dg

from branchwork_resources.orchestration.runs import PARTITION_TAG, is_active
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import PARTITIONS, WorldBatches
from sweepweave_assets.campaigns.campaign import Record, numbered_batches
from sweepweave_assets.campaigns.steering import BatchProgress, State, Training
from sweepweave_assets.campaigns.yields import yields

CAMPAIGN_TAG = "branchwork/campaign"
START_TAG = "branchwork/campaign_start"
TRAINED_AFTER_TAG = "branchwork/trained_after"


def known_batches(instance: dg.DagsterInstance) -> Sequence[str]:
    """Return the IDs of the storyworld batches that this Dagster instance has partitions for."""
    return instance.get_dynamic_partitions(PARTITIONS)


def campaign_runs(instance: dg.DagsterInstance, name: str) -> Sequence[dg.RunRecord]:
    """Return the Dagster runs that a campaign has launched, with their retries, oldest first."""
    return instance.get_run_records(dg.RunsFilter(tags={CAMPAIGN_TAG: name}), ascending=True)


def state_of(run: dg.RunRecord) -> State:
    """Return whether a Dagster run is `running`, `finished` or `failed`."""
    return "running" if is_active(run) else "finished" if run.dagster_run.is_success else "failed"


def batch_progress(
    tables: Tables, instance: dg.DagsterInstance, name: str, runs: Sequence[dg.RunRecord]
) -> list[BatchProgress]:
    """Return the state, size, accepted worlds and tokens of each of a campaign's batches, in order."""
    writing = (run for run in runs if TRAINED_AFTER_TAG not in run.dagster_run.tags)
    states = {run.dagster_run.tags[PARTITION_TAG]: state_of(run) for run in writing}
    found = []
    for batch_id, made in yields(tables, list(numbered_batches(name, known_batches(instance)).values())).items():
        size = made.worlds or WorldBatches(tables).load(batch_id).size
        state = states.get(batch_id, "finished")  # Its runs may have been deleted.
        found.append(BatchProgress(batch_id, state, size, made.worlds, made.distinct, made.tokens))
    return found


def latest_training(record: Record, runs: Sequence[dg.RunRecord]) -> Training | None:
    """Return a campaign's latest training run, or None if it has had none.

    One that failed before the campaign was started again is ignored, so that it is tried again.
    """
    for run in reversed(runs):
        tags, state = run.dagster_run.tags, state_of(run)
        if TRAINED_AFTER_TAG in tags and (state != "failed" or tags[START_TAG] == str(record.starts)):
            return Training(tags[PARTITION_TAG], state, int(tags[TRAINED_AFTER_TAG]))
    return None
