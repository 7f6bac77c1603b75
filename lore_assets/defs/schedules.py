"""The jobs that keep each story's lore and summaries current, and their schedules."""

from collections.abc import Callable
from typing import Any

import dagster as dg
import sqlalchemy as sa

from branchwork_resources.settings import Settings
from lore_assets import extraction
from lore_assets.defs.assets import canonical_story, lore_entries, story_lines, story_partitions, story_summaries
from lore_assets.store import stories, summaries
from lore_assets.store.database import Database


def _job(name: str, asset: dg.AssetsDefinition, description: str) -> Any:
    """Define a job that refreshes a story's lines and then one asset made from them."""
    # Both steps need the embedding model, so they share a process.
    return dg.define_asset_job(name, [story_lines, asset], description=description, executor_def=dg.in_process_executor)


update_lore = _job("update_lore", lore_entries, "Draw lore from a story's new and revised lines.")
update_summaries = _job("update_summaries", story_summaries, "Summarise a story's new and revised lines.")
make_canonical = _job("make_canonical", canonical_story, "Polish a story into its next canonical version.")


def _runs(
    context: dg.ScheduleEvaluationContext, is_due: Callable[[sa.Connection, str], object]
) -> list[dg.RunRequest] | dg.SkipReason:
    """Request a run for each story that has work waiting, and keep the partitions in step with the stories."""
    with Database(Settings()) as database, database.read() as db:
        story_ids = [story.id for story in stories.every(db)]
        due = [story_id for story_id in story_ids if is_due(db, story_id)]
    assert story_partitions.name
    context.instance.add_dynamic_partitions(story_partitions.name, story_ids)
    for deleted in set(context.instance.get_dynamic_partitions(story_partitions.name)) - set(story_ids):
        context.instance.delete_dynamic_partition(story_partitions.name, deleted)
    return [dg.RunRequest(partition_key=story_id) for story_id in due] or dg.SkipReason("No story has changed.")


@dg.schedule(job=update_lore, cron_schedule="*/30 * * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def lore_every_half_hour(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
    """Update the lore of each story that has changed."""
    return _runs(context, extraction.is_due)


@dg.schedule(job=update_summaries, cron_schedule="0 * * * *", default_status=dg.DefaultScheduleStatus.RUNNING)
def summaries_every_hour(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
    """Update the summaries of each story that has changed."""
    return _runs(context, summaries.missing)
