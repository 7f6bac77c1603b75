"""The Dagster resources that build a run's clients for its tables, models and vectors.

A field that is left out follows its `BRANCHWORK_*` variable. Keys and tokens are variables only, since Dagster
stores and shows a run's configuration.
"""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from pydantic import Field

from branchwork_resources.compute import Compute
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.orchestration.assets import IO_MANAGER
from branchwork_resources.orchestration.io_manager import table_io_manager
from branchwork_resources.orchestration.namespace import PLAIN, Namespace
from branchwork_resources.settings import Settings
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors


class _ClientResource(dg.ConfigurableResource):
    def settings(self) -> Settings:
        """Return the settings from the environment, overridden by the fields that are set on this resource."""
        return Settings(**self.model_dump(exclude_none=True))


class TablesResource(_ClientResource):
    """The Delta tables, which hold every batch."""

    tables_uri: str | None = Field(default=None, description="A folder, or s3://BUCKET/PATH.")

    def create_resource(self, context: dg.InitResourceContext) -> Tables:
        return Tables(self.settings())


class ModelResource(_ClientResource):
    """The language model, for a batch that names none and has no worlds yet."""

    model: str | None = Field(default=None, description="A Hugging Face name, a folder, or a server's name for it.")
    model_url: str | None = Field(default=None, description="An OpenAI-compatible server, up to /v1.")
    model_context: int | None = Field(default=None, description="The server's context, in tokens.")
    model_concurrency: int | None = Field(default=None, description="Requests at once.")
    precision: str | None = Field(default=None, description="Of the embedded model: int8, bfloat16 or float32.")

    def create_resource(self, context: dg.InitResourceContext) -> Models:
        """Build the models' client for a run. An automatic retry keeps the first run's ID, and so its spending caps."""
        run = context.run
        # A run that Dagster retries by itself goes on under the spending caps of the run that failed.
        run_id = run and (run.root_run_id if "dagster/retry_number" in run.tags else run.run_id)
        return Models(self.settings().model_copy(update={"run_id": run_id}))


class VectorsResource(_ClientResource):
    """The vector index, and the model that embeds its prose."""

    milvus_uri: str | None = Field(default=None, description="A Milvus server, in place of Milvus Lite.")
    embedding_model: str | None = Field(default=None, description="A sentence-transformers model.")

    def create_resource(self, context: dg.InitResourceContext) -> Vectors:
        return Vectors(self.settings())


def resources(namespace: Namespace, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Return the resources that our assets need, with any `given` ones in place of the defaults."""
    usual = {"tables": TablesResource(), "model": ModelResource(), "vectors": VectorsResource(), "compute": Compute()}
    if unknown := sorted(set(given or ()) - set(usual)):
        raise BranchworkError(f"There is no resource {unknown[0]!r}; the resources are {', '.join(usual)}.")
    chosen = {**usual, **(given or {}), IO_MANAGER: table_io_manager(namespace)}
    return {namespace.resource(key): resource for key, resource in chosen.items()}


RESOURCES = resources(PLAIN)
