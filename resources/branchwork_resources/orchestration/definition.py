"""The Dagster assets that hold a batch's definition, on which the pipeline's other assets depend."""

import json
from collections.abc import Collection, Mapping
from typing import Any

import dagster as dg

from branchwork_resources.batches.store import Batches, Version
from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.partitions import BatchPartitions
from branchwork_resources.orchestration.run_config import config_fields
from branchwork_resources.storage.tables import Tables

_DATA_VERSION_TAG = "dagster/data_version"


class DefinitionAssets:
    """The asset that holds a batch's definition, and one for each group of keys that only later stages read.

    Each has a data version that covers its own keys alone. A new `threshold` therefore makes the corpus stale, and
    not the generations.
    """

    def __init__(
        self, partitions: BatchPartitions, key: dg.AssetKey, parts: Mapping[dg.AssetKey, Collection[str]] | None = None
    ) -> None:
        self.partitions, self.key, self.parts = partitions, key, parts or {}

    def root(self, group: str) -> dg.AssetsDefinition:
        """Build the asset `batch_definition`, on which the rest of the pipeline depends."""
        replace = dg.Field(bool, is_required=False, description="Let this change replace or drop finished worlds.")

        @partitioned_asset(
            self.partitions,
            key=self.key,
            table=self.partitions.batches.declaration(),
            derived=False,
            config_schema=config_fields(self.partitions.batches.spec) | {"replace": replace},
            group_name=group,
            kinds={"deltalake"},
            code_version="1",
        )
        def batch_definition(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
            """What the batch is to be. Its run config takes the keys of a batch file, which change the stored ones."""
            return self._result(self.key, self._define(context, self.partitions.batches(tables)))

        return batch_definition

    def part(self, key: dg.AssetKey, group: str, description: str) -> dg.AssetsDefinition:
        """Build the asset for one group of a definition's keys, such as those that say which worlds to accept."""

        @partitioned_asset(
            self.partitions, key=key, deps=[self.key], group_name=group, description=description, code_version="1"
        )
        def part(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
            return self._result(key, self.partitions.batches(tables).stored(context.partition_key))

        return part

    def announce(self, instance: dg.DagsterInstance, batch_id: str, version: Version) -> None:
        """Report a new version of a definition to Dagster with no run, so that what depends on it shows as stale."""
        for key in (self.key, *self.parts):
            seen, tags = _latest(instance, key, batch_id), {_DATA_VERSION_TAG: self._data_version(key, version)}
            if not seen or not tags.items() <= (seen.tags or {}).items():
                metadata = self._metadata(key, version)
                instance.report_runless_asset_event(
                    dg.AssetMaterialization(key, partition=batch_id, metadata=metadata, tags=tags)
                )

    def is_known(self, instance: dg.DagsterInstance, batch_id: str) -> bool:
        """Return whether Dagster has seen a definition of the batch, in whichever tables."""
        return _latest(instance, self.key, batch_id) is not None

    def _define(self, context: dg.AssetExecutionContext, batches: Batches[Any]) -> Version:
        """Store the run's config as the batch's definition, and return the current version.

        With no config, a batch that is not stored yet must be built in, or a partition that was just added.
        """
        batch_id, name = context.partition_key, str(self.partitions.name)
        keys = dict(context.op_execution_context.op_config or {})
        if keys:
            replace = keys.pop("replace", False)
            batches.save(batch_id, batches.changed(batch_id, keys), "run config", replace=replace)
        elif not batches.current(batch_id):
            is_new = not batches.history(batch_id) and not _latest(context.instance, context.asset_key, batch_id)
            if not (is_new and context.instance.has_dynamic_partition(name, batch_id)):
                _require_built_in(batches, batch_id)
            batches.save(batch_id, batches.load(batch_id), "the defaults")
        context.instance.add_dynamic_partitions(name, [batch_id])
        return batches.stored(batch_id)

    def _result(self, key: dg.AssetKey, version: Version) -> dg.MaterializeResult:
        """Return what Dagster records when a batch's definition, or one part of it, is materialised."""
        data_version = dg.DataVersion(self._data_version(key, version))
        return dg.MaterializeResult(metadata=self._metadata(key, version), data_version=data_version)

    def _keys(self, key: dg.AssetKey, version: Version) -> dict[str, Any]:
        """Return the keys of a definition that belong to one of these assets."""
        given = json.loads(version.definition or "{}")
        owners = {name: part for part, names in self.parts.items() for name in names}
        return {name: value for name, value in given.items() if owners.get(name, self.key) == key}

    def _data_version(self, key: dg.AssetKey, version: Version) -> str:
        """Return a hash of the batch's edition and of the settings that this asset covers."""
        return digest(self._keys(key, version), version.edition)

    def _metadata(self, key: dg.AssetKey, version: Version) -> dict[str, Any]:
        """Return the settings that this asset covers, with the version's details if it is the whole definition."""
        about = {name: value for name, value in vars(version).items() if value is not None} if key == self.key else {}
        return about | {"definition": dg.MetadataValue.json(self._keys(key, version))}


def _require_built_in(batches: Batches[Any], batch_id: str) -> None:
    """Raise an error unless this is a built-in batch that has never been stored."""
    if batch_id not in batches.built_in_ids() or batches.history(batch_id):
        raise BranchworkError(
            f"The tables in {batches.tables.root} have no batch {batch_id}; use the tables that hold it, restore it, "
            "or define it in the run config of `batch_definition`."
        )


def _latest(instance: dg.DagsterInstance, key: dg.AssetKey, batch_id: str) -> dg.AssetMaterialization | None:
    """Return an asset's latest materialization for a batch, or None."""
    found = instance.fetch_materializations(dg.AssetRecordsFilter(key, asset_partitions=[batch_id]), limit=1).records
    return found[0].asset_materialization if found else None
