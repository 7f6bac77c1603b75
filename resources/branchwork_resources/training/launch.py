"""Running a training step in several processes of one machine, under torchrun."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from branchwork_resources import progress
from branchwork_resources.clients import client_variables, describe_call, resolve_call
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import write_text
from branchwork_resources.models.pretrained import best_device, visible_gpus
from branchwork_resources.settings import Settings

GRACE_SECONDS = 30
"""How long the other processes have to end by themselves after one has reported an error."""
_LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
# torchrun's own meeting place would listen on every address, so the processes meet in a file and talk over loopback.
_PRIVATE = {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1", "GLOO_SOCKET_IFNAME": _LOOPBACK, "NCCL_SOCKET_IFNAME": _LOOPBACK}


def in_processes(count: int, function: Callable[..., dict[str, Any]], **arguments: Any) -> dict[str, Any]:
    """Call a module-level function in `count` processes, one for each GPU, and return the first one's result.

    Its arguments must be clients or JSON.
    """
    if count == 1:
        return function(**arguments)
    settings = Settings()
    _check_devices(count, best_device(settings))
    with tempfile.TemporaryDirectory(dir=settings.folder("scratch")) as scratch:
        folder = Path(scratch)
        write_text(folder / "call.json", json.dumps(describe_call(function, arguments)))
        meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={folder / 'agents'}"]
        torchrun = ["-m", "torch.distributed.run", f"--nproc-per-node={count}", "--local-addr=127.0.0.1", *meeting]
        command = [sys.executable, *torchrun, "-m", __name__, scratch]
        variables = os.environ | client_variables(arguments) | _PRIVATE | visible_gpus(count, settings.device)
        with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=2) as workers:
            try:
                while workers.poll() is None and not (folder / "error").exists():
                    time.sleep(0.2)
                with suppress(subprocess.TimeoutExpired):
                    workers.wait(GRACE_SECONDS)
            finally:
                workers.terminate()
        if (folder / "error").exists():
            raise BranchworkError((folder / "error").read_text(encoding="utf-8"))
        if workers.returncode:
            raise BranchworkError("A training process crashed; fix the cause that it printed, and train again.")
        return json.loads((folder / "result.json").read_bytes())


def _check_devices(count: int, first: str) -> None:
    """Fail if there are fewer than `count` GPUs, counting from the device `first`."""
    import torch

    device = torch.device(first)
    available = count if device.type == "cpu" else torch.cuda.device_count() - (device.index or 0)
    if available < count:
        raise BranchworkError(f"Training asks for {count} GPUs and CUDA has {available}; lower `processes`.")


def _end_with_the_launcher() -> None:
    """Exit as soon as the launching process ends, even if it was killed, so that no GPU stays held."""
    os.read(0, 1)
    os._exit(1)


def _work(folder: Path) -> None:
    """Make the call in one of torchrun's processes, and write its result or its error into the folder."""
    from branchwork_resources.training import processes

    with processes.process_group((folder / "workers").as_uri()):
        function, arguments = resolve_call(json.loads((folder / "call.json").read_bytes()))
        if processes.is_main():
            progress.log.setLevel(logging.INFO)
            progress.log.addHandler(logging.StreamHandler())
        try:
            result = function(**arguments)
        except BranchworkError as error:
            # An exit status would have torchrun bury the message under a traceback of its own.
            write_text(folder / "error", str(error))
            return
        if processes.is_main():
            write_text(folder / "result.json", json.dumps(result))


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_launcher, daemon=True).start()
    _work(Path(sys.argv[1]))
