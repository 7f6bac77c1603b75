"""The partitions of every forecasting asset: one for each batch."""

from functools import partial

import dagster as dg

from branchwork_resources.orchestration.assets import partitioned_asset
from branchwork_resources.orchestration.partitions import BatchPartitions
from psychohistory_assets.batch import ForecastBatches

batches = BatchPartitions.of(ForecastBatches, "forecast_batch")
batch_asset = partial(partitioned_asset, batches)
KEY_PREFIX = "psychohistory"
DEFINITION = dg.AssetKey([KEY_PREFIX, "batch_definition"])
