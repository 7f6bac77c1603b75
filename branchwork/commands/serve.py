"""`branchwork serve`"""

import asyncio
import atexit
import logging
import os
import signal
from contextlib import ExitStack, suppress
from typing import NoReturn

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
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN

    with suppress(KeyboardInterrupt), listen(host, port) as listener, ExitStack() as running:
        running.callback(Vectors().stop_server)
        app = application(tables, running.enter_context(SharedModels(models)))
        if schedules:
            running.enter_context(daemon())
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_IGN if under_nohup else signal.default_int_handler)
        root = address(listener)
        print_text(
            f"Lore is at {root} with review at {root}/review and forecasts at {root}/forecast. Ctrl-C stops all."
        )
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=2, ws="none")
        logging.getLogger("uvicorn.error").addFilter(_is_not_shutdown_noise)
        uvicorn.Server(config).run([listener])
    _exit_at_once()


def _exit_at_once() -> NoReturn:
    """End the process although a thread may still be downloading, loading or running a model.

    None of those can be interrupted. A normal exit would wait for a download to finish, and would abort the process
    when a thread came back from torch's C++ code.
    """
    atexit._run_exitfuncs()
    os._exit(0)


def _is_not_shutdown_noise(record: logging.LogRecord) -> bool:
    """Filter out the errors that uvicorn logs when Ctrl-C cancels a stream that is still open."""
    cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    return not (cancelled or "graceful shutdown exceeded" in str(record.msg))
