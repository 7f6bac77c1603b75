"""What every served page starts from: its static files, and refusals as one sentence of JSON."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.web import BASE_CSS

POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def page_app(
    title: str, static: Path, statuses: Mapping[type[BranchworkError], int] | None = None, lifespan: Any = None
) -> FastAPI:
    """Serves `static/index.html` at its root. It guards nothing itself: `branchwork serve` does that for all it mounts.

    `statuses` gives the HTTP status of kinds of BranchworkError.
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
    async def refused(_: Request, error: BranchworkError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, status_of.get(type(error), 400))

    @app.exception_handler(RequestValidationError)
    async def not_valid(_: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = ".".join(part for part in first["loc"][1:] if isinstance(part, str))
        if not field:
            return JSONResponse({"detail": "Send a JSON object, with the header Content-Type: application/json."}, 422)
        return JSONResponse({"detail": f"{field}: {first['msg'].removeprefix('Value error, ')}."}, 422)

    return app
