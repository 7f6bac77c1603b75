"""`branchwork mcp`."""

import click


@click.command()
def command() -> None:
    """Serve the corpus to an AI assistant, over MCP on standard input and output."""
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors
    from sweepweave_assets.mcp_server import create_server

    create_server(Tables(), Models(), Vectors()).run("stdio")
