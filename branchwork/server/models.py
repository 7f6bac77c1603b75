"""The language models that the pages share."""

import threading
from typing import Self

from branchwork_resources.models.client import Models
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.models.pretrained import import_transformers


class SharedModels:
    """Opens each model once, when it is first asked for. No name means the one in the settings."""

    def __init__(self, models: Models) -> None:
        self.models = models
        self._open: dict[tuple[str | None, str | None], LanguageModel] = {}
        self._lock = threading.Lock()

    def __call__(self, name: str | None = None, revision: str | None = None) -> LanguageModel:
        """Return the named model, or the default one, opening it the first time that it is asked for."""
        key = name or self.models.default_name(), revision
        with self._lock:
            if key not in self._open:
                import_transformers()
                self._open[key] = self.models.open(*key)
            return self._open[key]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Loading weights cannot be interrupted, and is not worth waiting for on the way out.
        for model in list(self._open.values()):
            closing = threading.Thread(target=model.close, daemon=True)
            closing.start()
            closing.join(5)
