"""Lore's own settings."""

from pydantic import Field

from branchwork_resources.models.language import LanguageModel
from branchwork_resources.settings import EnvironmentSettings
from lore_assets.name_model import NameModel


class LoreSettings(EnvironmentSettings):
    """Some defaults depend on the model: one in this process is assumed to read slowly, and a server quickly."""

    lore_context_tokens: int | None = Field(default=None, gt=0)
    lore_reading_tokens: int | None = Field(default=None, ge=0)
    lore_name_model: str = "dslim/bert-base-NER"

    @property
    def name_model(self) -> NameModel:
        """The token classifier that finds names in the story's text."""
        return NameModel(self.lore_name_model)

    def context_tokens(self, model: LanguageModel) -> int:
        """Return how many tokens of the story and its lore a suggestion is given."""
        return self.lore_context_tokens or (900 if _in_process(model) else 3000)

    def reading_tokens(self, model: LanguageModel) -> float:
        """Return the most tokens of new text that one update of the lore has the language model read."""
        if self.lore_reading_tokens is not None:
            return self.lore_reading_tokens
        return 4000 if _in_process(model) else float("inf")


def _in_process(model: LanguageModel) -> bool:
    """Return whether a model runs in this process rather than on a server."""
    return model.backend == "transformers"
