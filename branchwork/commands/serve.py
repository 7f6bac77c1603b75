"""`branchwork serve`"""

import asyncio
import logging
import signal
from contextlib import ExitStack, suppress

import click

from branchwork.output import print_text


@click.command("serve")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs BRANCHWORK_SERVE_TOKEN.")
@click.option(
    "--schedules/--no-schedules",
    default=True,
    help="Run Dagster's daemon, which applies reviews and keeps the lore current.",
)
def command(port: int, host: str, schedules: bool) -> None:
    """Serve the review page, the co-writing app and the forecast explorer."""
    import uvicorn

    from branchwork.daemon import daemon
    from branchwork.server.models import SharedModels
    from branchwork.server.server import address, application, listen
    from branchwork_resources.models.client import Models
    from branchwork_resources.storage.tables import Tables
    from branchwork_resources.storage.vectors import Vectors

    tables, models = Tables(), Models()

    with listen(host, port) as listener, ExitStack() as running, suppress(KeyboardInterrupt):
        running.callback(Vectors().stop_server)
        app = application(tables, running.enter_context(SharedModels(models)))
        if schedules:
            running.enter_context(daemon())
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            running.callback(signal.signal, ending, signal.signal(ending, signal.default_int_handler))
        root = address(listener)
        print_text(
            f"Lore is at {root} with review at {root}/review and forecasts at {root}/forecast. Ctrl-C stops all."
        )
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2, ws="none")
        logging.getLogger("uvicorn.error").addFilter(_is_not_shutdown_noise)
        uvicorn.Server(config).run([listener])


def _is_not_shutdown_noise(record: logging.LogRecord) -> bool:
    """Filter out the errors that uvicorn logs when Ctrl-C cancels a stream that is still open."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (cancelled or "graceful shutdown exceeded" in str(record.msg))
