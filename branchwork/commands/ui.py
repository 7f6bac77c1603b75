"""`branchwork ui`."""

import sys

import click

from branchwork.processes import supervised


@click.command("ui")
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def command(port: int) -> None:
    """Start the Dagster UI for all three pipelines, with the daemon that runs sensors and backfills."""
    from branchwork.daemon import daemon
    from branchwork_resources.orchestration.instance import open_instance
    from branchwork_resources.orchestration.workspace import workspace_file

    open_instance().dispose()
    options = ["--workspace", str(workspace_file()), "--host", "127.0.0.1", "--port", str(port), "--log-level=warning"]
    click.echo(f"Starting the Dagster UI at http://127.0.0.1:{port} (Ctrl-C stops it).", err=True)
    with daemon(), supervised([sys.executable, "-m", "branchwork.server.dagster_ui", *options]) as webserver:
        sys.exit(webserver.wait())
