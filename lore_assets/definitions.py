"""The Lore code location."""

import dagster as dg

from branchwork_resources.orchestration.services import RESOURCES
from lore_assets.defs import assets, schedules

defs = dg.Definitions(
    assets=[assets.story_lines, assets.lore_entries, assets.story_summaries, assets.canonical_story],
    jobs=[schedules.update_lore, schedules.update_summaries, schedules.make_canonical],
    schedules=[schedules.lore_every_half_hour, schedules.summaries_every_hour],
    resources={name: RESOURCES[name] for name in ("model", "vectors")},
)
