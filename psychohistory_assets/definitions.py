"""The PsychoHistory code location."""

import dagster as dg

from branchwork_resources.orchestration.mounting import mount
from branchwork_resources.orchestration.namespace import PLAIN, Namespace
from branchwork_resources.orchestration.sensors import inbox_sensor
from branchwork_resources.orchestration.services import RESOURCES
from psychohistory_assets import defs as assets
from psychohistory_assets.defs.inbox import inbox
from psychohistory_assets.defs.partitions import KEY_PREFIX, batches

train_forecaster = dg.define_asset_job(
    "train_forecaster",
    selection=dg.AssetSelection.all() - dg.AssetSelection.groups("questions"),
    description="Read a batch's cases, train on the earlier ones and score on the later ones.",
)

rescore_forecasts = dg.define_asset_job(
    "rescore_forecasts",
    selection=dg.AssetSelection.assets([KEY_PREFIX, "evaluation"]),
    description="Score a batch's stored forecasts again. Generates nothing.",
)

answer_questions = dg.define_asset_job(
    "answer_questions",
    selection=dg.AssetSelection.assets([KEY_PREFIX, "question_forecasts"]),
    description="Forecast questions into the ledger.",
)

resolve_questions = dg.define_asset_job(
    "resolve_questions",
    selection=dg.AssetSelection.assets([KEY_PREFIX, "track_record"]),
    description="Add outcomes to the ledger, and score its forecasts.",
)


def build(namespace: Namespace) -> dg.Definitions:
    """Return the pipeline's assets, jobs and sensor under a namespace."""
    mounted, jobs = mount(namespace, assets, [train_forecaster, rescore_forecasts, answer_questions, resolve_questions])
    return dg.Definitions(
        assets=mounted,
        jobs=jobs.values(),
        sensors=[inbox_sensor(namespace, inbox, jobs[train_forecaster.name], batches)],
    )


defs = dg.Definitions.merge(build(PLAIN), dg.Definitions(resources=RESOURCES, executor=dg.in_process_executor))
