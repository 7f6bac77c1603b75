"""Dagster's web server, which here also serves the reports that assets link to. It takes Dagster's own arguments."""

from typing import Any

from dagster_webserver import cli
from dagster_webserver.app import create_app_from_workspace_process_context
from starlette.applications import Starlette
from starlette.routing import Mount

from branchwork.server.guard import Guard
from branchwork_resources.storage.tables import Tables
from branchwork_resources.web.reports import ROUTE, report_files


def _with_reports(*arguments: Any, **options: Any) -> Starlette:
    """Create Dagster's web application, with a route added that serves the report files."""
    app = create_app_from_workspace_process_context(*arguments, **options)
    app.router.routes.insert(0, Mount(ROUTE, Guard(report_files(Tables()))))
    return app


if __name__ == "__main__":
    # Dagster has no hook for another route.
    cli.create_app_from_workspace_process_context = _with_reports
    cli.main()
