"""The Sweepweave code location."""

import dagster as dg

from resources.automation.sensors import housekeeping, inbox_sensor
from resources.compute import Compute
from sweepweave_assets import assets
from sweepweave_assets.assets.indexing import rebuild_index
from sweepweave_assets.assets.training import train
from sweepweave_assets.automation.inbox import INBOX
from sweepweave_assets.automation.sensor import campaigns
from sweepweave_assets.jobs import build_corpus, rescore
from sweepweave_assets.partitions import batches

defs = dg.Definitions(
    assets=dg.load_assets_from_package_module(assets),
    asset_checks=dg.load_asset_checks_from_package_module(assets),
    jobs=[build_corpus, rescore, train, rebuild_index],
    sensors=[inbox_sensor(INBOX, build_corpus, batches), campaigns, housekeeping],
    resources={"compute": Compute()},
    # One process for a run: its steps share loaded models, and a killed worker is a dead run, which is retried.
    executor=dg.in_process_executor,
)
