"""The Milvus Lite server of one home: `python -m branchwork_resources.storage.vectors.server FOLDER IDLE_SECONDS`."""

import base64
import json
import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import grpc
from filelock import FileLock, Timeout

from branchwork_resources.files import replacing
from branchwork_resources.storage.vectors.lite import ADDRESS, SERVER_LOCK, STOP, Address, read_address

# Every search converts each unsaved row to Python objects, so few are left unsaved. Lite reads this on import.
UNSAVED_BYTES = {"MILVUS_LITE_MEMTABLE_MEMORY_LIMIT_BYTES": str(2**17)}
_NEVER_WAIT = ("/Connect", "/GetVersion")


class _OneAtATime(grpc.ServerInterceptor):
    """Checks each request's token, and serves one request at a time, since Lite's engine has no locks for writers."""

    def __init__(self, token: str) -> None:
        self._authorization = base64.b64encode(token.encode())
        self._turn = threading.Lock()
        self._last_used = time.monotonic()

    def idle_seconds(self) -> float:
        return 0 if self._turn.locked() else time.monotonic() - self._last_used

    def intercept_service(self, continuation: Callable[[Any], Any], details: Any) -> Any:
        """Wrap a gRPC call so that it needs the token and, in most cases, waits for the call before it to end."""
        handler = continuation(details)
        if handler is None or handler.unary_unary is None:
            return None
        given = dict(details.invocation_metadata).get("authorization", "")

        def serve(request: Any, context: grpc.ServicerContext) -> Any:
            """Check the token, wait for this call's turn, and answer it unless its client has gone."""
            if not secrets.compare_digest(given.encode(), self._authorization):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is not this server's")
            with nullcontext() if details.method.endswith(_NEVER_WAIT) else self._turn:
                try:
                    # A write whose sender gave up must not land after the ones that followed it.
                    if not context.is_active():
                        context.abort(grpc.StatusCode.CANCELLED, "the client has gone")
                    return handler.unary_unary(request, context)
                finally:
                    self._last_used = time.monotonic()

        return grpc.unary_unary_rpc_method_handler(serve, handler.request_deserializer, handler.response_serializer)


def serve(folder: Path, idle_seconds: float) -> None:
    """Run Milvus Lite on a loopback port until it is idle or told to stop, or until the home is deleted."""
    os.environ.update(UNSAVED_BYTES)
    from milvus_lite.adapter.grpc.servicer import MilvusServicer
    from milvus_lite.db import MilvusLite
    from pymilvus.grpc_gen.milvus_pb2_grpc import add_MilvusServiceServicer_to_server

    if (unclean := folder / "open").exists():
        # A killed server may have been halfway through an index file. Lite builds missing ones again.
        for index_file in folder.rglob("*.idx"):
            index_file.unlink()
    unclean.touch()
    database = MilvusLite(str(folder / "milvus"))
    token = secrets.token_hex(16)
    interceptor = _OneAtATime(token)
    options = [("grpc.max_receive_message_length", -1), ("grpc.so_reuseport", 0), ("grpc.http2.max_ping_strikes", 0)]
    server = grpc.server(ThreadPoolExecutor(64), interceptors=[interceptor], options=options)
    add_MilvusServiceServicer_to_server(MilvusServicer(database), server)
    address = Address(f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", token, os.getpid())
    server.start()
    with replacing(folder / ADDRESS) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(json.dumps(asdict(address)))

    signal.signal(signal.SIGTERM, lambda *_: (folder / STOP).touch())
    while interceptor.idle_seconds() < idle_seconds and not (folder / STOP).exists():
        time.sleep(0.1)
        if read_address(folder) != address:
            os._exit(0)  # The home has been deleted, and saving would bring part of it back.
    (folder / ADDRESS).unlink(missing_ok=True)
    server.stop(grace=60).wait()
    database.close()
    unclean.unlink(missing_ok=True)


def main(folder: Path, idle_seconds: float) -> None:
    """Run the server, unless another already has this folder."""
    try:
        lock = FileLock(folder / SERVER_LOCK).acquire(timeout=2)
    except Timeout:
        return  # Another server got there first.
    with lock:
        serve(folder, idle_seconds)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
