"""Show in Dagster what the app made at a writer's request, beside what the schedules made."""

from typing import Any

import dagster as dg

from branchwork_resources.orchestration.instance import open_instance
from lore_assets.defs.assets import story_partitions


def record(asset: str, story_id: str, metadata: dict[str, Any]) -> None:
    """Record a materialization of one of a story's assets that happened outside any run."""
    assert story_partitions.name
    with open_instance() as instance:
        instance.add_dynamic_partitions(story_partitions.name, [story_id])
        instance.report_runless_asset_event(dg.AssetMaterialization(asset, partition=story_id, metadata=metadata))
