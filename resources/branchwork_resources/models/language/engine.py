"""One loaded copy of a model and the thread that decodes with it, shared by all who open that model in a process."""

import gc
import queue
import threading
from typing import ClassVar, Self

import torch

from branchwork_resources.models.language import int8, loading
from branchwork_resources.models.language.adapters import Adapters
from branchwork_resources.models.language.decoder import Decoder, settle
from branchwork_resources.models.language.row import Row
from branchwork_resources.models.language.vocabulary import Vocabulary
from branchwork_resources.models.pretrained import Pretrained


class Engine:
    """Owns one loaded model and the thread that decodes with it.

    The weights load with the first row, and are freed when the last user releases the engine.
    """

    _open: ClassVar[dict[tuple[Pretrained, str, str], Self]] = {}
    _lock = threading.Lock()

    def __init__(self, model: Pretrained, precision: str, device: str) -> None:
        self.vocabulary = Vocabulary.of(model)
        self._key = model, precision, device
        self._widths: list[int] = []
        self._inbox: queue.SimpleQueue[Row | None] = queue.SimpleQueue()
        self._loaded: tuple[Decoder, Adapters] | None = None
        self._thread = threading.Thread(target=self._work, name="decoder", daemon=True)
        self._thread.start()

    @classmethod
    def acquire(cls, model: Pretrained, precision: str, device: str, width: int) -> Self:
        """Return this model's engine, which decodes as many rows at once as the widest of its users asks for."""
        with cls._lock:
            if (key := (model, precision, device)) not in cls._open:
                cls._open[key] = cls(*key)
            cls._open[key]._widths.append(width)
            return cls._open[key]

    def release(self, width: int) -> None:
        """Give up one user's share of the engine. After the last, the thread stops and the weights are freed."""
        with self._lock:
            self._widths.remove(width)
            if self._widths:
                return
            del self._open[self._key]
        self._inbox.put(None)
        self._thread.join()
        if self._loaded:
            self._loaded = None
            gc.collect()
            torch.cuda.empty_cache()

    def add(self, row: Row) -> None:
        """Queue a request for the decoding thread."""
        self._inbox.put(row)

    def _work(self) -> None:
        """Run the decoding thread: accept new requests, and decode while there are none, until told to stop."""
        while True:
            decoder = self._loaded[0] if self._loaded else None
            if decoder and decoder.busy and self._inbox.empty():
                self._step(decoder)
            elif row := self._inbox.get():
                self._accept(row)
            else:
                return

    def _step(self, decoder: Decoder) -> None:
        """Run one step of decoding. If it fails, fail every request and reset the decoder."""
        try:
            decoder.step()
        except Exception as error:
            for row in [*decoder.active, *decoder.waiting]:
                settle(row.future, error)
            decoder.forget()

    def _accept(self, row: Row) -> None:
        """Queue a row in the decoder, loading the model and the row's adapter first if need be."""
        if row.future.done():
            return
        try:
            width = max(self._widths, default=1)
            decoder, adapters = self._loaded = self._loaded or self._load(width)
            if row.request.adapter:
                adapters.load(row.request.adapter)
            decoder.width = width
            decoder.waiting.append(row)
        except Exception as error:
            settle(row.future, error)

    def _load(self, width: int) -> tuple[Decoder, Adapters]:
        """Load the model's weights, and return a decoder for `width` requests at once and its adapter switch."""
        model, precision = loading.load(*self._key)
        quantised = precision == "int8" and model.device.type == "cpu" and int8.available()
        adapters = Adapters(model, self._key[0])
        return Decoder(model, self.vocabulary, width=width, quantised=quantised, activate=adapters.activate), adapters
