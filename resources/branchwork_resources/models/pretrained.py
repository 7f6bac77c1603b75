"""Finding pretrained models, and the device to run them on."""

import importlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from branchwork_resources.digest import digest, file_digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.defaults import PINNED
from branchwork_resources.settings import Settings

_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"]
_UNWANTED = ["onnx/*", "openvino/*", "runs/*", "original/*", "consolidated*"]
_loading = threading.RLock()


@dataclass(frozen=True)
class Pretrained:
    """A model on disk. `revision` is its hub commit, or a digest of a local folder's files."""

    name: str
    revision: str
    folder: Path


def locate(name: str, revision: str | None = None) -> Pretrained:
    """Find a model by folder or hub name. The hub is contacted only for a model that is not yet in the cache.

    A default model's revision is the pinned one, unless another is given.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        return Pretrained(name, folder_digest(folder), folder)
    revision = revision or _pinned(name)
    folder = _cached(name, revision) or Path(_snapshot(name, revision=revision))
    if not _has_weights(folder):
        raise _unobtainable(name, "it has no safetensors weights")
    return Pretrained(name, folder.name, folder)


def download_bytes(name: str) -> int:
    """Return how many bytes `locate` would have to download."""
    if Path(name).expanduser().is_dir() or _cached(name, _pinned(name)):
        return 0
    files = _snapshot(name, revision=_pinned(name), dry_run=True)
    return sum(file.file_size for file in files if file.will_download)


def _pinned(name: str) -> str | None:
    """Return the revision that Branchwork fixes for a model, or None if it fixes none."""
    return PINNED[name].revision if name in PINNED else None


def _cached(name: str, revision: str | None) -> Path | None:
    """Return the folder of a model that is complete in the Hugging Face cache, or None."""
    with suppress(BranchworkError):
        if _has_weights(folder := Path(_snapshot(name, revision=revision, local_files_only=True))):
            return folder
    return None


def _snapshot(name: str, **options: Any) -> Any:
    """Call the hub's `snapshot_download` for the files that we use, and turn a failure into a BranchworkError."""
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(name, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, **options)
    except Exception as error:  # The hub client raises OS, value and HTTP errors alike.
        raise _unobtainable(name, str(error).strip().splitlines()[0].rstrip(".")) from None


def _unobtainable(name: str, cause: str) -> BranchworkError:
    """Return the error for a model that cannot be found or downloaded."""
    return BranchworkError(f"Cannot get the model {name!r} ({cause}); give a Hugging Face name or a local folder.")


def _has_weights(folder: Path) -> bool:
    """Return whether a folder has all of a model's weight files. An interrupted download leaves only some."""
    shards = [path.stem for path in folder.glob("*.safetensors")]
    return bool(shards) and all("-of-" not in shard or int(shard.rsplit("-", 1)[1]) <= len(shards) for shard in shards)


def folder_digest(folder: Path) -> str:
    """Return a hash of the weights and configuration files in a model's or an adapter's folder."""
    files = sorted([*folder.glob("*.safetensors"), *folder.glob("*config.json"), *folder.glob("*.jinja")])
    return digest([(path.name, file_digest(path)) for path in files])


def best_device(settings: Settings | None = None) -> str:
    """Return the device that the settings name, or else CUDA, Apple's GPU or the CPU, whichever is there first."""
    import torch

    if chosen := (settings or Settings()).device:
        return chosen
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def visible_gpus(count: int, device: str | None) -> dict[str, str]:
    """Return the CUDA_VISIBLE_DEVICES setting that gives a child process `count` GPUs, starting from `device`."""
    kind, _, index = (device or "").partition(":")
    if kind != "cuda" or not index.isdecimal():
        return {}
    first, listed = int(index), os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = listed.split(",") if listed else [str(gpu) for gpu in range(first + count)]
    return {"CUDA_VISIBLE_DEVICES": ",".join(gpus[first : first + count])}


def weight_bytes(model: Pretrained) -> int:
    """Return the size of a model's weight files."""
    return sum(path.stat().st_size for path in model.folder.glob("*.safetensors"))


@contextmanager
def loading() -> Iterator[None]:
    """Hold a lock so that only one model loads at a time, and turn off transformers' progress bar.

    transformers patches its own classes for the length of a load. Two loads at once leave a model with untied, random
    weights.
    """
    with _loading:
        from transformers.utils import logging

        logging.disable_progress_bar()
        yield


def import_transformers() -> Any:
    """Import transformers safely while another thread may be importing it for an embedding model.

    Both threads import `sentence_transformers` first, so one waits for the other and neither sees a half-made module.
    """
    importlib.import_module("sentence_transformers")
    return importlib.import_module("transformers")
