"""The Sweepweave code location."""

import dagster as dg

from resources.compute import Compute
from sweepweave_assets import assets
from sweepweave_assets.assets.indexing import rebuild_index

build_corpus = dg.define_asset_job(
    "build_corpus",
    selection=dg.AssetSelection.all() - dg.AssetSelection.groups("training"),
    description="Write, score, filter and index a batch of storyworlds.",
)

defs = dg.Definitions(
    assets=dg.load_assets_from_package_module(assets),
    asset_checks=dg.load_asset_checks_from_package_module(assets),
    jobs=[build_corpus, rebuild_index],
    resources={"compute": Compute()},
)
