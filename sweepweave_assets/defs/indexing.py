"""The assets for a batch's transitions and their search index, and the job that rebuilds every index."""

import dagster as dg
import polars as pl

from branchwork_resources.compute import Compute
from branchwork_resources.digest import digest
from branchwork_resources.orchestration.runs import GPU_POOL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.defs.partitions import AFTER_REVIEWS, batch_asset
from sweepweave_assets.search import phase
from sweepweave_assets.search.stage import index_batch, index_meaning, rebuild
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index
from sweepweave_assets.search.transitions import TRANSITIONS, VERSION, extract_batch

LEAST_REACHED = 0.9


@batch_asset(
    deps=["corpus", "configs"],
    table=TRANSITIONS,
    lineage={"world_id": ["corpus.world_id"], "themes": ["configs.themes"], "*": ["corpus.world"]},
    group_name="index",
    automation_condition=AFTER_REVIEWS,
    kinds={"deltalake"},
    code_version=VERSION,
    check_specs=[
        dg.AssetCheckSpec("effects_are_reached", asset="transitions", description="Rehearsal ran nine in ten effects.")
    ],
)
def transitions(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Store a row for each effect in each accepted world, with the mean state before and after it in play."""
    count = extract_batch(tables, context.partition_key, context.run.run_id)
    summary = (
        tables[TRANSITIONS]
        .scan(context.partition_key)
        .select(
            worlds=pl.col("world_id").n_unique(),
            unreached=(pl.col("reach_count") == 0).sum(),
            spool_effects=(pl.col("operator").struct["type"] == "Spool").sum(),
            properties=pl.col("operator").struct["property"].n_unique(),
        )
    )
    totals = summary.collect(engine="streaming").row(0, named=True)
    reached = dg.AssetCheckResult(
        passed=totals["unreached"] <= (1 - LEAST_REACHED) * count,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"unreached": totals["unreached"]},
    )
    return dg.MaterializeResult(
        metadata={"transitions": count, "dagster/partition_row_count": count, **totals},
        data_version=dg.DataVersion(digest(tables[TRANSITIONS].fingerprints(context.partition_key))),
        check_results=[reached],
    )


@batch_asset(
    deps=["transitions"],
    uses=["vectors"],
    group_name="index",
    automation_condition=AFTER_REVIEWS,
    kinds={"milvus"},
    pool=GPU_POOL,
    code_version=phase.VERSION,
    check_specs=[
        dg.AssetCheckSpec("finds_a_transition", asset="phase_index", description="A search finds a stored vector.")
    ],
)
def phase_index(
    context: dg.AssetExecutionContext, tables: Tables, vectors: Vectors, compute: Compute
) -> dg.MaterializeResult:
    """Index the batch's transitions in Milvus, both by how they change a value and by what their prose means."""
    batch_id, meaning = context.partition_key, None
    if tables[TRANSITIONS].count(batch_id) and not meaning_index(tables, vectors).is_current(batch_id):
        meaning = compute.run(context, "embedding", index_meaning, tables=tables, vectors=vectors, batch_id=batch_id)
    done = index_batch(tables, vectors, batch_id, meaning)
    return dg.MaterializeResult(
        data_version=dg.DataVersion(done.pop("fingerprint")),
        metadata={**done, "encoding": phase.VERSION},
        check_results=[dg.AssetCheckResult(passed=dynamics_index(tables, vectors).finds_its_first_document(batch_id))],
    )


@dg.op
def rebuild_collections(
    context: dg.OpExecutionContext, tables: dg.ResourceParam[Tables], vectors: dg.ResourceParam[Vectors]
) -> None:
    """Bring every Milvus collection into line with its table, and report the counts to Dagster."""
    for name, counts in rebuild(tables, vectors):
        context.log_event(dg.AssetMaterialization(["milvus", name], metadata=counts))


@dg.job(description="Rebuild every index of transitions and passages from the Delta tables.")
def rebuild_index() -> None:
    """Rebuild the search indexes of all batches."""
    rebuild_collections()
