"""The client that opens language models and embedding models."""

from typing import TYPE_CHECKING

from branchwork_resources.clients import Client
from branchwork_resources.models.language import DEFAULT_MODEL, LanguageModel

if TYPE_CHECKING:
    from branchwork_resources.models.embeddings import Embedder


class Models(Client):
    """Opens models on the back end that the settings select."""

    def default_name(self, default: str = DEFAULT_MODEL) -> str | None:
        """Return the model to use when none is named. None means whichever one the server has."""
        return self.settings.model or (None if self.settings.model_url else default)

    def open(self, name: str | None = None, revision: str | None = None) -> LanguageModel:
        """Open the named language model, or else the one in the settings. Close it after use."""
        if self.settings.model_url:
            from branchwork_resources.models.language.server import ServerModel

            return ServerModel(self.settings, name or self.settings.model, revision)
        from branchwork_resources.models.language.embedded import EmbeddedModel

        return EmbeddedModel(self.settings, name or self.settings.model or DEFAULT_MODEL, revision)

    def embedder(self, name: str | None = None) -> "Embedder":
        """Return the named embedding model, or else the one in the settings. Each loads once in a process."""
        from branchwork_resources.models.embeddings import embedder

        return embedder(name or self.settings.embedding_model)
