"""The asset for a batch's report."""

import dagster as dg

from branchwork_resources.digest import digest, source_digest
from branchwork_resources.orchestration.runs import COMMAND_TAG
from branchwork_resources.storage.tables import Tables
from branchwork_resources.web.reports import report_url
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.corpus.tables import SPLITS
from sweepweave_assets.defs.partitions import AFTER_REVIEWS, DEFINITION, batch_asset
from sweepweave_assets.publishing import report as reporting
from sweepweave_assets.publishing.report.batch import write_report


@batch_asset(
    deps=[DEFINITION, "corpus"],
    automation_condition=AFTER_REVIEWS,
    other_tables=[SPLITS],  # Exports fill it, and it is erased with the batch.
    group_name="judging",
    kinds={"html"},
    code_version=source_digest(reporting),
    description="One page that works offline: the batch in figures, and a sample of its worlds to play.",
)
def report(context: dg.AssetExecutionContext, tables: Tables) -> dg.MaterializeResult:
    """Write the batch's HTML report, and give Dagster its path."""
    path = write_report(tables, context.partition_key)
    if COMMAND_TAG not in context.run.tags:  # A command waits for its whole run before it does this.
        WorldBatches(tables).finish(context.partition_key)
    return dg.MaterializeResult(
        metadata={
            "path": dg.MetadataValue.path(path),
            "url": dg.MetadataValue.url(report_url(tables, path)),
            "open_with": f"branchwork view {context.partition_key}",
            "bytes": path.stat().st_size,
        },
        data_version=dg.DataVersion(digest(path.read_text(encoding="utf-8"))),
    )
