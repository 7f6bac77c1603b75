"""The root of the graph: each batch's definition."""

from branchwork_resources.orchestration.definition import DefinitionAssets
from psychohistory_assets.defs.partitions import DEFINITION, batches

ROOTS = DefinitionAssets(batches, DEFINITION)
batch_definition = ROOTS.root("cases")
