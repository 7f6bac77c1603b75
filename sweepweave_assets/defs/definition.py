"""The root of the graph: each batch's definition."""

from branchwork_resources.orchestration.definition import definition_asset
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import DEFINITION, batches

batch_definition = definition_asset(WorldBatches, DEFINITION, batches, "batch")
