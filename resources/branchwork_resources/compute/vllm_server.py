"""Starting vLLM, either for the length of one step or as a standing server.

To start a standing server, run `python -m branchwork_resources.compute.vllm_server`.
"""

import ctypes
import http.client
import json
import math
import os
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr

from branchwork_resources.compute.cluster import Step
from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.client import Models
from branchwork_resources.models.defaults import WRITER_MODEL
from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.pretrained import Pretrained, best_device, locate, visible_gpus, weight_bytes
from branchwork_resources.progress import log
from branchwork_resources.redaction import MASK, Redactor
from branchwork_resources.settings import EnvironmentSettings, Settings

STANDING_PORT = 8000
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
ENVIRONMENT = {"VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_USE_FLASHINFER_SAMPLER": "0"}
"""FlashInfer's sampler is compiled at start-up, which needs nvcc and ninja, and a seeded request never uses it."""
STEP_SHARE, STANDING_SHARE = 0.85, 0.4
"""vLLM's share of each GPU's memory. The rest is for embeddings and, beside a standing server, for training."""
LEAST_CACHE_BYTES = 4 * 2**30
_PR_SET_PDEATHSIG = 1


class VllmSettings(EnvironmentSettings):
    vllm: bool = False
    vllm_gpus: int = Field(default=1, gt=0)
    vllm_pipeline_parallel: int = Field(default=1, gt=0)
    vllm_lora_rank: int = Field(default=128, gt=0, le=LORA_RANKS[-1])
    vllm_memory: float | None = Field(default=None, gt=0, le=1)
    vllm_arguments: str = ""
    vllm_start_seconds: float = Field(default=1800, gt=0)


class _Served(Models):
    """A `Models` client for a step's own vLLM server. Another model that judges runs where it would without vLLM."""

    def __init__(self, settings: Settings, unserved: Settings, model: Pretrained) -> None:
        super().__init__(settings)
        self._unserved, self._model = Models(unserved), model

    def judge_name(self, writer: str | None = None) -> str | None:
        """Return the name of the judge that would be used if this step had not started a vLLM server."""
        return self._unserved.judge_name(writer or self._model.name)

    def judge(self, writer: str | None = None) -> Judge:
        """Open the judge, on this step's vLLM server if it is the model served there and has no server of its own."""
        if self.settings.judge_url or self.judge_name(writer) != self._model.name:
            return self._unserved.judge(writer or self._model.name)
        # With its commit, its answers are found in the cache by a later step that judges in process.
        return self._cached_judge(self.open(self._model.name, self._model.revision))


def serve_arguments(
    model: Pretrained,
    host: str,
    port: int,
    lora_rank: int | None,
    share: float = STEP_SHARE,
    context: int | None = None,
) -> list[str]:
    """Return the arguments of `vllm serve`. Each pipeline stage splits its tensors over an equal share of the GPUs."""
    settings = VllmSettings()
    tensor_parallel, spare = divmod(settings.vllm_gpus, settings.vllm_pipeline_parallel)
    if spare:
        raise BranchworkError(
            f"{settings.vllm_gpus} GPUs do not divide into {settings.vllm_pipeline_parallel} pipeline stages; "
            "change BRANCHWORK_VLLM_PIPELINE_PARALLEL."
        )
    arguments = [
        str(model.folder.absolute()),
        f"--served-model-name={model.name}",
        f"--host={host}",
        f"--port={port}",
        f"--tensor-parallel-size={tensor_parallel}",
        f"--pipeline-parallel-size={settings.vllm_pipeline_parallel}",
        f"--max-model-len={context or 'auto'}",
        f"--gpu-memory-utilization={settings.vllm_memory or share:.2f}",
        "--enable-prefix-caching",
        "--enable-prompt-tokens-details",
        "--disable-uvicorn-access-log",
        # Otherwise the model's own top-k and penalties would join the sampling settings that each row records.
        "--generation-config=vllm",
        # The grammar engine of the embedded back end, with no room to loop on white space.
        "--structured-outputs-config",
        json.dumps({"backend": "guidance", "disable_any_whitespace": True}),
    ]
    if lora_rank:
        rank = next((rank for rank in LORA_RANKS if rank >= lora_rank), lora_rank)
        arguments += ["--enable-lora", f"--max-lora-rank={rank}", "--max-loras=2"]
    return arguments + shlex.split(settings.vllm_arguments)


def call_step(step: Step, function: Callable[..., dict[str, Any]], arguments: dict[str, Any]) -> dict[str, Any]:
    """Call a step's function in this process. If it generates and BRANCHWORK_VLLM is set, run vLLM for it meanwhile."""
    if step != "generation" or not VllmSettings().vllm or arguments["models"].settings.model_url:
        return function(**arguments)
    settings = arguments["models"].settings
    model = locate(arguments.get("model") or settings.model or WRITER_MODEL, arguments.get("revision"))
    adapter = arguments.get("adapter")
    with serving(settings, model, read_adapter_config(adapter, model.name)["r"] if adapter else None) as served:
        # A server does not report the commit of its weights, but here it is known.
        return function(
            **arguments | {"models": served} | ({"revision": model.revision} if "revision" in arguments else {})
        )


