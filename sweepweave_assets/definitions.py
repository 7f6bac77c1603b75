"""The Sweepweave code location."""

import dagster as dg

from branchwork_resources.orchestration.mounting import mount
from branchwork_resources.orchestration.namespace import PLAIN, Namespace
from branchwork_resources.orchestration.sensors import housekeeping, inbox_sensor
from branchwork_resources.orchestration.services import RESOURCES
from sweepweave_assets import defs as assets
from sweepweave_assets.defs.campaigns import campaigns_sensor
from sweepweave_assets.defs.inbox import inbox
from sweepweave_assets.defs.indexing import rebuild_index
from sweepweave_assets.defs.jobs import JOBS
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.defs.reviews import review_sensors


def build(namespace: Namespace) -> dg.Definitions:
    """Return the pipeline's assets, jobs and sensors under a namespace."""
    mounted, jobs = mount(namespace, assets, JOBS)
    return dg.Definitions(
        assets=mounted,
        jobs=jobs.values(),
        sensors=[
            inbox_sensor(namespace, inbox, jobs["build_corpus"], batches),
            campaigns_sensor(namespace, jobs["build_corpus"], jobs["train"]),
            *review_sensors(namespace, mounted),
        ],
    )


# Housekeeping acts on every run of a Dagster instance, so a host project does not get it.
defs = dg.Definitions.merge(
    build(PLAIN),
    dg.Definitions(jobs=[rebuild_index], sensors=[housekeeping], resources=RESOURCES, executor=dg.in_process_executor),
)
