"""The back end that calls an OpenAI-compatible server."""

from branchwork_resources.models.language.server.model import ServerModel

__all__ = ["ServerModel"]
