"""The IO manager through which other assets load our tables."""

from collections.abc import Callable

import dagster as dg
import polars as pl

from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.assets import DECLARATIONS
from branchwork_resources.orchestration.namespace import Namespace
from branchwork_resources.storage.tables import Tables


class TableIOManager(dg.IOManager):
    """Loads the rows of an asset's batches as a Polars frame."""

    def __init__(self, tables: Tables, namespace: Namespace) -> None:
        self._tables, self._namespace = tables, namespace

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """Store nothing. A step commits its own rows as they come, often from another pod."""

    def load_input(self, context: dg.InputContext) -> pl.DataFrame | pl.LazyFrame:
        """Load the requested batches of an upstream table as a Polars frame, lazy if the input asks for that."""
        asset = DECLARATIONS[dg.AssetKey(context.asset_key.path[len(self._namespace.key_prefix) :])]
        if asset.table is None:
            raise BranchworkError(f"{context.asset_key.to_user_string()} is not a table; name it in `deps` instead.")
        batches = list(context.asset_partition_keys)
        rows = asset.read(self._tables, batches) if asset.read else self._tables[asset.table].scan(batches)
        return rows if context.dagster_type.typing_type is pl.LazyFrame else rows.collect()


def table_io_manager(namespace: Namespace) -> Callable[..., object]:
    """Return the definition of the IO manager, which uses this namespace's `tables` resource."""
    tables = namespace.resource("tables")

    @dg.io_manager(required_resource_keys={tables}, description=TableIOManager.__doc__)
    def build(context: dg.InitResourceContext) -> TableIOManager:
        return TableIOManager(getattr(context.resources, tables), namespace)

    return build
