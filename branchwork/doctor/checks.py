"""The quick checks of `branchwork doctor`.

Each returns what it found, or raises a BranchworkError that names the cause and the remedy.
"""

import os
import shutil
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import psutil

from branchwork_resources.compute import vllm_server
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.judge_choice import choose_judge
from branchwork_resources.models.language import WRITER_MODEL, Request, Sampling, families
from branchwork_resources.models.language.server import probe
from branchwork_resources.models.pretrained import download_bytes, locate, weight_bytes
from branchwork_resources.redaction import Redactor
from branchwork_resources.storage.tables import Table, Tables

GB = 10**9
BESIDE_THE_MODELS = 3 * GB
"""For Python, Dagster, the cache of prompts and the embedding model."""
LEAST_DISK = 2 * GB
TRIAL = Table("doctor", {"checked_at": pl.Float64})


@dataclass(frozen=True)
class CheckResult:
    check: str
    ok: bool
    found: str
    remedy: str | None = None


def run_check(name: str, check: Callable[[], str]) -> CheckResult:
    """Run one check and return its result, with a failure's message split into the finding and the remedy."""
    try:
        return CheckResult(name, True, Redactor().text(check()))
    except BranchworkError as error:
        found, split, remedy = Redactor().text(str(error)).rpartition("; ")
        return CheckResult(name, False, found, remedy) if split else CheckResult(name, False, remedy)
    except OSError as error:
        return CheckResult(name, False, f"Cannot use {error.filename}: {error.strerror}", "check its permissions.")


def check_all() -> Iterator[CheckResult]:
    """Run every check, whether or not an earlier one fails."""
    models = Models()
    for check in (device, *[compiler] * _on_gpu(models), model, judge, memory, disk, tables, milvus):
        yield run_check(check.__name__, partial(check, models))


