"""Get valid replies from a model, with retries and a cache on disk."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from branchwork_resources.digest import derive_seed, digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.pretrained import folder_digest
from branchwork_resources.models.replies import Submit, Window, open_cache, reply_key
from branchwork_resources.storage.tables import Tables

ATTEMPTS = 3
Try = tuple[int, int]
"""A request's index, and how often it has failed."""


class FailedRequestsError(BranchworkError):
    """Some requests failed on every attempt, and the replies to the others are in the cache.

    `causes` says why each one failed, by its index.
    """

    def __init__(self, model: str, causes: dict[int, str]) -> None:
        super().__init__(
            f"{model} failed {ATTEMPTS} times at one forecast ({causes[min(causes)]}); try again, or use another "
            "model. `forecast ask` needs none if BRANCHWORK_MODEL and BRANCHWORK_MODEL_URL are unset."
        )
        self.causes = causes


class Replies:
    """Sends one caller's requests to a model with one adapter. Many of these can share a model across threads."""

    def __init__(self, tables: Tables, model: LanguageModel, adapter: str | None = None, seed: int = 0) -> None:
        if adapter:
            read_adapter_config(adapter, model.name, model.revision)
        self.model, self.adapter, self.seed = model, adapter, seed
        self._weights = digest(adapter and folder_digest(Path(adapter)), model.backend, tables.settings.precision)
        self._path = tables.folder("cache") / "forecasts.sqlite"
        self._window: Window[Try] = Window(0)
        self._stopped = False

    def each(self, requests: Sequence[Request]) -> Generator[tuple[int, Reply], None, None]:
        """Yield each request's index and reply as it finishes. Closing the generator cancels the rest."""
        causes = {}
        with open_cache(self._path) as cache, Window[Try](len(requests), cache) as window:
            self._window = window
            if self._stopped:
                window.stop()
            for index, request in enumerate(requests):
                window.ask(*self._question(request, index, 0))
            for (index, failures), answer in window.answers(()):
                if answer.reply.ok:
                    yield index, answer.reply
                elif failures + 1 < ATTEMPTS:
                    window.ask(*self._question(requests[index], index, failures + 1))
                else:
                    causes[index] = answer.reply.error or answer.reply.status
        if causes:
            raise FailedRequestsError(self.model.name, causes)

    def whole(self, requests: Sequence[Request]) -> list[Reply]:
        """Return the replies in the order of their requests."""
        return [reply for _, reply in sorted(self.each(requests))]

    def all(self, requests: Sequence[Request]) -> list[str]:
        """Return the replies' texts in the order of their requests."""
        return [reply.text for reply in self.whole(requests)]

    def stop(self) -> None:
        """Cancel present and future requests, from any thread, so that `each` raises CancelledError."""
        self._stopped = True
        self._window.stop()

    def _question(self, request: Request, index: int, failures: int) -> tuple[Try, Submit, str]:
        """Prepare one attempt. Its random seed ignores the adapter, so that adapters are compared on equal terms."""
        seed = derive_seed(self.seed, request.seed, failures, list(request.messages))
        key = reply_key(self.model, replace(request, seed=derive_seed(self.seed, request.seed)), self._weights)
        return (index, failures), partial(self.model.submit, replace(request, seed=seed, adapter=self.adapter)), key
