"""The Dagster resources that say where a run's tables, model and vectors are.

A field that is left out follows its `BRANCHWORK_*` variable. Keys and tokens are variables only, since Dagster
stores and shows a run's configuration.
"""

import dagster as dg
from pydantic import Field

from branchwork_resources.compute import Compute
from branchwork_resources.models.client import Models
from branchwork_resources.settings import Settings
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors


class _ClientResource(dg.ConfigurableResource):
    def settings(self) -> Settings:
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


RESOURCES = {"tables": TablesResource(), "model": ModelResource(), "vectors": VectorsResource(), "compute": Compute()}
