"""A batch's definition as the root of its pipeline's assets."""

import json
from typing import Any

import dagster as dg

from branchwork_resources.batches.store import Batches, Version
from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.storage.tables import Tables

_DATA_VERSION_TAG = "dagster/data_version"


def definition_asset(
    batches: type[Batches[Any]], key: dg.AssetKey, partitions: dg.PartitionsDefinition, group: str
) -> dg.AssetsDefinition:
    @partitioned_asset(
        partitions,
        key=key,
        table=batches.declaration(),
        derived=False,
        group_name=group,
        kinds={"deltalake"},
        code_version="1",
    )
    def batch_definition(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
        """What the batch is to be. `branchwork batch history` lists its versions."""
        version = batches(tables).settle(context.partition_key)
        return dg.MaterializeResult(metadata=_metadata(version), data_version=dg.DataVersion(version.address))

    return batch_definition


def announce(instance: dg.DagsterInstance, key: dg.AssetKey, batch_id: str, version: Version) -> None:
    """Tell Dagster of a version that no run has seen, so that what depends on it shows as stale."""
    latest = instance.fetch_materializations(dg.AssetRecordsFilter(key, asset_partitions=[batch_id]), limit=1).records
    seen = latest[0].asset_materialization if latest else None
    if not seen or (seen.tags or {}).get(_DATA_VERSION_TAG) != version.address:
        tags = {_DATA_VERSION_TAG: version.address}
        instance.report_runless_asset_event(
            dg.AssetMaterialization(key, partition=batch_id, metadata=_metadata(version), tags=tags)
        )


def _metadata(version: Version) -> dict[str, Any]:
    keys = dg.MetadataValue.json(json.loads(version.definition or "{}"))
    return {name: value for name, value in vars(version).items() if value is not None} | {"definition": keys}
