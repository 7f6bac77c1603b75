"""Sending HTTP requests to a model server, and deciding which failures to retry."""

import asyncio
import ipaddress
import json
import random
import re
import time
import urllib.request
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import urlsplit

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
QUICK_SECONDS = 120.0
"""The longest wait for an answer that takes a server almost no work."""
_OUT_OF_TOKENS = re.compile(r"(max\w*.{0,20}tokens|output limit).{0,40}reached|ran out of tokens", re.IGNORECASE)
Read = Callable[[aiohttp.ClientResponse], Awaitable[Any]]
Send = Callable[[], Awaitable[Any]]


class Refused(Exception):
    """The server will not take this request, however often it is sent."""


class Missing(Refused):
    """The server has no such route or model."""


class KeyRefused(BranchworkError):
    """The server answered HTTP 401."""


class Unavailable(Exception):
    """The request failed on every attempt, though the server as a whole may be well."""


class Failure(Exception):
    """One attempt's failure. `status` is 0 where no answer came."""

    def __init__(self, status: int, said: str, retry_after: float = 0) -> None:
        self.status, self.said, self.retry_after = status, said, retry_after

    @property
    def late(self) -> bool:
        """Whether this client, or a gateway, gave up waiting for the answer."""
        return self.status == 504 or isinstance(self.__cause__, TimeoutError)

    @property
    def out_of_tokens(self) -> bool:
        """Whether this is a reply that reached its limit, which OpenAI and Groq sometimes report as HTTP 400."""
        return self.status == 400 and bool(_OUT_OF_TOKENS.search(self.said))

    @property
    def free(self) -> bool:
        """Whether the server certainly did no work. After any other failure the request may be billed."""
        turned_away = 0 < self.status < 500 and self.status != 408 and not self.out_of_tokens
        return turned_away or self.status in (503, 529) or isinstance(self.__cause__, aiohttp.ClientConnectorError)


async def read_json(response: aiohttp.ClientResponse) -> Any:
    """Parse a response's body as JSON, and raise a Failure if it reports an error."""
    return without_error(json.loads(await response.read()))


def without_error(data: Any) -> Any:
    """Return a parsed response unchanged, or raise a Failure if it holds an error.

    A gateway sends HTTP 200 before it has heard from the model, and puts a later failure in the body.
    """
    if not isinstance(data, dict):
        return data
    places = [data, *(choice for choice in data.get("choices") or () if isinstance(choice, dict))]
    if error := next((place["error"] for place in places if place.get("error")), None):
        codes = [str(error.get(key)) for key in ("code", "status", "type")] if isinstance(error, dict) else []
        given = next((int(code) for code in codes if code.isdecimal() and 400 <= int(code) < 600), None)
        raise Failure(given or (429 if "rate_limit" in str(codes) else 500), json.dumps({"error": error}))
    return data


