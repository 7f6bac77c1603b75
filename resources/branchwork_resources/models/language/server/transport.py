"""HTTP to a model server: what each failure means, and which are worth another attempt."""

import asyncio
import json
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.language.server.throttle import Throttle
from branchwork_resources.settings import Settings

FIRST_BACKOFF, LONGEST_BACKOFF = 0.5, 30.0
LONGEST_WAIT = 600.0
"""A server that asks for a longer wait has a limit for the hour or the day, and the run stops."""
SPARE_PAUSES = 2
"""A rate limit is waited out this many times more than `model_attempts`, which by default makes three minutes."""
RATE_LIMITED = (429, 529)
Read = Callable[[aiohttp.ClientResponse], Awaitable[Any]]


class Refused(Exception):
    """The server will not take this request, however often it is sent."""


class Missing(Refused):
    """The server has no such route or model."""


class Unavailable(Exception):
    """The request failed on every attempt, though the server as a whole may be well."""


class Failure(Exception):
    """One attempt's failure. `status` is 0 where no answer came."""

    def __init__(self, status: int, said: str, retry_after: float = 0) -> None:
        self.status, self.said, self.retry_after = status, said, retry_after


async def read_json(response: aiohttp.ClientResponse) -> Any:
    return without_error(json.loads(await response.read()))


def without_error(data: Any) -> Any:
    """A gateway sends HTTP 200 before it has heard from the model, and puts a later failure in the body."""
    if not isinstance(data, dict):
        return data
    places = [data, *(choice for choice in data.get("choices") or () if isinstance(choice, dict))]
    if error := next((place["error"] for place in places if place.get("error")), None):
        codes = [str(error.get(key)) for key in ("code", "status", "type")] if isinstance(error, dict) else []
        given = next((int(code) for code in codes if code.isdecimal() and 400 <= int(code) < 600), None)
        raise Failure(given or (429 if "rate_limit" in str(codes) else 500), json.dumps({"error": error}))
    return data


class Transport:
    """Made and used on one event loop. It is aiohttp, since the `openai` client retries each request by itself."""

    def __init__(self, settings: Settings, width: int) -> None:
        self._url, self._attempts = str(settings.model_url).rstrip("/"), settings.model_attempts
        self._key = settings.model_api_key.get_secret_value() if settings.model_api_key else None
        self._throttle = Throttle(width)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=settings.model_timeout),
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
        )

    async def close(self) -> None:
        await self._session.close()

    async def call(self, route: str, body: Any = None, read: Read = read_json) -> Any:
        """GET, or POST a body. A fault that would spoil every request is raised as a BranchworkError."""
        attempt = 0
        while True:
            async with self._throttle.turn() as sent_in:
                try:
                    result = await self._attempt(route, body, read)
                except Failure as failure:
                    attempt += failure.status not in RATE_LIMITED
                    wait = self._wait_after(failure, attempt, sent_in)
                else:
                    self._throttle.answered()
                    return result
            await asyncio.sleep(wait)

    async def optional(self, route: str, body: Any = None) -> Any:
        """The answer of a route that the server may not have, or None."""
        with suppress(Failure):
            return await self._attempt(route, body, read_json)

    async def _attempt(self, route: str, body: Any, read: Read) -> Any:
        method = "GET" if body is None else "POST"
        try:
            async with self._session.request(method, f"{self._url}/{route}", json=body, allow_redirects=False) as got:
                if got.status == 200:
                    return await read(got)
                raise Failure(got.status, await got.text(errors="replace"), _seconds(got.headers.get("Retry-After")))
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise BranchworkError("BRANCHWORK_MODEL_URL is not an address such as http://127.0.0.1:8000/v1.") from None
        except (TimeoutError, aiohttp.ClientError, ValueError) as error:
            raise Failure(0, type(error).__name__) from error

    def _wait_after(self, failure: Failure, attempt: int, sent_in: int) -> float:
        """How long this request waits for its next attempt, if it is to have one."""
        status, cause = failure.status, self._cause(failure)
        if status == 401:
            raise BranchworkError("The model server refused the key (HTTP 401); set BRANCHWORK_MODEL_API_KEY.")
        if status == 402 or "insufficient_quota" in failure.said:
            raise BranchworkError(f"The model server's account has no credit ({cause}); add some, and run again.")
        if status in RATE_LIMITED:
            if failure.retry_after > LONGEST_WAIT or self._throttle.pauses >= self._attempts + SPARE_PAUSES:
                raise TransientError(f"The model server's rate limit has not lifted ({cause}); run again later.")
            self._throttle.pause(sent_in, failure.retry_after)
            return 0
        if 0 < status < 500 and status not in (408, 409):
            raise (Missing if status == 404 else Refused)(cause)
        if isinstance(failure.__cause__, TimeoutError):
            # A server that takes few requests at a time keeps the others waiting.
            self._throttle.narrow(sent_in)
        if attempt < self._attempts:
            backoff = random.uniform(0, min(FIRST_BACKOFF * 2 ** (attempt - 1), LONGEST_BACKOFF))
            return max(backoff, min(failure.retry_after, LONGEST_WAIT))
        if status in (502, 503) or isinstance(failure.__cause__, aiohttp.ClientConnectorError):
            raise not_answering(cause)
        raise Unavailable(cause)

    def _cause(self, failure: Failure) -> str:
        said = failure.said
        with suppress(ValueError, KeyError, TypeError):
            said = str(json.loads(said)["error"]["message"])
        said = " ".join((said.replace(self._key, "***") if self._key else said).split())[:300]
        return f"HTTP {failure.status}: {said}" if failure.status else said


def not_answering(cause: object) -> TransientError:
    return TransientError(f"The model server is not answering ({cause}); check BRANCHWORK_MODEL_URL and run again.")


def _seconds(retry_after: str | None) -> float:
    """A Retry-After header holds either seconds or a date."""
    try:
        return float(retry_after or 0)
    except ValueError:
        try:
            return (parsedate_to_datetime(retry_after or "") - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return 0
