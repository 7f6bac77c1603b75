"""A way to stop one caller's requests to a model that others share."""

import threading
from concurrent.futures import CancelledError, Future

from branchwork_resources.models.language import LanguageModel, Reply, Request
from branchwork_resources.models.language.interface import OnText


class Cancellable(LanguageModel):
    """Passes requests on to a shared model. Closing it cancels them, and leaves the shared model open."""

    def __init__(self, model: LanguageModel) -> None:
        self.name, self.revision, self.backend = model.name, model.revision, model.backend
        self.context_length, self.concurrency = model.context_length, model.concurrency
        self._model, self._lock, self._closed = model, threading.Lock(), False
        self._futures: list[Future[Reply]] = []

    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        """Pass a request to the shared model and remember it for cancelling, unless this caller has been stopped."""
        with self._lock:
            if self._closed:
                raise CancelledError
            self._futures.append(self._model.submit(request, on_text))
            return self._futures[-1]

    def count_tokens(self, text: str) -> int:
        """Count a text's tokens as the shared model does."""
        return self._model.count_tokens(text)

    def close(self) -> None:
        """Cancel this caller's requests and refuse new ones, leaving the shared model open."""
        with self._lock:
            self._closed = True
            for future in self._futures:
                future.cancel()
