"""Put the app together from its routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse

from branchwork_resources.storage.vectors import Vectors
from branchwork_resources.web.app import page_app
from lore_assets.asking import JudgeSource, ModelSource
from lore_assets.errors import Conflict, ModelUnavailable, NotFound, TooLong
from lore_assets.web import continuity, library, lines, lore, versions, writing
from lore_assets.web.requests import CurrentStudio
from lore_assets.web.studio import Record, Studio

STATIC = Path(__file__).with_name("static")
STATUS = {NotFound: 404, Conflict: 409, TooLong: 413, ModelUnavailable: 503}

router = APIRouter()


def create_app(vectors: Vectors, model: ModelSource, judge: JudgeSource, record: Record | None = None) -> FastAPI:
    """Build the app for the home in `vectors.settings`. `judge` is called once, when a judge is first needed."""
    studio = Studio(vectors, model, judge, record)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        """Keep the background threads running for as long as the app is served."""
        with studio.running():
            yield

    app = page_app("Branchwork Lore", STATIC, STATUS, lifespan)
    app.state.studio = studio
    for routes in (
        router,
        lines.router,
        writing.router,
        lore.router,
        continuity.router,
        versions.router,
        library.router,
    ):
        app.include_router(routes)
    app.exception_handler(sa.exc.OperationalError)(_report_database_error)
    return app


@router.get("/health")
async def health(studio: CurrentStudio) -> dict[str, Any]:
    """Report `degraded` if Milvus, the database or the model is down. Lines are saved as long as `database_ok`."""
    probes = {
        "milvus_connected": studio.milvus_ok,
        "database_ok": studio.database.can_save,
        "model_ok": studio.model.is_well,
    }
    results = await asyncio.gather(*map(asyncio.to_thread, probes.values()))
    return {"status": "healthy" if all(results) else "degraded", **dict(zip(probes, results, strict=True))}


async def _report_database_error(_: Request, error: sa.exc.OperationalError) -> JSONResponse:
    return JSONResponse({"detail": f"The database refused ({error.orig}); nothing was saved, so try again."}, 503)
