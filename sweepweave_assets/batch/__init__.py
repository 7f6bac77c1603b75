"""A storyworld batch's definition, and the tables that writing it fills. This package imports no pipeline stage."""

from sweepweave_assets.batch.changes import WorldBatches
from sweepweave_assets.batch.definition import Batch

PARTITIONS = "storyworld_batch"
"""The name of their partitions in Dagster."""

__all__ = ["PARTITIONS", "Batch", "WorldBatches"]
