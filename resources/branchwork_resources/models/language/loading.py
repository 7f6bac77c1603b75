"""Loading a model for the embedded back end, at a precision and on a device where it fits."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open

from branchwork_resources.models.language import families, int8
from branchwork_resources.models.pretrained import Pretrained, weight_bytes
from branchwork_resources.progress import log

LARGEST_IN_MAIN_MEMORY = 8 * 2**30
"""Weights that would take more than this of main memory are quantised. Apple's GPUs use main memory."""
GPU_HEADROOM = 1.2
"""A GPU needs this many times the size of the weights, to leave room for the cache and the activations."""
_SHARE_OF_FILES = {"int8": 0.52, "bfloat16": 1, "float32": 2}


def loaded_bytes(file_bytes: int, precision: str) -> float:
    """Return the memory that weights take once loaded, given that they are published in 16 bits."""
    return file_bytes * _SHARE_OF_FILES[precision]


def usable_gpu_bytes(device: torch.device | str) -> int:
    """Return the GPU's free memory, plus what torch keeps in its pool for reuse, which the driver counts as used."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def placement(file_bytes: int, asked: str, device: str) -> tuple[str, str]:
    """Return the precision and the device for a model. With `auto`, that is the fastest pair in which it fits."""
    if asked != "auto":
        return asked, device
    if device == "cpu":
        small = loaded_bytes(file_bytes, "float32") <= LARGEST_IN_MAIN_MEMORY
        return "float32" if small and not int8.available() else "int8", device
    if not device.startswith("cuda"):
        return "bfloat16" if file_bytes <= LARGEST_IN_MAIN_MEMORY else "int8", device
    room = usable_gpu_bytes(device) / GPU_HEADROOM
    fitting = (precision for precision in ("bfloat16", "int8") if loaded_bytes(file_bytes, precision) <= room)
    return next(((precision, device) for precision in fitting), ("int8", "cpu"))


def load(model: Pretrained, asked: str, device: str) -> tuple[Any, str]:
    """Return the model, ready to run, and its precision. It is quantised a layer at a time, to save memory."""
    precision, place = placement(weight_bytes(model), asked, device)
    if place != device:
        log.warning("%s does not fit in the GPU's free memory, so it runs on the CPU.", model.name)
    if precision != "int8":
        return families.load_weights(model, getattr(torch, precision)).to(place).eval(), precision
    files: dict[str, Path] = {}
    for path in model.folder.glob("*.safetensors"):
        with safe_open(path, "pt") as tensors:
            files |= dict.fromkeys(tensors.keys(), path)
    return int8.quantise(families.load_weights(model, "auto").eval(), place, partial(_read, files)), precision


def _read(files: dict[str, Path], names: Sequence[str]) -> torch.Tensor | None:
    """Read from the model's files the tensor that has one of these names, or return None if there is none."""
    for name in files.keys() & names:
        with safe_open(files[name], "pt") as tensors:
            return tensors.get_tensor(name)
    return None