@contextmanager
def serving(settings: Settings, model: Pretrained, lora_rank: int | None) -> Iterator[Models]:
    """Run vLLM on the loopback address, with a key of its own, and yield a client of it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key, libc = secrets.token_hex(16), ctypes.CDLL(None)
    log_file = settings.folder("logs") / f"vllm-{time.strftime('%Y%m%d-%H%M%S')}-{port}.log"
    log.info("Starting vLLM with %s. Its log is %s.", model.name, log_file)
    server = subprocess.Popen(
        [find_vllm(), "serve", *serve_arguments(model, "127.0.0.1", port, lora_rank, context=settings.model_context)],
        env=_environment(settings) | {"VLLM_API_KEY": key},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
        # If this process is killed, vLLM must not go on holding the GPU.
        preexec_fn=(lambda: libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)) if sys.platform == "linux" else None,
    )
    last_lines: deque[str] = deque(maxlen=20)
    copying = threading.Thread(target=_write_log, args=(server.stdout, key, log_file, last_lines), daemon=True)
    copying.start()

    def ended(kind: type[BranchworkError], what: str) -> BranchworkError:
        """Return an error that says what happened to vLLM, and quotes the end of its log."""
        copying.join(1)
        return kind("\n    ".join([f"vLLM {what}. The last lines of {log_file}:", *last_lines.copy()]))

    try:
        deadline = time.monotonic() + VllmSettings().vllm_start_seconds
        while not _healthy(port):
            if server.poll() is not None:
                raise ended(BranchworkError, f"exited with status {server.returncode} while starting")
            if time.monotonic() > deadline:
                raise ended(TransientError, "did not start in time; raise BRANCHWORK_VLLM_START_SECONDS")
            time.sleep(0.5)
        served = {
            "model": model.name,
            "model_url": f"http://127.0.0.1:{port}/v1",
            "model_api_key": SecretStr(key),
            "model_dialect": "vllm",
        }
        yield _Served(settings.model_copy(update=served), settings, model)
    except BranchworkError:
        if server.returncode is None and server.poll() is not None:
            raise ended(TransientError, f"exited with status {server.returncode} during the step") from None
        raise
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def find_vllm() -> str:
    """Return the path of the `vllm` program, or raise an error if it is not installed."""
    found = shutil.which("vllm") or shutil.which("vllm", path=os.path.dirname(sys.executable))  # noqa: PTH120
    if not found:
        raise BranchworkError("vLLM is not installed; install Branchwork's `vllm` extra, or unset BRANCHWORK_VLLM.")
    return found


def _write_log(lines: Iterable[str], key: str, path: Path, kept: deque[str]) -> None:
    """Write the server's output to its log, without secrets, and keep its last lines for an error message."""
    redactor = Redactor()
    with path.open("w", encoding="utf-8", buffering=1) as file:
        for line in lines:
            kept.append(redactor.text(line.rstrip("\n")).replace(key, MASK))
            print(kept[-1], file=file)


def _healthy(port: int) -> bool:
    """Return whether the vLLM server on this local port passes its health check."""
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def _environment(settings: Settings) -> dict[str, str]:
    """Return the environment variables for the vLLM process, including which GPUs it may use."""
    return os.environ | ENVIRONMENT | visible_gpus(VllmSettings().vllm_gpus, settings.device)


def standing_share(weights: float, memory: float) -> float:
    """Return a standing server's share of a GPU, which is more than usual only where the weights need that."""
    return min(STEP_SHARE, max(STANDING_SHARE, (weights + LEAST_CACHE_BYTES) / memory))


def _gpu_memory(device: str) -> float:
    """Return a GPU's total memory in bytes, or infinity if CUDA is not available."""
    import torch

    return torch.cuda.get_device_properties(device).total_memory if torch.cuda.is_available() else math.inf


def run_standing_server(host: str) -> None:
    """Replace this process with a vLLM server for the model in the settings, ready to load adapters."""
    settings, own = Settings(), VllmSettings()
    model = locate(settings.model or WRITER_MODEL)
    share = standing_share(weight_bytes(model) / own.vllm_gpus, _gpu_memory(best_device(settings)))
    arguments = serve_arguments(model, host, STANDING_PORT, own.vllm_lora_rank, share, settings.model_context)
    key = {"VLLM_API_KEY": settings.model_api_key.get_secret_value()} if settings.model_api_key else {}
    os.execve(find_vllm(), ["vllm", "serve", *arguments], _environment(settings) | key)


if __name__ == "__main__":
    run_standing_server(sys.argv[1] if sys.argv[1:] else "127.0.0.1")
