"""Enforcing a run's spending caps across all its steps, processes and pods."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import asdict, dataclass, field

from filelock import FileLock

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.spending import Caps, Prices, Usage
from branchwork_resources.settings import Settings

POLL_SECONDS = 0.1
KEPT_SECONDS = 30 * 86_400
"""A ledger that has not changed for this long belongs to no run that could go on, and is deleted."""
_THIS_PROCESS = uuid.uuid4().hex


@dataclass
class _Ledger:
    """What a run has spent. A request that is under way is counted at the most that it can use.

    `under_way` has the time by which each such request must have ended. A killed process's requests stay charged in
    full.
    """

    prompt_tokens: int = 0
    decoded_tokens: int = 0
    under_way: dict[str, float] = field(default_factory=dict)

    @property
    def usage(self) -> Usage:
        """The prompt and decoded tokens that have been charged to the run."""
        return Usage(self.prompt_tokens, self.decoded_tokens)

    def add(self, prompt_tokens: int, decoded_tokens: int) -> None:
        """Charge tokens to the run."""
        self.prompt_tokens += prompt_tokens
        self.decoded_tokens += decoded_tokens


class Budget:
    """Enforces a run's spending caps, by counting each request at the most that it could use until it has ended.

    A request is held back while it could take the run past a cap.

    The count is kept in a file under the home, named for the run or, outside a run, for this process.
    """

    def __init__(self, settings: Settings) -> None:
        self._caps, self._prices, self._timeout = Caps(), Prices(), settings.model_timeout
        self.capped = bool(self._caps.cap_tokens or self._caps.cap_cost)
        self._queue, self._settled = asyncio.Lock(), asyncio.Event()
        if self.capped:
            folder = settings.folder("spending")
            self._path = folder / f"{digest(settings.run_id or _THIS_PROCESS)}.json"
            self._lock = FileLock(self._path.with_suffix(".lock"))
            for path in folder.glob("*.json"):
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < time.time() - KEPT_SECONDS:
                        path.unlink()
                        path.with_suffix(".lock").unlink()

    @asynccontextmanager
    async def spending(self, usage: Usage) -> AsyncIterator[None]:
        """Reserve `usage`, the most that one attempt at a request can use. The caller lowers it to what was used."""
        if not self.capped:
            yield
            return
        name, reserved = uuid.uuid4().hex[:12], Usage(usage.prompt_tokens, usage.decoded_tokens)
        async with self._queue:
            while not self._reserve(name, reserved):
                self._settled.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._settled.wait(), POLL_SECONDS)
        try:
            yield
        finally:
            with self._ledger() as ledger:
                ledger.add(usage.prompt_tokens - reserved.prompt_tokens, usage.decoded_tokens - reserved.decoded_tokens)
                ledger.under_way.pop(name, None)
            self._settled.set()

    def _reserve(self, name: str, usage: Usage) -> bool:
        """Charge a request to the run, or return False if it must wait for others to give back unused tokens."""
        with self._ledger() as ledger:
            cap = self._caps.passed_by(ledger.usage + usage, self._prices)
            if cap and not any(deadline > time.time() for deadline in ledger.under_way.values()):
                raise BranchworkError(
                    f"After {ledger.usage.tokens:,} tokens, the next request could go past {cap}; "
                    "run again to spend as much more, or raise it."
                )
            if not cap:
                ledger.add(usage.prompt_tokens, usage.decoded_tokens)
                ledger.under_way[name] = time.time() + self._timeout
            return not cap

    @contextmanager
    def _ledger(self) -> Iterator[_Ledger]:
        """Lock the run's ledger and yield it, and save it afterwards if it has changed."""
        with self._lock:
            before = self._path.read_text() if self._path.exists() else "{}"
            yield (ledger := _Ledger(**json.loads(before)))
            if (after := json.dumps(asdict(ledger))) != before:
                scratch = self._path.with_suffix(".part")
                scratch.write_text(after)
                scratch.replace(self._path)
