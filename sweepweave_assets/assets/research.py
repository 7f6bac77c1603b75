"""The passages of a batch's research corpus."""

import dagster as dg

from sweepweave_assets.batch import BATCHES
from sweepweave_assets.partitions import batches
from sweepweave_assets.research import index_folder
from sweepweave_assets.research.passages import CUTTING_VERSION


@dg.asset(
    partitions_def=batches, group_name="generation", kinds={"deltalake", "milvus"}, code_version=str(CUTTING_VERSION)
)
def research_passages(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    """The batch's research folder, if it names one, cut into passages and embedded. Only new passages cost anything."""
    research = BATCHES.load(context.partition_key).research
    if research is None:
        return dg.MaterializeResult(metadata={"passages": 0}, data_version=dg.DataVersion("none"))
    indexed = index_folder(research.folder)
    if indexed.ignored:
        context.log.warning(
            "%d files are not text, Markdown or JSONL, such as %s", len(indexed.ignored), indexed.ignored[0]
        )
    return dg.MaterializeResult(
        metadata={
            "folder": dg.MetadataValue.path(research.folder),
            "files": indexed.files,
            "ignored_files": len(indexed.ignored),
            "passages": indexed.synced.vectors,
            "embedded": indexed.synced.added,
            "removed": indexed.synced.removed,
        },
        data_version=dg.DataVersion(indexed.synced.fingerprint),
    )
