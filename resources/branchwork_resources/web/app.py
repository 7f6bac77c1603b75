"""The FastAPI application that each web page builds on. It serves static files, and reports errors in a sentence."""

import html
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.web import BASE_CSS

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_ERROR_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Branchwork</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="{root}/base.css">
<main class="page stack"><p class="notice warn">{message}</p><p><a href="{root}/">Back to the start</a></p></main>
</html>
"""


def page_app(
    title: str, static: Path, statuses: Mapping[type[BranchworkError], int] | None = None, lifespan: Any = None
) -> FastAPI:
    """Build an application that serves `static/index.html` at its root. `branchwork serve` adds the access checks.

    `statuses` gives the HTTP status for subclasses of BranchworkError.
    """
    # The interactive documentation is left out, since it loads its scripts from another site.
    app = FastAPI(title=title, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.mount("/static", StaticFiles(directory=static))
    status_of: dict[type[BranchworkError], int] = {TransientError: 503, **(statuses or {})}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(static / "index.html", headers={"Content-Security-Policy": POLICY})

    @app.get("/base.css", include_in_schema=False)
    async def base_stylesheet() -> FileResponse:
        return FileResponse(BASE_CSS)

    @app.get("/base.js", include_in_schema=False)
    async def base_script() -> FileResponse:
        return FileResponse(BASE_CSS.with_suffix(".js"), media_type="text/javascript")

    @app.exception_handler(BranchworkError)
    async def refused(request: Request, error: BranchworkError) -> Response:
        """Answer a BranchworkError with its message, and the HTTP status for its type."""
        return _error(request, str(error), status_of.get(type(error), 400))

    @app.exception_handler(HTTPException)
    async def not_served(request: Request, error: HTTPException) -> Response:
        """Answer an HTTP error, such as an unknown address, in the same format as other errors."""
        return _error(request, error.detail, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    async def not_valid(request: Request, error: RequestValidationError) -> Response:
        """Answer a malformed request with one sentence about its first fault."""
        first = error.errors()[0]
        field = ".".join(part for part in first["loc"][1:] if isinstance(part, str))
        if not field:
            return _error(request, "Send a JSON object, with the header Content-Type: application/json.", 422)
        return _error(request, f"{field}: {first['msg'].removeprefix('Value error, ')}.", 422)

    return app


def _error(request: Request, message: str, status: int, headers: Mapping[str, str] | None = None) -> Response:
    """Answer with a small page if a browser opened the address, and otherwise with JSON."""
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": message}, status, headers)
    root = html.escape(request.scope.get("root_path", ""))
    page = _ERROR_PAGE.format(root=root, message=html.escape(str(message)))
    return HTMLResponse(page, status, {**(headers or {}), "Content-Security-Policy": POLICY})
