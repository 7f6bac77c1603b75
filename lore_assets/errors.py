"""Lore's errors. The API gives each its own HTTP status."""

from branchwork_resources.errors import BranchworkError


class NotFound(BranchworkError):
    """A story, line, entry or version that does not exist."""


class Conflict(BranchworkError):
    """A request that conflicts with the story's present state."""


class TooLong(BranchworkError):
    """A text or a file that is longer than a documented limit."""


class ModelUnavailable(BranchworkError):
    """The language model gave no answer. Nothing already saved depends on it."""


class QuestionRefused(ModelUnavailable):
    """The judge is working but gave no answer to one question, as when a provider's content filter stops it."""