class Transport:
    """Send requests to one server from one event loop. The `openai` client is not used, since it retries by itself.

    `interruptions` counts the attempts that got no answer, after any of which the server may have been restarted.
    `throttle` lets one request go at a time, until it is replaced by one that suits the kind of server.
    """

    def __init__(self, settings: Settings) -> None:
        self._url, self._attempts = str(settings.model_url).rstrip("/"), settings.model_attempts
        self._key = settings.model_api_key.get_secret_value() if settings.model_api_key else None
        self.throttle, self._timeout = Throttle(1), settings.model_timeout
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
            proxy=proxy_for(self._url),
        )
        self.interruptions = 0
        self._answered_at = self._hung_at = 0.0
        self._checking = asyncio.Lock()

    async def close(self) -> None:
        await self._session.close()

    async def call(self, route: str, body: Any = None, read: Read = read_json) -> Any:
        """GET a route, or POST a body to it, with retries."""
        return await self.retrying(partial(self.attempt, route, body, read, quick=body is None))

    async def retrying(self, send: Send, send_tiny: Send | None = None) -> Any:
        """Call `send` until it succeeds. A fault that would spoil every request is raised as a BranchworkError.

        When an answer is late and no other has come meanwhile, `send_tiny` tells a slow request from a hung server.
        """
        attempt = 0
        while True:
            async with self.throttle.turn() as sent_in:
                sent_at = time.monotonic()
                try:
                    result = await send()
                except Failure as failure:
                    if failure.late:
                        await self._raise_if_hung(sent_at, send_tiny)
                    attempt += failure.status not in RATE_LIMITED
                    wait = self._wait_after(failure, attempt, sent_in)
                else:
                    self.throttle.answered()
                    return result
            await asyncio.sleep(wait)

    async def optional(self, route: str, body: Any = None) -> Any:
        """Return the answer of a route that the server may not have, or None."""
        with suppress(Failure):
            return await self.attempt(route, body, quick=body is None)

    async def attempt(self, route: str, body: Any, read: Read = read_json, *, quick: bool = False) -> Any:
        """Send one request once, and raise a Failure unless it is answered with HTTP 200."""
        method, url = "GET" if body is None else "POST", f"{self._url}/{route}"
        timeout = aiohttp.ClientTimeout(total=min(self._timeout, QUICK_SECONDS) if quick else self._timeout)
        try:
            async with self._session.request(method, url, json=body, allow_redirects=False, timeout=timeout) as got:
                if got.status != 200:
                    said = await got.text(errors="replace")
                    raise Failure(got.status, said, _seconds(got.headers.get("Retry-After")))
                result = await read(got)
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise BranchworkError("BRANCHWORK_MODEL_URL is not an address such as http://127.0.0.1:8000/v1.") from None
        except (TimeoutError, aiohttp.ClientError, ValueError) as error:
            self.interruptions += 1
            raise Failure(0, type(error).__name__) from error
        if route == "chat/completions":
            self._answered_at = time.monotonic()
        return result

    async def _raise_if_hung(self, since: float, send_tiny: Send | None) -> None:
        """Raise an error if the server has hung: it has answered nothing after `since`, not even a tiny request."""
        async with self._checking:
            if send_tiny and max(self._answered_at, self._hung_at) < since:
                try:
                    await send_tiny()
                except Failure as failure:
                    self._hung_at = time.monotonic() if failure.late else self._hung_at
            if self._hung_at > max(since, self._answered_at):
                raise not_answering("it takes requests, and completes not even a tiny one in time")

    def _wait_after(self, failure: Failure, attempt: int, sent_in: int) -> float:
        """Return the seconds to wait before retrying a failed request, or raise an error to give up."""
        status, cause = failure.status, self._cause(failure)
        if status == 401:
            raise KeyRefused("The model server refused the key (HTTP 401); set BRANCHWORK_MODEL_API_KEY.")
        if status == 402 or "insufficient_quota" in failure.said:
            raise BranchworkError(f"The model server's account has no credit ({cause}); add some, and run again.")
        if status in RATE_LIMITED:
            if failure.retry_after > LONGEST_WAIT or self.throttle.pauses >= self._attempts + SPARE_PAUSES:
                raise TransientError(f"The model server's rate limit has not lifted ({cause}); run again later.")
            self.throttle.pause(sent_in, failure.retry_after)
            return 0
        if 0 < status < 500 and status not in (408, 409):
            raise (Missing if status == 404 else Refused)(cause)
        if isinstance(failure.__cause__, TimeoutError):
            # A server that takes few requests at a time keeps the others waiting.
            self.throttle.narrow(sent_in)
        if attempt < self._attempts:
            backoff = random.uniform(0, min(FIRST_BACKOFF * 2 ** (attempt - 1), LONGEST_BACKOFF))
            return max(backoff, min(failure.retry_after, LONGEST_WAIT))
        if status in (502, 503) or isinstance(failure.__cause__, aiohttp.ClientConnectorError):
            raise not_answering(cause)
        raise Unavailable(cause)

    def _cause(self, failure: Failure) -> str:
        """Describe a failure briefly, in the server's own words and without the API key."""
        said = failure.said
        with suppress(ValueError, KeyError, TypeError):
            said = str(json.loads(said)["error"]["message"])
        said = " ".join((said.replace(self._key, "***") if self._key else said).split())[:300]
        return f"HTTP {failure.status}: {said}" if failure.status else said


def proxy_for(url: str) -> str | None:
    """Return the proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY give this address. Loopback never has one."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    host = parts.hostname or "localhost"
    with suppress(ValueError):
        if (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified:
            return None
    if host.rpartition(".")[2] == "localhost" or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxy = urllib.request.getproxies().get(parts.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def not_answering(cause: object) -> TransientError:
    """Return the error for a model server that does not answer."""
    return TransientError(f"The model server is not answering ({cause}); check BRANCHWORK_MODEL_URL and run again.")


def _seconds(retry_after: str | None) -> float:
    """Convert a Retry-After header, which holds either seconds or a date, to seconds from now."""
    try:
        return float(retry_after or 0)
    except ValueError:
        try:
            return (parsedate_to_datetime(retry_after or "") - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return 0
