"""A studio's Dagster project, with Branchwork's pipelines mounted beside its own assets."""

import dagster as dg
import polars as pl

import branchwork
from resources import Shelf  # The studio's own module of that name.


@dg.asset(
    partitions_def=branchwork.partitions(),
    ins={"corpus": dg.AssetIn(["stories", "corpus"])},
)
def report(context: dg.AssetExecutionContext, corpus: pl.DataFrame, tables: Shelf) -> None:
    """The titles and scores of a batch's accepted worlds, as a CSV file."""
    tables.save(context.partition_key, corpus.filter("accepted").select("world_id", "title", "score"))


defs = dg.Definitions.merge(
    branchwork.definitions(key_prefix="stories"),
    dg.Definitions(assets=[report], resources={"tables": Shelf(folder="shelf")}, executor=dg.in_process_executor),
)
