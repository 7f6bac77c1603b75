"""The partitions of every storyworld asset: one for each batch."""

from functools import partial

import dagster as dg

from branchwork_resources.orchestration.assets import partitioned_asset
from sweepweave_assets.batch import PARTITIONS

batches = dg.DynamicPartitionsDefinition(name=PARTITIONS)
batch_asset = partial(partitioned_asset, batches)
DEFINITION = dg.AssetKey("batch_definition")
OTHER_BATCHES = dg.AssetKey("other_batches")