def device(models: Models) -> str:
    """Check that torch can compute on the chosen device, and describe that device."""
    import torch

    chosen = models.device
    try:
        (torch.ones(2, 2, device=chosen) @ torch.ones(2, 2, device=chosen)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise BranchworkError(
            f"torch cannot use {chosen} ({cause}); change BRANCHWORK_DEVICE, or install a torch built for it."
        ) from None
    if chosen.startswith("cuda"):
        return f"{chosen}, {torch.cuda.get_device_name(chosen)}"
    if chosen == "cpu" and not models.settings.device and Path("/dev/nvidia0").exists():
        raise BranchworkError(
            f"There is an NVIDIA GPU that torch {torch.__version__} cannot use; "
            "install a torch built for the driver's CUDA version, or set BRANCHWORK_DEVICE to cpu."
        )
    return f"{chosen}, {os.cpu_count()} cores" if chosen == "cpu" else chosen


def compiler(_models: Models) -> str:
    """Look for what Triton needs to build its GPU kernels, on which vLLM and training depend."""
    if not (found := shutil.which(os.environ.get("CC") or "gcc") or shutil.which(os.environ.get("CC") or "clang")):
        raise BranchworkError("Triton needs a C compiler, and there is none; install gcc, or set CC to a compiler.")
    if not Path(headers := sysconfig.get_path("include"), "Python.h").is_file():
        raise BranchworkError(f"Triton needs Python's headers, which are not in {headers}; install python3-dev.")
    return f"{found} and Python's headers, for Triton"


def model(models: Models) -> str:
    """Check the writer. One that is not here yet is not downloaded."""
    if models.settings.model_url:
        return _served_model(models)
    with_vllm = vllm_server.VllmSettings().vllm and vllm_server.find_vllm()
    if missing := download_bytes(_writer(models)):
        return f"{_writer(models)}, of which the first run downloads {missing / GB:.1f} GB"
    from branchwork_resources.models.language.vocabulary import Vocabulary

    found = locate(_writer(models))
    config = families.text_config(found)
    Vocabulary.of(found)
    if not with_vllm:
        families.require_attention(config)
    where = "in vLLM" if with_vllm else "in process"
    return f"{found.name} {where}, with a context of {families.context_length(found):,}"


def _served_model(models: Models) -> str:
    """Check that the model on the server can fill in a small form, and describe it."""
    with models.open() as served:
        began = time.monotonic()
        [reply] = served.complete([Request(probe.QUESTION, Sampling(max_tokens=probe.TOKENS), probe.FORM)])
        if not reply.ok:
            raise BranchworkError(f"{served.name} did not fill in a form of two lines ({reply.error}); try another.")
        context = f"a context of {served.context_length:,}" if served.context_length else "an unknown context"
        without = f", without {', '.join(served.dropped)}" if served.dropped else ""
        return f"{served.name} ({served.backend}) with {context} answered in {time.monotonic() - began:.1f} s{without}"


def judge(models: Models) -> str:
    """Check the judge and say which model it is. One on a server is sent a tiny request."""
    settings, name = choose_judge(models.settings, None)
    if settings.model_url:
        with models.judge() as served:
            return f"{served.name} on a server, by {served.method}"
    missing = download_bytes(str(name)) if name != _writer(models) else 0
    return f"{name}" + (f", of which the first run downloads {missing / GB:.1f} GB" if missing else "")


def memory(models: Models) -> str:
    """Check that there is enough free memory for the writer and the judge."""
    from branchwork_resources.models.language.loading import loaded_bytes, placement, usable_gpu_bytes

    free, needed, device = psutil.virtual_memory().available, float(BESIDE_THE_MODELS), models.device
    if device.startswith("cuda") and not _on_gpu(models):
        device = "cpu"  # The check of the device reports this.
    sizes = [download or weight_bytes(locate(name)) for name, download in _downloads(models).items()]
    places = [placement(size, models.settings.precision, device) for size in sizes]
    needed += sum(loaded_bytes(size, precision) for size, (precision, _) in zip(sizes, places, strict=True))
    if on_gpu := any(place.startswith("cuda") for _, place in places):
        free = usable_gpu_bytes(device) * vllm_server.VllmSettings().vllm_gpus
    found = f"{free / GB:.1f} GB free{' on the GPU' * on_gpu}, and a run needs about {needed / GB:.1f}"
    if free < needed:
        raise BranchworkError(f"{found}; free some, or set BRANCHWORK_MODEL_URL to a model server.")
    return found


def disk(models: Models) -> str:
    """Check that the home is writable, and that there is space for it and for the models still to download."""
    from huggingface_hub.constants import HF_HUB_CACHE

    home = models.settings.folder()
    tempfile.TemporaryFile(dir=home).close()
    cache = next(folder for folder in (Path(HF_HUB_CACHE), *Path(HF_HUB_CACHE).parents) if folder.exists())
    download = sum(_downloads(models).values())
    for folder, needed, setting in ((home, LEAST_DISK, "BRANCHWORK_HOME"), (cache, download, "HF_HOME")):
        if (free := shutil.disk_usage(folder).free) < needed:
            raise BranchworkError(
                f"{folder} has {free / GB:.1f} GB free and needs {needed / GB:.1f}; make room, or change {setting}."
            )
    return f"{shutil.disk_usage(home).free / GB:,.0f} GB free in {home}"


def tables(models: Models) -> str:
    """Check that a row can be written to a Delta table and read back."""
    now, trial = time.time(), Tables(models.settings)[TRIAL]
    trial.replace("doctor", [{"checked_at": now}])
    if [row["checked_at"] for row in trial.rows("doctor")] != [now]:
        raise BranchworkError("A row that was written did not come back; check BRANCHWORK_TABLES_URI.")
    return f"wrote and read a row in {trial.uri}"


def milvus(models: Models) -> str:
    """Check that Milvus answers."""
    from branchwork_resources.storage.vectors.connection import PING_SECONDS, call

    names = call(models.settings, lambda connection: connection.client.list_collections(timeout=PING_SECONDS))
    return f"{'the server' if models.settings.milvus_uri else 'Milvus Lite'} answers, with {len(names)} collections"


def _downloads(models: Models) -> dict[str, int]:
    """Return the bytes still to download of the writer and the judge, for those of them that run on this machine."""
    downloads = {}
    for settings, name in ((models.settings, _writer(models)), choose_judge(models.settings, None)):
        with suppress(BranchworkError):  # The model's own check reports one that cannot be had.
            if name and not settings.model_url:
                downloads[name] = download_bytes(name)
    return downloads


def _on_gpu(models: Models) -> bool:
    import torch

    return models.device.startswith("cuda") and torch.cuda.is_available()


def _writer(models: Models) -> str:
    """Return the name of the model that will write worlds."""
    return models.settings.model or WRITER_MODEL
