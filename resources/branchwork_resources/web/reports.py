"""Serves the reports under the home over HTTP, because a served page cannot link to a file:// address."""

from pathlib import Path
from urllib.parse import quote

from starlette.staticfiles import StaticFiles

from branchwork_resources.storage.tables import Tables

ROUTE = "/reports"


def report_files(tables: Tables) -> StaticFiles:
    """Return the application to mount at `ROUTE`."""
    return StaticFiles(directory=tables.folder("reports"))


def report_url(tables: Tables, path: Path) -> str:
    """Return a report's address. It has no host or port, so it works on whichever server shows the link."""
    return f"{ROUTE}/{quote(path.relative_to(tables.folder('reports')).as_posix())}"
