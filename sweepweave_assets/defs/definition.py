"""The roots of the graph: each batch's definition, and the parts of it that only later stages read."""

from branchwork_resources.orchestration.definition import DefinitionAssets
from sweepweave_assets.batch.acceptance import Acceptance
from sweepweave_assets.defs.partitions import ACCEPTANCE_RULES, DEFINITION, TRAINING_SETTINGS, batches

ROOTS = DefinitionAssets(
    batches, DEFINITION, {ACCEPTANCE_RULES: set(Acceptance.model_fields), TRAINING_SETTINGS: {"training"}}
)

batch_definition = ROOTS.root("batch")
acceptance_rules = ROOTS.part(ACCEPTANCE_RULES, "batch", "The keys that say which worlds the corpus accepts.")
training_settings = ROOTS.part(TRAINING_SETTINGS, "training", "The keys that say how to train on the batch.")
