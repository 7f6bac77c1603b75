"""The Sweepweave code location."""

import dagster as dg

from branchwork_resources.orchestration.sensors import housekeeping, inbox_sensor
from branchwork_resources.orchestration.services import RESOURCES
from sweepweave_assets import defs as assets
from sweepweave_assets.defs.campaigns import campaigns
from sweepweave_assets.defs.inbox import inbox
from sweepweave_assets.defs.indexing import rebuild_index
from sweepweave_assets.defs.jobs import build_corpus, rescore
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.defs.scoring import learn
from sweepweave_assets.defs.training import train

defs = dg.Definitions(
    assets=dg.load_assets_from_package_module(assets, include_specs=True),
    asset_checks=dg.load_asset_checks_from_package_module(assets),
    jobs=[build_corpus, rescore, learn, train, rebuild_index],
    sensors=[inbox_sensor("sweepweave", inbox, build_corpus, batches), campaigns, housekeeping],
    resources=RESOURCES,
    # One process for a run: its steps share loaded models, and a killed worker is a dead run, which is retried.
    executor=dg.in_process_executor,
)
