"""This process's connection to the store, made again whenever it is lost."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

from resources.errors import BranchworkError, TransientError
from resources.settings import Settings
from resources.vectors.lite import LOG, Address, lite_folder, read_address, server_address

CONNECT_SECONDS = 3
LITE_ATTEMPTS = 4
T = TypeVar("T")


@dataclass
class Connection:
    client: Any
    is_lite: bool
    loaded: set[str] = field(default_factory=set)


class _Lost(Exception):
    """The server did not answer."""


_connections: dict[tuple[int, str, str], Connection] = {}
_connecting = threading.Lock()


def call(action: Callable[[Connection], T]) -> T:
    """Run an action that is safe to repeat. A Lite server that has gone is started again; an outage is reported."""
    import grpc
    from pymilvus import MilvusException

    settings = Settings()
    folder = lite_folder()
    for attempt in range(1 if settings.milvus_uri else LITE_ATTEMPTS):
        address = _remote(settings) or (read_address(folder) if attempt == 0 else None) or server_address(folder)
        key = (os.getpid(), address.uri, address.token)
        try:
            return action(_connection(key, is_lite=not settings.milvus_uri))
        except (_Lost, grpc.RpcError, MilvusException) as error:
            if not _is_outage(error):
                reason = str(getattr(error, "message", error)).splitlines()[0].rstrip(".")
                raise BranchworkError(f"Milvus refused a request ({reason}); {_mend(settings)}.") from error
            _connections.pop(key, None)
            if _timed_out(error):
                break
    if settings.milvus_uri:
        host = urlsplit(settings.milvus_uri).netloc.rpartition("@")[2]
        raise TransientError(
            f"Milvus at {host} does not answer; start it, or check BRANCHWORK_MILVUS_URI and BRANCHWORK_MILVUS_TOKEN."
        )
    raise TransientError(f"Milvus Lite does not answer; see {folder / LOG} and try again.")


def healthy() -> bool:
    """Whether the store answers within a few seconds. It does not wait behind other requests."""
    try:
        return bool(call(lambda connection: connection.client.get_server_version(timeout=CONNECT_SECONDS)))
    except BranchworkError:
        return False


def _remote(settings: Settings) -> Address | None:
    if not settings.milvus_uri:
        return None
    if not settings.milvus_uri.startswith(("http://", "https://", "tcp://")):
        raise BranchworkError("BRANCHWORK_MILVUS_URI must look like http://HOST:19530; unset it to use Milvus Lite.")
    return Address(settings.milvus_uri, settings.milvus_token.get_secret_value() if settings.milvus_token else "", 0)


def _connection(key: tuple[int, str, str], *, is_lite: bool) -> Connection:
    if (connection := _connections.get(key)) is None:
        connection = _connect(*key[1:], is_lite=is_lite)
        with _connecting:
            connection = _connections.setdefault(key, connection)
    return connection


def _connect(uri: str, token: str, *, is_lite: bool) -> Connection:
    from pymilvus import MilvusClient

    logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # It logs a traceback for each error that it raises.
    options = {"grpc.enable_http_proxy": 0} if is_lite else {}
    with _connecting:
        client = MilvusClient(uri, token=token, timeout=CONNECT_SECONDS, dedicated=True, grpc_options=options)
    # Left alone, the client would keep dialling a dead address until the request's timeout.
    retry_if_recovered = client._handler._on_rpc_error
    client._handler._on_rpc_error = lambda error: _give_up(error) if _is_outage(error) else retry_if_recovered(error)
    return Connection(client, is_lite)


def _give_up(error: BaseException) -> NoReturn:
    raise _Lost from error


def _causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and not any(error is seen for seen in chain):
        chain.append(error)
        error = error.__cause__ if error.__cause__ not in (None, error) else error.__context__
    return chain


def _status(error: BaseException) -> set[str]:
    import grpc

    return {cause.code().name for cause in _causes(error) if isinstance(cause, grpc.RpcError)}


def _is_outage(error: BaseException) -> bool:
    return bool(_status(error) & {"UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "UNAUTHENTICATED"})


def _timed_out(error: BaseException) -> bool:
    return "DEADLINE_EXCEEDED" in _status(error)


def _mend(settings: Settings) -> str:
    if settings.milvus_uri:
        return "see the server's log"
    return f"if the index is damaged, delete {lite_folder()} and run `branchwork reindex`"
