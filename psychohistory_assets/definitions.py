"""The PsychoHistory code location."""

import dagster as dg

from psychohistory_assets import assets
from resources.compute import Compute

train_forecaster = dg.define_asset_job(
    "train_forecaster", description="Read a batch's cases, train on the earlier ones and score on the later ones."
)

defs = dg.Definitions(
    assets=dg.load_assets_from_package_module(assets),
    jobs=[train_forecaster],
    resources={"compute": Compute()},
)
