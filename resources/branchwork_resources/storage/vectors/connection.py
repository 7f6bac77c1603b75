"""This process's connection to the store, made again whenever it is lost."""

import logging
import os
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.settings import Settings
from branchwork_resources.storage.vectors.lite import LOG, Address, lite_folder, read_address, server_address

PING_SECONDS = 3
_BUSY_LITE_SECONDS = 20
_SERVER_PAUSES = (0, 0, 0)
_LITE_PAUSES = (0, 0, 0.25, 1, 4)
"""Seconds before each attempt. A server that was killed keeps its lock and address until it has finished dying."""
_OUTAGES = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "UNAUTHENTICATED"}
T = TypeVar("T")

# Importing pymilvus would otherwise load a .env file, and so change the settings in the middle of a run.
os.environ.setdefault("PYTHON_DOTENV_DISABLED", "1")


@dataclass
class Connection:
    address: Address
    client: Any
    is_lite: bool
    loaded: set[str] = field(default_factory=set)


class _Lost(Exception):
    """The server did not answer."""


_connections: dict[tuple[int, str], Connection] = {}


def call(settings: Settings, action: Callable[[Connection], T]) -> T:
    """Run an action on the connection to Milvus, reconnecting and repeating it if the connection is lost.

    The action must be safe to repeat. A Lite server that has gone is started again, and a lasting outage raises
    `TransientError`.
    """
    import grpc
    from pymilvus import MilvusException

    folder = lite_folder(settings)
    key = (os.getpid(), settings.milvus_uri or str(folder))
    for pause in _SERVER_PAUSES if settings.milvus_uri else _LITE_PAUSES:
        time.sleep(pause)
        connection = _connections.get(key)
        # An address file alone proves nothing: it may have been copied here from a home whose server is up.
        known = connection.address if connection and connection.address == read_address(folder) else None
        address = _remote(settings) or known or server_address(folder)
        try:
            if connection is None or connection.address != address:
                connection = _connections[key] = _connect(address, is_lite=not settings.milvus_uri)
            return action(connection)
        except (_Lost, grpc.RpcError, MilvusException) as error:
            if not _statuses(error) & _OUTAGES:
                reason = str(getattr(error, "message", error)).partition("\n")[0].rstrip(".")
                raise BranchworkError(f"Milvus refused a request ({reason}); {_remedy(settings)}.") from error
            _connections.pop(key, None)
            if "DEADLINE_EXCEEDED" in _statuses(error):
                break
    if settings.milvus_uri:
        host = urlsplit(settings.milvus_uri).netloc.rpartition("@")[2]
        raise TransientError(
            f"Milvus at {host} does not answer; start it, or check BRANCHWORK_MILVUS_URI and BRANCHWORK_MILVUS_TOKEN."
        )
    raise TransientError(f"Milvus Lite does not answer; see {folder / LOG} and try again.")


def healthy(settings: Settings) -> bool:
    """Return whether the store answers a ping, which does not wait behind other requests."""
    try:
        return bool(call(settings, lambda connection: connection.client.get_server_version(timeout=PING_SECONDS)))
    except BranchworkError:
        return False


def _remote(settings: Settings) -> Address | None:
    """Return the address of the Milvus server in the settings, or None to use Milvus Lite."""
    if not settings.milvus_uri:
        return None
    if not settings.milvus_uri.startswith(("http://", "https://", "tcp://")):
        raise BranchworkError("BRANCHWORK_MILVUS_URI must look like http://HOST:19530; unset it to use Milvus Lite.")
    return Address(settings.milvus_uri, settings.milvus_token.get_secret_value() if settings.milvus_token else "", 0)


def _connect(address: Address, *, is_lite: bool) -> Connection:
    from pymilvus import MilvusClient

    logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # It logs a traceback for each error that it raises.
    client = MilvusClient(
        address.uri,
        token=address.token,
        timeout=_BUSY_LITE_SECONDS if is_lite else PING_SECONDS,
        dedicated=True,
        grpc_options={"grpc.enable_http_proxy": 0} if is_lite else {},
    )
    recover = client._handler._on_rpc_error

    def on_error(error: Exception) -> bool:
        """Give up at once on an outage. The client would keep dialling a dead address until the request timed out."""
        if _statuses(error) & _OUTAGES:
            raise _Lost from error
        return recover(error)

    client._handler._on_rpc_error = on_error
    connection = Connection(address, client, is_lite)
    weakref.finalize(connection, client.close).atexit = False  # when the last thread has finished with it
    return connection


def _statuses(error: BaseException | None) -> set[str]:
    """Return the gRPC statuses behind an error. pymilvus wraps them, and sometimes makes an error its own cause."""
    import grpc

    chain: list[BaseException] = []
    while error is not None and not any(error is seen for seen in chain):
        chain.append(error)
        error = error.__cause__ if error.__cause__ not in (None, error) else error.__context__
    return {cause.code().name for cause in chain if isinstance(cause, grpc.RpcError)}


def _remedy(settings: Settings) -> str:
    """Return the advice to give when the vector store fails."""
    if settings.milvus_uri:
        return "see the server's log"
    return f"if the index is damaged, delete {lite_folder(settings)} and run `branchwork reindex`"
