"""One interface to language models, in this process or behind an OpenAI-compatible server."""

from branchwork_resources.models.language.form import Field, Form
from branchwork_resources.models.language.interface import LanguageModel, Message, Reply, Request, Sampling
from branchwork_resources.settings import in_force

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

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
"""For whatever answers while a person waits."""
WRITER_MODEL = "HuggingFaceTB/SmolLM3-3B"
"""For storyworlds. The smaller model retells its instructions, and cannot keep a plot."""


def usual_model(default: str = DEFAULT_MODEL) -> str | None:
    """The model that is used when none is named. None means whichever one the server has."""
    settings = in_force()
    return settings.model or (None if settings.model_url else default)


def open_model(name: str | None = None, revision: str | None = None) -> LanguageModel:
    """The named model, else the one in the settings, on the back end that the settings select. Close it after use."""
    settings = in_force()
    if settings.model_url:
        from branchwork_resources.models.language.server import ServerModel

        return ServerModel(settings, name or settings.model, revision)
    from branchwork_resources.models.language.embedded import EmbeddedModel

    return EmbeddedModel(settings, name or settings.model or DEFAULT_MODEL, revision)
