"""The app's language model, and whether it is answering."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.models.language.server import ServerModel
from branchwork_resources.settings import Settings
from lore_assets.asking import ModelSource
from lore_assets.errors import ModelUnavailable

FAILURE_SECONDS = 60
"""How long a failed call counts against the model's health, unless another succeeds first."""
PING_SECONDS = 3


class ModelWatch:
    def __init__(self, source: ModelSource) -> None:
        self._source = source
        self._failed_at: float | None = None
        self._unreachable = False

    def open(self) -> LanguageModel:
        """During an outage one quick question settles it, so that no writer waits through the client's retries."""
        try:
            if self._unreachable or self._failed_at is not None:
                self._ping()
            return self._source()
        except BranchworkError as error:
            raise ModelUnavailable(str(error)) from None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note how the calls made in the block went."""
        try:
            yield
        except ModelUnavailable:
            self._failed_at = time.monotonic()
            raise
        self._failed_at = None

    def is_well(self) -> bool:
        try:
            self._ping()
        except BranchworkError:
            return False
        return self._failed_at is None or time.monotonic() - self._failed_at > FAILURE_SECONDS

    def _ping(self) -> None:
        """Ask a server for its list of models, which costs nothing. If it is back, earlier failures no longer count."""
        settings = Settings(model_attempts=1, model_timeout=PING_SECONDS)
        if not settings.model_url:
            return
        try:
            ServerModel(settings, settings.model).close()
        except BranchworkError:
            self._unreachable = True
            raise
        if self._unreachable:
            self._unreachable, self._failed_at = False, None
