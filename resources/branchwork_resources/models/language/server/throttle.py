"""One back-off for all the requests to a server, since its rate limit is on the account and not on a request."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 60.0


class Throttle:
    """Limits how many requests go at once. `width` halves when the server is overloaded, and then grows slowly back.

    Requests that were sent together belong to one round, and count as one refusal. `pauses` is the number of rounds
    that were refused since the last answer.
    """

    def __init__(self, width: int) -> None:
        self.width = self._widest = float(width)
        self.pauses = self._round = self._busy = 0
        self._resume_at = 0.0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[int]:
        """Wait until a request may be sent, and yield the number of the round that it belongs to."""
        while (pause := self._resume_at - time.monotonic()) > 0 or self._busy >= int(self.width):
            self._freed.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._freed.wait())
        self._busy += 1
        try:
            yield self._round
        finally:
            self._busy -= 1
            self._freed.set()

    def answered(self) -> None:
        """Record a successful answer, which lets slightly more requests go at once."""
        self.width, self.pauses = min(self._widest, self.width + 1 / self.width), 0

    def narrow(self, sent_in: int) -> None:
        """Halve the number of requests at once, unless another request of the same round has already done so."""
        if sent_in == self._round:
            self.width = max(1, self.width / 2)
            self._round += 1

    def pause(self, sent_in: int, seconds: float) -> None:
        """Stop all requests for at least this long."""
        if sent_in == self._round:
            seconds = max(seconds, min(FIRST_PAUSE * 2**self.pauses, LONGEST_PAUSE))
            self.pauses += 1
            self.narrow(sent_in)
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)
