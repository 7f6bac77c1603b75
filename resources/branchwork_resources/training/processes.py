"""Coordinating the processes of one training run. Every function also works when there is only one process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import PartialState
from torch import distributed

from branchwork_resources.models.pretrained import best_device
from branchwork_resources.settings import Settings

T = TypeVar("T")
PATIENCE = timedelta(hours=6)
"""How long a process waits for the others, which may be reading a large corpus or sampling long replies."""


@contextmanager
def process_group(meeting_place: str) -> Iterator[None]:
    """Join the torch.distributed group of the processes that torchrun started, for the length of the block."""
    on_cpu = best_device() == "cpu"
    if not on_cpu:
        # Named in full, because a thread that this process starts would otherwise use the first GPU.
        os.environ["BRANCHWORK_DEVICE"] = f"cuda:{index()}"
        torch.cuda.set_device(index())
    backend = "gloo" if on_cpu else "cuda:nccl,cpu:gloo"
    distributed.init_process_group(backend, meeting_place, PATIENCE, count(), index())
    PartialState(cpu=on_cpu)
    yield
    distributed.destroy_process_group()


def count() -> int:
    """Return the number of processes in this training run."""
    return int(os.environ.get("WORLD_SIZE", 1))


def index() -> int:
    """Return this process's rank in the training run, counting from 0."""
    return int(os.environ.get("RANK", 0))


def is_main() -> bool:
    """Return whether this is the first process of the training run, which writes the files."""
    return index() == 0


def gather(value: T) -> list[T]:
    """Return every process's value, once all have come this far."""
    values = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values


def wait() -> None:
    """Wait until every process of the training run has come this far."""
    gather(None)


def use_bfloat16(settings: Settings) -> bool:
    """Return whether to train in bfloat16. On hardware without instructions for it, that is many times slower."""
    if settings.precision in ("bfloat16", "float32"):
        return settings.precision == "bfloat16"
    if (device := best_device(settings)) == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)
