"""Putting the app together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from lore_assets.asking import ModelSource
from lore_assets.errors import Conflict, ModelUnavailable, NotFound, TooLong
from lore_assets.web import library, remembering, writing
from lore_assets.web.requests import CurrentStudio
from lore_assets.web.studio import Record, Studio
from resources.errors import BranchworkError, TransientError
from resources.web import BASE_CSS

STATIC = Path(__file__).with_name("static")
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
STATUS = {NotFound: 404, Conflict: 409, TooLong: 413, ModelUnavailable: 503, TransientError: 503}

router = APIRouter()


def create_app(model: ModelSource, record: Record | None = None) -> FastAPI:
    """The app for the current home. It guards nothing itself: `branchwork serve` does that for all it mounts."""
    studio = Studio(model, record)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with studio.running():
            yield

    # The interactive documentation is left out, since it loads its scripts from another site.
    app = FastAPI(title="Branchwork Lore", lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.studio = studio
    for routes in (router, writing.router, remembering.router, library.router):
        app.include_router(routes)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.exception_handler(BranchworkError)(_refused)
    app.exception_handler(RequestValidationError)(_not_valid)
    app.exception_handler(sa.exc.OperationalError)(_not_stored)
    return app


@router.get("/", include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": POLICY})


@router.get("/base.css", include_in_schema=False)
async def base_stylesheet() -> FileResponse:
    return FileResponse(BASE_CSS)


@router.get("/health")
async def health(studio: CurrentStudio) -> dict[str, Any]:
    """Degraded means that a part is away. Lines are saved as long as the database is well."""
    probes = {"milvus_connected": studio.milvus_ok, "database_ok": studio.database_ok, "model_ok": studio.model.is_well}
    results = await asyncio.gather(*map(asyncio.to_thread, probes.values()))
    return {"status": "healthy" if all(results) else "degraded", **dict(zip(probes, results, strict=True))}


async def _refused(_: Request, error: BranchworkError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, STATUS.get(type(error), 400))


async def _not_valid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    field = ".".join(part for part in first["loc"][1:] if isinstance(part, str))
    if not field:
        return JSONResponse({"detail": "Send a JSON object, with the header Content-Type: application/json."}, 422)
    return JSONResponse({"detail": f"{field}: {first['msg'].removeprefix('Value error, ')}."}, 422)


async def _not_stored(_: Request, error: sa.exc.OperationalError) -> JSONResponse:
    return JSONResponse({"detail": f"The database refused ({error.orig}); nothing was saved, so try again."}, 503)
