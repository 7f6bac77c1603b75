"""The passages of a batch's research corpus."""

import dagster as dg

from branchwork_resources.compute import Compute
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import DEFINITION, batch_asset
from sweepweave_assets.research.passages import CUTTING_VERSION, PASSAGES, cut_folder, embed_passages, folder_key


@batch_asset(
    deps=[DEFINITION],
    table=PASSAGES,
    uses=["vectors"],
    group_name="generation",
    kinds={"deltalake", "milvus"},
    code_version=str(CUTTING_VERSION),
)
def research_passages(
    context: dg.AssetExecutionContext, tables: Tables, vectors: Vectors, compute: Compute
) -> dg.MaterializeResult:
    """Cut the batch's research folder, if it names one, into passages, and embed those that are new."""
    research = WorldBatches(tables).load(context.partition_key).research
    if research is None:
        return dg.MaterializeResult(metadata={"passages": 0}, data_version=dg.DataVersion("none"))
    key = folder_key(research.folder)
    if is_elsewhere := not research.folder.exists() and tables[PASSAGES].count(key):
        context.log.warning("%s is not on this machine, so its stored passages are used.", research.folder)
    files, ignored = ([], []) if is_elsewhere else cut_folder(tables, research.folder)
    if ignored:
        context.log.warning("%d files are not text, Markdown or JSONL, such as %s", len(ignored), ignored[0])
    done = compute.run(context, "embedding", embed_passages, tables=tables, vectors=vectors, key=key)
    return dg.MaterializeResult(
        metadata={
            "folder": dg.MetadataValue.path(research.folder),
            "files": len(files),
            "ignored_files": len(ignored),
            "passages": done["vectors"],
            "embedded": done["added"],
            "removed": done["removed"],
        },
        data_version=dg.DataVersion(done["fingerprint"]),
    )
