"""The Dagster resources that say where a run's tables, model and vectors are.

A field that is left out follows its `BRANCHWORK_*` variable. Keys and tokens are variables only, since Dagster
stores and shows a run's configuration.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import dagster as dg
from pydantic import Field

from branchwork_resources.compute import Compute
from branchwork_resources.settings import overriding


class _Service(dg.ConfigurableResource):
    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        with overriding(**self.model_dump()):
            yield self


class Tables(_Service):
    """The Delta tables, which hold every batch."""

    tables_uri: str | None = Field(default=None, description="A folder, or s3://BUCKET/PATH.")


class Model(_Service):
    """The language model, for a batch that names none and has no worlds yet."""

    model: str | None = Field(default=None, description="A Hugging Face name, a folder, or a server's name for it.")
    model_url: str | None = Field(default=None, description="An OpenAI-compatible server, up to /v1.")
    model_context: int | None = Field(default=None, description="The server's context, in tokens.")
    model_concurrency: int | None = Field(default=None, description="Requests at once.")
    precision: str | None = Field(default=None, description="Of the embedded model: int8, bfloat16 or float32.")


class Vectors(_Service):
    """The vector index, and the model that embeds its prose."""

    milvus_uri: str | None = Field(default=None, description="A Milvus server, in place of Milvus Lite.")
    embedding_model: str | None = Field(default=None, description="A sentence-transformers model.")


RESOURCES = {"tables": Tables(), "model": Model(), "vectors": Vectors(), "compute": Compute()}
