"""Access checks for the web server, which stand in front of everything that it mounts."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from branchwork_resources.digest import digest

BODY_BYTES = 10 * 2**20
COOKIE = "branchwork_token"
COOKIE_SECONDS = 30 * 24 * 3600
HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware that refuses requests from other sites, from unknown callers, and with too large a body.

    Without a token, only requests addressed to loopback are served. That stops a site which points its own name at this
    machine. With a token, every request must carry it.
    """

    def __init__(self, app: ASGIApp, token: str | None = None) -> None:
        self._app = RequestBodyLimitMiddleware(app, BODY_BYTES)
        self._token = token
        # Browsers send a cookie to every port of a host, so it is not the token itself.
        self._cookie = digest("cookie", token, length=64)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse a request that is cross-site, unauthenticated or too large, and pass any other to the application."""
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        answer = _refuse_cross_site(request) or self._authenticate(request) or _refuse_too_large(request)
        await (answer or self._app)(scope, receive, send_with_headers)

    def _authenticate(self, request: HTTPConnection) -> Response | None:
        """Return a refusal unless the caller is allowed, or a redirect if the request is a link to sign in."""
        if self._token is None:
            if is_loopback(_hostname(request.headers.get("host", ""))):
                return None
            return _refusal(
                403, "This server answers only to localhost; set BRANCHWORK_SERVE_TOKEN to use another name."
            )
        if _same(request.query_params.get("token", ""), self._token) and request.scope.get("method") == "GET":
            return self._sign_in(request)
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if (scheme.lower() == "bearer" and _same(given, self._token)) or _same(
            request.cookies.get(COOKIE, ""), self._cookie
        ):
            return None
        refusal = _refusal(401, "This server needs its token; open /?token=TOKEN, or send Authorization: Bearer TOKEN.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Trade the token in a link for a cookie, and take it out of the address bar."""
        url = request.url.remove_query_params("token")
        response = RedirectResponse("/" + url.path.lstrip("/\\") + (f"?{url.query}" if url.query else ""), 303)
        response.set_cookie(COOKIE, self._cookie, COOKIE_SECONDS, httponly=True, secure=url.scheme == "https")
        return response


def _refuse_cross_site(request: HTTPConnection) -> Response | None:
    """Return a refusal if another site's page made the request, unless it only followed a link to a page here.

    Programs other than browsers send neither of the headers that show this.
    """
    headers = request.headers
    origin, site = headers.get("origin"), headers.get("sec-fetch-site", "none")
    follows_link = request.scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
    own_origin = origin is None or origin.partition("://")[2].lower() == headers.get("host", "").lower()
    if own_origin and (site in ("none", "same-origin") or (follows_link and "/api/" not in request.scope["path"])):
        return None
    return _refusal(403, "Pages of other sites may not call this server; open its own page.")


def _refuse_too_large(request: HTTPConnection) -> Response | None:
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > BODY_BYTES:
        return _refusal(413, f"A request holds at most {BODY_BYTES >> 20} MiB; send the text in parts.")
    return None


def _hostname(host: str) -> str:
    """Return a Host header's name without its port, or an empty string if the header is malformed."""
    try:
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _same(given: str, secret: str) -> bool:
    """Compare a value with a secret in constant time."""
    return hmac.compare_digest(given.encode(), secret.encode())


def _refusal(status: int, detail: str) -> Response:
    """Return a JSON error response."""
    return JSONResponse({"detail": detail}, status)
