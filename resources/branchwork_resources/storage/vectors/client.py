"""The client of the vector store."""

from pathlib import Path
from typing import TYPE_CHECKING

from branchwork_resources.clients import Client
from branchwork_resources.models.client import Models
from branchwork_resources.storage.vectors import connection, lite

if TYPE_CHECKING:
    from branchwork_resources.models.embeddings import Embedder


class Vectors(Client):
    """The Milvus store that the settings name, and the model that embeds text for it."""

    @property
    def lite_folder(self) -> Path:
        """The folder in which Milvus Lite, the local vector store, keeps its files."""
        return lite.lite_folder(self.settings)

    def embedder(self, name: str | None = None) -> "Embedder":
        """Return the named embedding model, or else the one in the settings."""
        return Models(self.settings).embedder(name)

    def healthy(self) -> bool:
        """Return whether the store answers a ping, which does not wait behind other requests."""
        return connection.healthy(self.settings)

    def stop_server(self) -> None:
        """Stop this home's Milvus Lite server, if it has one. It starts again when it is needed."""
        lite.stop_server(self.lite_folder)
