"""The app's language model and judge: opening them when they are needed, and knowing whether the model answers."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import LanguageModel
from branchwork_resources.models.language.server import ServerModel
from branchwork_resources.settings import Settings
from lore_assets.asking import JudgeSource, ModelSource
from lore_assets.errors import ModelUnavailable

FAILURE_SECONDS = 60
"""How long a failed call counts against the model's health, unless another succeeds first."""
PING_SECONDS = CLOSING_SECONDS = 3


class ModelWatch:
    """Opens the model, and remembers recent failures for the health check."""

    def __init__(self, settings: Settings, source: ModelSource) -> None:
        self._source = source
        self._impatient = settings.model_copy(update={"model_attempts": 1, "model_timeout": PING_SECONDS})
        self._failed_at: float | None = None
        self._unreachable = False

    def open(self) -> LanguageModel:
        """Return the model. After a failure its server is pinged first, so that nobody waits through the retries."""
        try:
            if self._unreachable or self._failed_at is not None:
                self._ping()
            return self._source()
        except BranchworkError as error:
            raise ModelUnavailable(str(error)) from None

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Record whether the model failed during the block, for the health check."""
        try:
            yield
        except ModelUnavailable:
            self._failed_at = time.monotonic()
            raise
        self._failed_at = None

    def is_well(self) -> bool:
        """Return whether the model's server answers, and no call has failed lately."""
        try:
            self._ping()
        except BranchworkError:
            return False
        return self._failed_at is None or time.monotonic() - self._failed_at > FAILURE_SECONDS

    def _ping(self) -> None:
        """Ask a server for its list of models, which costs nothing. If it is back, earlier failures no longer count."""
        if not self._impatient.model_url:
            return
        try:
            ServerModel(self._impatient, self._impatient.model).close()
        except BranchworkError:
            self._unreachable = True
            raise
        if self._unreachable:
            self._unreachable, self._failed_at = False, None


class LazyJudge:
    """Opens the judge when it is first needed, which may take a download, and keeps it open for the app's life."""

    def __init__(self, opening: JudgeSource) -> None:
        self._opening, self._lock = opening, threading.Lock()
        self._judge: Judge | None = None

    def __call__(self) -> Judge:
        """Return the judge, opening it on first use."""
        with self._lock:
            self._judge = self._judge or self._opening()
            return self._judge

    def close(self) -> None:
        """Close the judge. Loading weights cannot be interrupted, and is not worth waiting for on the way out."""
        if self._judge:
            closing = threading.Thread(target=self._judge.close, daemon=True)
            closing.start()
            closing.join(CLOSING_SECONDS)
