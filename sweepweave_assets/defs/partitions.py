"""The partitions of every storyworld asset, one for each batch, and the keys that many assets depend on."""

from functools import partial

import dagster as dg

from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.partitions import BatchPartitions
from sweepweave_assets.batch import PARTITIONS, WorldBatches

batches = BatchPartitions.of(WorldBatches, PARTITIONS)
batch_asset = partial(partitioned_asset, batches)
DEFINITION = dg.AssetKey("batch_definition")
ACCEPTANCE_RULES = dg.AssetKey("acceptance_rules")
TRAINING_SETTINGS = dg.AssetKey("training_settings")
REVIEWS = dg.AssetKey("reviews")
OTHER_BATCHES = dg.AssetKey("other_batches")

_Condition = dg.AutomationCondition
# The sensor reports new reviews outside any run. A run that materializes `reviews` goes on to the later assets itself.
_REPORTED = _Condition.newly_updated() & ~_Condition.all_new_updates_have_run_tags(tag_keys=set())
_REVIEWED = _Condition.any_deps_match(_REPORTED).allow(dg.AssetSelection.groups("reviews"))
AFTER_REVIEWS = (
    (_REVIEWED | _Condition.any_deps_match(_Condition.will_be_requested())).since(
        _Condition.newly_requested() | _Condition.newly_updated()
    )
    & ~_Condition.in_progress()
    & ~_Condition.any_deps_in_progress()
).with_label("a review has not reached it")
"""Makes an asset due once people have reviewed its batch, in the same run as the assets that it reads."""
