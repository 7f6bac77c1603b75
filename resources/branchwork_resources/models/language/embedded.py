"""The back end that runs a transformers model in this process."""

import queue
import threading
from concurrent.futures import Future

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import families, int8, loading
from branchwork_resources.models.language.adapters import Adapters
from branchwork_resources.models.language.decoder import Decoder, settle
from branchwork_resources.models.language.interface import LanguageModel, OnText, Reply, Request
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import best_device, locate
from branchwork_resources.settings import Settings


class EmbeddedModel(LanguageModel):
    """The weights load with the first request, on the one thread that decodes."""

    backend = "transformers"
    penalises_copying = True

    def __init__(self, settings: Settings, name: str, revision: str | None = None) -> None:
        self._found = locate(name, revision)
        self._precision = settings.precision
        self.name, self.revision = name, self._found.revision
        self.context_length = families.context_length(self._found)
        self.concurrency = settings.model_concurrency or 32
        self.vocabulary = Vocabulary.of(self._found)
        self._inbox: queue.SimpleQueue[Row | None] = queue.SimpleQueue()
        self._loaded: tuple[Decoder, Adapters] | None = None
        self._thread = threading.Thread(target=self._work, name="decoder", daemon=True)
        self._thread.start()

    def submit(self, request: Request, on_text: OnText | None = None) -> Future[Reply]:
        if not self._thread.is_alive():
            raise BranchworkError("The model has been closed; open it again.")
        assert self.context_length
        row = Row(request, self.vocabulary, self.context_length, on_text)
        self._inbox.put(row)
        return row.future

    def count_tokens(self, text: str) -> int:
        return len(self.vocabulary.encode(text))

    def close(self) -> None:
        self._inbox.put(None)
        self._thread.join()
        self._loaded = None

    def _load(self) -> tuple[Decoder, Adapters]:
        model, precision = loading.load(self._found, self._precision, best_device())
        quantised = precision == "int8" and model.device.type == "cpu" and int8.available()
        adapters = Adapters(model, self._found)
        decoder = Decoder(
            model, self.vocabulary, width=self.concurrency, quantised=quantised, activate=adapters.activate
        )
        return decoder, adapters

    def _work(self) -> None:
        while True:
            decoder = self._loaded[0] if self._loaded else None
            if decoder and decoder.busy and self._inbox.empty():
                try:
                    decoder.step()
                except Exception as error:
                    self._abandon(decoder, error)
            elif row := self._inbox.get():
                self._accept(row)
            else:
                return self._abandon(decoder, BranchworkError("The model was closed before it replied."))

    def _accept(self, row: Row) -> None:
        try:
            decoder, adapters = self._loaded = self._loaded or self._load()
            if row.request.adapter:
                adapters.load(row.request.adapter)
            decoder.waiting.append(row)
        except Exception as error:
            settle(row.future, error)

    @staticmethod
    def _abandon(decoder: Decoder | None, error: Exception) -> None:
        if decoder:
            for row in [*decoder.active, *decoder.waiting]:
                settle(row.future, error)
            decoder.forget()
