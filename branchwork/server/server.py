"""The server's address, and the application behind it."""

import socket

from pydantic import SecretStr, field_validator
from starlette.types import ASGIApp

from branchwork.server.guard import Guard, is_loopback
from branchwork.server.models import SharedModels
from branchwork_resources.errors import BranchworkError
from branchwork_resources.settings import EnvironmentSettings
from branchwork_resources.storage.tables import Tables

SHORTEST_TOKEN = 16


class ServeSettings(EnvironmentSettings):
    serve_token: SecretStr | None = None

    @field_validator("serve_token")
    @classmethod
    def _hard_to_guess(cls, token: SecretStr | None) -> SecretStr | None:
        """Refuse an access token that is too short."""
        if token and len(token.get_secret_value()) < SHORTEST_TOKEN:
            raise ValueError(f"use at least {SHORTEST_TOKEN} characters, such as `openssl rand -hex 16` prints")
        return token

    @property
    def token(self) -> str | None:
        """The secret that clients must give to use the server, as plain text, or None if none is set."""
        return self.serve_token.get_secret_value() if self.serve_token else None


def listen(host: str, port: int) -> socket.socket:
    """Open the server's socket. An address other than loopback is refused unless a token is set."""
    if not ServeSettings().token and not is_loopback(host):
        raise BranchworkError(
            f"Other machines could reach {host or 'every address'}; set BRANCHWORK_SERVE_TOKEN first."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise BranchworkError(
            f"Cannot listen on {host}, port {port} ({cause}); choose another --port or --host."
        ) from None
    # Connections inherit this. Without it, a reply's body waits some 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    """Return the URL of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def application(tables: Tables, shared: SharedModels) -> ASGIApp:
    """Build the web application: Lore at the root, with the forecast explorer, review and reports below it."""
    from branchwork_resources.models.language import WRITER_MODEL
    from branchwork_resources.storage.vectors import Vectors
    from branchwork_resources.web import reports
    from lore_assets.defs import catalog
    from lore_assets.web import create_app as lore_app
    from psychohistory_assets.web import create_app as forecast_app
    from sweepweave_assets.review.web import create_app as review_app

    app = lore_app(Vectors(tables.settings), shared, shared.models.judge, catalog.record)
    app.mount("/forecast", forecast_app(tables, shared))
    app.mount("/review", review_app(tables, lambda: shared(shared.models.default_name(WRITER_MODEL))))
    app.mount(reports.ROUTE, reports.report_files(tables))
    return Guard(app, ServeSettings().token)
