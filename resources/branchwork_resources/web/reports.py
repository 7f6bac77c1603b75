"""The reports under the home, as `branchwork ui` and `serve` serve them: a page cannot link to a file:// address."""

from pathlib import Path
from urllib.parse import quote

from starlette.staticfiles import StaticFiles

from branchwork_resources.settings import home_folder

ROUTE = "/reports"


def report_files() -> StaticFiles:
    return StaticFiles(directory=home_folder("reports"))


def report_url(path: Path) -> str:
    """An address without host or port, which therefore holds for whichever server shows the link."""
    return f"{ROUTE}/{quote(path.relative_to(home_folder('reports')).as_posix())}"
