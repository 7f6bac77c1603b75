"""One interface to language models, in this process or behind an OpenAI-compatible server."""

from branchwork_resources.models.defaults import DEFAULT_MODEL, WRITER_MODEL
from branchwork_resources.models.language.form import Field, Form
from branchwork_resources.models.language.interface import LanguageModel, Message, Reply, Request, Sampling
from branchwork_resources.settings import Settings

__all__ = [
    "DEFAULT_MODEL",
    "WRITER_MODEL",
    "Field",
    "Form",
    "LanguageModel",
    "Message",
    "Reply",
    "Request",
    "Sampling",
    "open_model",
    "usual_model",
]


def usual_model(default: str = DEFAULT_MODEL) -> str | None:
    """The model that is used when none is named. None means whichever one the server has."""
    settings = Settings()
    return settings.model or (None if settings.model_url else default)


def open_model(name: str | None = None, revision: str | None = None) -> LanguageModel:
    """The named model, else the one in the settings, on the back end that the settings select. Close it after use."""
    settings = Settings()
    if settings.model_url:
        from branchwork_resources.models.language.server import ServerModel

        return ServerModel(settings, name or settings.model, revision)
    from branchwork_resources.models.language.embedded import EmbeddedModel

    return EmbeddedModel(settings, name or settings.model or DEFAULT_MODEL, revision)
