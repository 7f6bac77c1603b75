"""Building a pipeline's assets and jobs under a namespace."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import dagster as dg

from branchwork_resources.orchestration.assets import DECLARATIONS
from branchwork_resources.orchestration.namespace import Namespace


def mount(namespace: Namespace, package: ModuleType, jobs: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    """Return the assets of a package, and its asset jobs by their plain names, as they are in a namespace.

    A job's selection is resolved among our own assets, so it never takes in a host project's.
    """
    plain: list[Any] = list(dg.load_assets_from_package_module(package, include_specs=True))
    assets = [
        asset.replace_attributes(key=namespace.key(asset.key))
        if isinstance(asset, dg.AssetSpec)
        else DECLARATIONS[asset.key].build(namespace)
        for asset in plain
    ]

    executable = [asset for asset in plain if isinstance(asset, dg.AssetsDefinition)]

    def mounted(job: Any) -> Any:
        """Return a copy of a job whose name and assets are under the namespace."""
        keys = [namespace.key(key) for key in job.selection.resolve(executable)]
        # In one process, a run's steps share loaded models, and a killed worker is a dead run, which is retried.
        return dg.define_asset_job(
            namespace.name(job.name), sorted(keys), description=job.description, executor_def=dg.in_process_executor
        )

    return assets, {job.name: mounted(job) for job in jobs}
