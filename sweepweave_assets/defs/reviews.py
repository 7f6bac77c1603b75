"""People's reviews as an asset, and the sensors that carry them on to the corpus, the index and the report."""

import json
import time
from collections.abc import Sequence
from typing import Any

import dagster as dg

from branchwork_resources.orchestration.namespace import Namespace
from branchwork_resources.orchestration.runs import active_batches
from branchwork_resources.orchestration.sensors import sensor_options
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import PARTITIONS
from sweepweave_assets.batch import reviews as review_log
from sweepweave_assets.corpus import CORPUS, pending_reviews
from sweepweave_assets.defs.partitions import REVIEWS, batch_asset

FIRST_REMINDER_SECONDS = 90


@batch_asset(
    key=REVIEWS, table=review_log.REVIEWS, derived=False, group_name="reviews", kinds={"deltalake"}, code_version="1"
)
def reviews(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Report the size of the batch's log of decisions, edits and undos, which people add to outside Dagster."""
    log, batch_id = tables[review_log.REVIEWS], context.partition_key
    return dg.MaterializeResult(
        metadata={"dagster/row_count": (count := log.count(batch_id))}, data_version=dg.DataVersion(str(count))
    )


def review_sensors(namespace: Namespace, assets: Sequence[Any]) -> list[dg.SensorDefinition]:
    """Return the sensor that reports new reviews, and the one that evaluates our assets' automation conditions."""
    resource = namespace.resource("tables")

    @dg.sensor(name=namespace.name("new_reviews"), required_resource_keys={resource}, **sensor_options())
    def new_reviews(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Reports the batches whose reviews have not reached their corpus, and again if they still have not later."""
        tables: Tables = getattr(context.resources, resource)
        log, now, cursor = tables[review_log.REVIEWS], time.time(), json.loads(context.cursor or "{}")
        corpora, busy = tables[CORPUS].fingerprints(), active_batches(context.instance)
        states = {batch_id: [state, corpora.get(batch_id)] for batch_id, state in log.fingerprints().items()}
        seen = {batch_id: entry for batch_id, entry in cursor.items() if entry["state"] == states.get(batch_id)}
        due = [name for name in states if name not in busy and (name not in seen or 0 < seen[name]["again"] <= now)]
        pending = pending_reviews(tables, due)
        for batch_id in due:
            wait = 2 * seen[batch_id]["wait"] if batch_id in seen else FIRST_REMINDER_SECONDS
            seen[batch_id] = {"state": states[batch_id], "wait": wait, "again": (now + wait) * (batch_id in pending)}
        context.instance.add_dynamic_partitions(PARTITIONS, pending)
        events = [
            dg.AssetMaterialization(
                namespace.key(REVIEWS), partition=batch_id, tags={"dagster/data_version": str(log.count(batch_id))}
            )
            for batch_id in pending
        ]
        return dg.SensorResult(asset_events=list(events), cursor=json.dumps(seen))

    automated = [asset for asset in assets if getattr(asset, "automation_conditions_by_key", None)]
    conditions = dg.AutomationConditionSensorDefinition(
        namespace.name("apply_reviews"), target=automated, **sensor_options()
    )
    return [new_reviews, conditions]
