"""Declaring an asset once, so that it can be built under any namespace."""

import inspect
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
import polars as pl

from branchwork_resources.batches.store import Batches
from branchwork_resources.orchestration.namespace import PLAIN, Namespace
from branchwork_resources.orchestration.partitions import BatchPartitions
from branchwork_resources.storage.tables import PARTITION, Table, Tables

Function = Callable[..., dg.MaterializeResult]
Read = Callable[[Tables, Sequence[str]], pl.LazyFrame]
IO_MANAGER = "table_io_manager"
_RESOURCE_OF = {"models": "model"}
"""The resource that a parameter stands for, where their names differ."""


@dataclass(frozen=True)
class Declaration:
    """The description of one asset, from which its Dagster definition is built.

    The function takes the context, and then any of `tables`, `models`, `vectors`, `compute` and `config`.

    Attributes:
        table: The table that the asset fills. Its columns are shown in Dagster, and other assets can load its rows.
        other_tables: Further tables that it fills, which are erased with the batch.
        read: How other assets load its rows, if not by scanning `table`.
        lineage: For each column, the `ASSET.COLUMN` names that it comes from. `*` stands for all the other columns.
        derived: Whether a run can make the table's rows again, so that a damaged file may be dropped.
        options: Further arguments of `dagster.asset`.
    """

    function: Function
    key: dg.AssetKey
    partitions_def: dg.PartitionsDefinition | None
    deps: Sequence[dg.AssetKey] = ()
    table: Table | None = None
    other_tables: Sequence[Table] = ()
    read: Read | None = None
    lineage: Mapping[str, Sequence[str]] = field(default_factory=dict)
    uses: Collection[str] = ()
    derived: bool = True
    check_specs: Sequence[dg.AssetCheckSpec] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def build(self, namespace: Namespace) -> dg.AssetsDefinition:
        """Build the Dagster asset, with its key, dependencies and resources named as they are in this namespace."""
        key, columns = namespace.key(self.key), self._columns(namespace)
        parameters = dict(list(inspect.signature(self.function).parameters.items())[1:])
        config_class = parameters.pop("config").annotation if "config" in parameters else None
        resources = {name: namespace.resource(_RESOURCE_OF.get(name, name)) for name in parameters}

        def materialize(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
            arguments = {name: getattr(context.resources, resource) for name, resource in resources.items()}
            if config_class:
                arguments["config"] = config_class(**context.op_execution_context.op_config)
            result = self._run(context, getattr(context.resources, namespace.resource("tables")), arguments)
            return result._replace(metadata={**(result.metadata or {}), **columns})

        materialize.__doc__ = self.function.__doc__
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            checks = [
                dg.AssetCheckSpec(
                    spec.name,
                    asset=key,
                    description=spec.description,
                    blocking=spec.blocking,
                    partitions_def=self.partitions_def,
                )
                for spec in self.check_specs
            ]
        configured: dict[str, Any] = {"config_schema": config_class.to_fields_dict()} if config_class else {}
        return dg.asset(
            key=key,
            partitions_def=self.partitions_def,
            deps=[namespace.key(dependency) for dependency in self.deps],
            check_specs=checks,
            metadata=columns,
            io_manager_key=namespace.resource(IO_MANAGER),
            required_resource_keys={*map(namespace.resource, ["tables", *self.uses]), *resources.values()},
            **configured,
            **self.options,
        )(materialize)

    def _run(self, context: dg.AssetExecutionContext, tables: Tables, arguments: dict[str, Any]) -> Any:
        """Call the function while no other process works on the same batch."""
        batches: Batches[Any] | None = None
        if isinstance(self.partitions_def, BatchPartitions):
            batches = self.partitions_def.batches(tables)
        with batches.working_on(context.partition_key) if batches else nullcontext():
            if self.table and self.derived:
                for file in tables[self.table].discard_damaged(context.partition_key):
                    context.log.warning("%s is damaged, so its rows are made again.", file)
            return self.function(context, **arguments)

    def _columns(self, namespace: Namespace) -> dict[str, Any]:
        """Return the metadata from which Dagster shows the table's columns and their lineage."""
        if not (table := self.table):
            return {}

        def sources(column: str) -> list[dg.TableColumnDep]:
            """Return the columns of upstream assets that a column is derived from."""
            names = [name.split(".") for name in self.lineage.get(column, self.lineage.get("*", ()))]
            keys = [namespace.key(dg.AssetKey([*self.key.path[:-1], asset])) for asset, _ in names]
            return [dg.TableColumnDep(key, source) for key, (_, source) in zip(keys, names, strict=True)]

        schema = dg.TableSchema([dg.TableColumn(name, str(kind)) for name, kind in table.schema.items()])
        traced = {
            name: found for name in table.columns if name not in (PARTITION, "run_id") if (found := sources(name))
        }
        metadata = {"dagster/table_name": table.name, "dagster/column_schema": schema}
        return metadata | ({"dagster/column_lineage": dg.TableColumnLineage(traced)} if traced else {})


DECLARATIONS: dict[dg.AssetKey, Declaration] = {}
"""Each asset that has been imported, by its key with no namespace."""


def partitioned_asset(
    partitions_def: dg.PartitionsDefinition | None, **options: Any
) -> Callable[[Function], dg.AssetsDefinition]:
    """Return a decorator that turns a function into a Dagster asset, and records its declaration.

    The options are the fields of `Declaration` and the arguments of `dagster.asset`.
    """

    def declare(function: Function) -> dg.AssetsDefinition:
        """Record a function's declaration, and build it as a Dagster asset with no namespace."""
        prefix = filter(None, [options.pop("key_prefix", None)])
        key = options.pop("key", None) or dg.AssetKey([*prefix, function.__name__])
        deps = [dg.AssetDep(dependency).asset_key for dependency in options.pop("deps", ())]
        own = {name: options.pop(name) for name in Declaration.__dataclass_fields__ if name in options}
        DECLARATIONS[key] = Declaration(function, key, partitions_def, deps, options=options, **own)
        return DECLARATIONS[key].build(PLAIN)

    return declare
