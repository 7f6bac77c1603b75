"""The back end that runs a transformers model in this process."""

from concurrent.futures import Future

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import families
from branchwork_resources.models.language.decoder import settle
from branchwork_resources.models.language.engine import Engine
from branchwork_resources.models.language.interface import LanguageModel, OnText, Reply, Request
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.pretrained import best_device, locate
from branchwork_resources.settings import Settings


class EmbeddedModel(LanguageModel):
    """A model in this process. All that are open with the same weights share one copy of them, and one prefix cache."""

    backend = "transformers"

    def __init__(self, settings: Settings, name: str, revision: str | None = None) -> None:
        found = locate(name, revision)
        self.name, self.revision = name, found.revision
        self.context_length = families.context_length(found)
        self.concurrency = settings.model_concurrency or 32
        device = best_device(settings)
        self._engine: Engine | None = Engine.acquire(found, settings.precision, device, self.concurrency)
        self.vocabulary = self._engine.vocabulary
        self._unanswered: set[Future[Reply]] = set()

    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        """Queue a request for the model in this process, and return the future of its reply."""
        assert self.context_length
        row = Row(request, self.vocabulary, self.context_length, on_text)
        self._unanswered.add(row.future)
        row.future.add_done_callback(self._unanswered.discard)
        if not (engine := self._engine):
            raise BranchworkError("The model has been closed; open it again.")
        engine.add(row)
        return row.future

    def count_tokens(self, text: str) -> int:
        """Count a text's tokens exactly, with the model's own tokenizer."""
        return len(self.vocabulary.encode(text))

    def close(self) -> None:
        """Fail the unanswered requests, and give up this user's hold on the loaded model."""
        engine, self._engine = self._engine, None
        for future in list(self._unanswered):
            settle(future, BranchworkError("The model was closed before it replied."))
        if engine:
            engine.release(self.concurrency)
