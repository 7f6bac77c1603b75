"""The root of the graph: each batch's definition."""

from branchwork_resources.orchestration.definition import definition_asset
from psychohistory_assets.batch import ForecastBatches
from psychohistory_assets.defs.partitions import DEFINITION, batches

batch_definition = definition_asset(ForecastBatches, DEFINITION, batches, "cases")
