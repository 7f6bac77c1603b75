"""Quick checks. Each gives what it found, or raises a BranchworkError that names the cause and the remedy."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import psutil

from branchwork_resources.compute import vllm_server
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import WRITER_MODEL, Request, Sampling, families, open_model
from branchwork_resources.models.language.server import probe
from branchwork_resources.models.pretrained import best_device, download_bytes, locate, weight_bytes
from branchwork_resources.redaction import Redactor
from branchwork_resources.settings import home_folder, in_force
from branchwork_resources.storage.tables import Table, Tables

GB = 10**9
BESIDE_THE_WRITER = 3 * GB
"""For Python, Dagster, the cache of prompts and the models that score and index."""
LEAST_DISK = 2 * GB
TRIAL = Table("doctor", {"checked_at": pl.Float64})


@dataclass(frozen=True)
class Checked:
    check: str
    ok: bool
    found: str
    remedy: str | None = None


def checked(name: str, check: Callable[[], str]) -> Checked:
    try:
        return Checked(name, True, Redactor().text(check()))
    except BranchworkError as error:
        found, split, remedy = Redactor().text(str(error)).rpartition("; ")
        return Checked(name, False, found, remedy) if split else Checked(name, False, remedy)
    except OSError as error:
        return Checked(name, False, f"Cannot use {error.filename}: {error.strerror}", "make it yours, or use another.")


def check_all() -> Iterator[Checked]:
    for check in (device, model, memory, disk, tables, milvus):
        yield checked(check.__name__, check)


def device() -> str:
    import torch

    chosen = best_device()
    try:
        (torch.ones(2, 2, device=chosen) @ torch.ones(2, 2, device=chosen)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise BranchworkError(
            f"torch cannot use {chosen} ({cause}); change BRANCHWORK_DEVICE, or install a torch built for it."
        ) from None
    if chosen.startswith("cuda"):
        return f"{chosen}, {torch.cuda.get_device_name(chosen)}"
    if chosen == "cpu" and not in_force().device and Path("/dev/nvidia0").exists():
        raise BranchworkError(
            f"There is an NVIDIA GPU that torch {torch.__version__} cannot use; "
            "install a torch built for the driver's CUDA version, or set BRANCHWORK_DEVICE to cpu."
        )
    return f"{chosen}, {os.cpu_count()} cores" if chosen == "cpu" else chosen


def model() -> str:
    """A model that is not here yet is not downloaded."""
    if in_force().model_url:
        return _served_model()
    with_vllm = vllm_server.VllmSettings().vllm and vllm_server.program()
    if missing := download_bytes(_writer()):
        return f"{_writer()}, of which the first run downloads {missing / GB:.1f} GB"
    from branchwork_resources.models.language.vocabulary import Vocabulary

    found = locate(_writer())
    config = families.text_config(found)
    Vocabulary.of(found)
    if not with_vllm:
        families.require_attention(config)
    where = "in vLLM" if with_vllm else "in process"
    return f"{found.name} {where}, with a context of {families.context_length(found):,}"


def _served_model() -> str:
    with open_model() as served:
        began = time.monotonic()
        [reply] = served.complete([Request(probe.QUESTION, Sampling(max_tokens=probe.TOKENS), probe.FORM)])
        if not reply.ok:
            raise BranchworkError(f"{served.name} did not fill in a form of two lines ({reply.error}); try another.")
        context = f"a context of {served.context_length:,}" if served.context_length else "an unknown context"
        without = f", without {', '.join(served.dropped)}" if served.dropped else ""
        return f"{served.name} ({served.backend}) with {context} answered in {time.monotonic() - began:.1f} s{without}"


def memory() -> str:
    import torch

    settings, free = in_force(), psutil.virtual_memory().available
    on_gpu = best_device().startswith("cuda") and torch.cuda.is_available()
    if on_gpu:
        free = torch.cuda.mem_get_info(best_device())[0] * vllm_server.VllmSettings().vllm_gpus
    needed = BESIDE_THE_WRITER + (0 if settings.model_url else _loaded_bytes())
    found = f"{free / GB:.1f} GB free{' on the GPU' * on_gpu}, and writing needs about {needed / GB:.1f}"
    if free < needed:
        raise BranchworkError(f"{found}; free some, or set BRANCHWORK_MODEL to a smaller model.")
    return found


def _loaded_bytes() -> float:
    """Models are published in 16 bits."""
    from branchwork_resources.models.language.loading import loaded_bytes, placement

    size = 0
    with suppress(BranchworkError):  # The check of the model reports one that cannot be had.
        size = download_bytes(_writer()) or weight_bytes(locate(_writer()))
    return loaded_bytes(size, placement(size, in_force().precision, best_device())[0])


def disk() -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    home = home_folder()
    tempfile.TemporaryFile(dir=home).close()
    cache = next(folder for folder in (Path(HF_HUB_CACHE), *Path(HF_HUB_CACHE).parents) if folder.exists())
    download = 0
    with suppress(BranchworkError):
        download = 0 if in_force().model_url else download_bytes(_writer())
    for folder, needed, setting in ((home, LEAST_DISK, "BRANCHWORK_HOME"), (cache, download, "HF_HOME")):
        if (free := shutil.disk_usage(folder).free) < needed:
            raise BranchworkError(
                f"{folder} has {free / GB:.1f} GB free and needs {needed / GB:.1f}; make room, or change {setting}."
            )
    return f"{shutil.disk_usage(home).free / GB:,.0f} GB free in {home}"


def tables() -> str:
    now, trial = time.time(), Tables()[TRIAL]
    trial.replace("doctor", [{"checked_at": now}])
    if [row["checked_at"] for row in trial.rows("doctor")] != [now]:
        raise BranchworkError("A row that was written did not come back; check BRANCHWORK_TABLES_URI.")
    return f"wrote and read a row in {trial.uri}"


def milvus() -> str:
    from branchwork_resources.storage.vectors.connection import PING_SECONDS, call

    names = call(in_force(), lambda connection: connection.client.list_collections(timeout=PING_SECONDS))
    return f"{'the server' if in_force().milvus_uri else 'Milvus Lite'} answers, with {len(names)} collections"


def _writer() -> str:
    return in_force().model or WRITER_MODEL
