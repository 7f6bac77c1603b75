"""One interface to language models, in this process or behind an OpenAI-compatible server."""

from branchwork_resources.models.defaults import DEFAULT_MODEL, WRITER_MODEL
from branchwork_resources.models.language.form import Field, Form
from branchwork_resources.models.language.interface import LanguageModel, Message, Reply, Request, Sampling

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
]
