"""What every asset that is partitioned by batch declares."""

import inspect
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import dagster as dg

from branchwork_resources.storage.tables import PARTITION, Table

_KEYS = {"models": "model"}
Function = Callable[..., dg.MaterializeResult]


def partitioned_asset(
    partitions_def: dg.PartitionsDefinition,
    *,
    table: Table | None = None,
    lineage: Mapping[str, Sequence[str]] | None = None,
    uses: Collection[str] = (),
    derived: bool = True,
    check_specs: Sequence[dg.AssetCheckSpec] = (),
    **options: Any,
) -> Callable[[Function], dg.AssetsDefinition]:
    """`dg.asset`, with a result of each check for each batch and the columns of the `table` that it fills.

    `lineage` gives the `ASSET.COLUMN` names that a column comes from, and under `*` those of all the others. `uses`
    names resources whose settings it needs, besides the tables and those that the function takes. A
    damaged file of a `derived` table is dropped, so that its rows are made again.
    """
    prefix = options["key"].path[:-1] if "key" in options else [*filter(None, [options.get("key_prefix")])]
    columns = _columns(table, lineage or {}, prefix) if table else {}
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        checks = [
            dg.AssetCheckSpec(
                spec.name,
                asset=spec.asset_key,
                description=spec.description,
                blocking=spec.blocking,
                partitions_def=partitions_def,
            )
            for spec in check_specs
        ]

    def define(function: Function) -> dg.AssetsDefinition:
        taken = list(inspect.signature(function).parameters)[1:]

        def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            for file in (
                context.resources.tables[table].discard_damaged(context.partition_key) if table and derived else ()
            ):
                context.log.warning("%s is damaged, so its rows are made again.", file)
            result = function(context, **{name: getattr(context.resources, _KEYS.get(name, name)) for name in taken})
            return result._replace(metadata={**(result.metadata or {}), **columns})

        materialize.__name__, materialize.__doc__ = function.__name__, function.__doc__
        return dg.asset(
            partitions_def=partitions_def,
            check_specs=checks,
            metadata=columns,
            required_resource_keys={"tables", *uses, *(_KEYS.get(name, name) for name in taken)},
            **options,
        )(materialize)

    return define


def _columns(table: Table, lineage: Mapping[str, Sequence[str]], prefix: Sequence[str]) -> dict[str, Any]:
    def sources(column: str) -> list[dg.TableColumnDep]:
        names = [name.split(".") for name in lineage.get(column, lineage.get("*", ()))]
        return [dg.TableColumnDep(dg.AssetKey([*prefix, asset]), source) for asset, source in names]

    schema = dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in table.schema.items()])
    derived = {name: found for name in table.columns if name not in (PARTITION, "run_id") and (found := sources(name))}
    metadata = {"dagster/table_name": table.name, "dagster/column_schema": schema}
    return metadata | ({"dagster/column_lineage": dg.TableColumnLineage(derived)} if derived else {})
