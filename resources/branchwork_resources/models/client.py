"""The client that opens language models, judges and embedding models."""

import re
from contextlib import ExitStack
from typing import TYPE_CHECKING

from branchwork_resources.clients import Client
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.judge_choice import choose_judge, sounds_small
from branchwork_resources.models.language import DEFAULT_MODEL, LanguageModel
from branchwork_resources.models.pretrained import best_device
from branchwork_resources.models.replies import open_cache
from branchwork_resources.progress import log

if TYPE_CHECKING:
    from branchwork_resources.models.embeddings import Embedder

_SERVER_SETTING = re.compile(r"BRANCHWORK_(?:MODEL_)?(URL|API_KEY|MODEL)\b")


class Models(Client):
    """Opens models on the back end that the settings select."""

    @property
    def device(self) -> str:
        """The torch device of models in this process."""
        return best_device(self.settings)

    def default_name(self, default: str = DEFAULT_MODEL) -> str | None:
        """Return the model to use when none is named. None means whichever one the server has."""
        return self.settings.model or (None if self.settings.model_url else default)

    def open(self, name: str | None = None, revision: str | None = None) -> LanguageModel:
        """Open the named language model, or else the one in the settings. Close it after use.

        In process, its weights load with the first request, and all who have the model open share one copy.
        """
        if self.settings.model_url:
            from branchwork_resources.models.language.server import ServerModel

            return ServerModel(self.settings, name or self.settings.model, revision)
        from branchwork_resources.models.language.embedded import EmbeddedModel

        return EmbeddedModel(self.settings, name or self.settings.model or DEFAULT_MODEL, revision)

    def judge_name(self, writer: str | None = None) -> str | None:
        """Return the name of the model that `judge` would open. None means whichever one the server has."""
        return choose_judge(self.settings, writer)[1]

    def judge(self, writer: str | None = None) -> Judge:
        """Open the model that judges the work of `writer`, by default the one in the settings. Close it after use.

        Unless the settings name a judge, it is the writer's base model on the writer's back end. A writer in this
        process that is too small to judge is replaced by the default judge. Answers are cached in the home.
        """
        settings, name = choose_judge(self.settings, writer)
        try:
            judge = self._cached_judge(Models(settings).open(name))
        except BranchworkError as error:
            if settings.judge_url:  # The server's client names the writer's settings in its advice.
                error.args = (_SERVER_SETTING.sub(r"BRANCHWORK_JUDGE_\1", str(error)),)
            raise
        if not (settings.judge_model or settings.judge_url) and sounds_small(judge.name):
            log.warning("%s is too small to judge well; set BRANCHWORK_JUDGE_MODEL to one of 8B or more.", judge.name)
        return judge

    def embedder(self, name: str | None = None) -> "Embedder":
        """Return the named embedding model, or else the one in the settings. Each loads once in a process."""
        from branchwork_resources.models.embeddings import embedder

        return embedder(name or self.settings.embedding_model, self.device)

    def _cached_judge(self, model: LanguageModel) -> Judge:
        """Wrap a model in a judge that keeps its answers in the home. Closing the judge closes the model."""
        with ExitStack() as opened:
            opened.enter_context(model)
            judge = Judge(model, opened.enter_context(open_cache(self.settings.folder("cache") / "judge.sqlite")))
            judge.owned.push(opened.pop_all())
        return judge
