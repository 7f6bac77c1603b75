"""Choosing which model judges, and where it runs."""

import re
from contextlib import suppress
from pathlib import Path

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.defaults import JUDGE_MODEL, PINNED
from branchwork_resources.models.pretrained import download_bytes, locate, weight_bytes
from branchwork_resources.settings import Settings

LEAST_PARAMETERS = 6.5e9
"""In our trials a 3B model ranked none of 12 pairs of worlds rightly, and an 8B model ranked them all."""
_SIZE_IN_NAME = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([bm])(?![a-z\d])", re.IGNORECASE)


def choose_judge(settings: Settings, writer: str | None) -> tuple[Settings, str | None]:
    """Choose the judge for a writer, and return its back end's settings and its name. None is a server's only model."""
    if settings.judge_url:
        # Neither server is sent the other's key, and nothing that is set for the writer's holds for the judge's.
        apart = {"model": None, "model_dialect": "auto", "model_reasoning": None, "model_context": None}
        own = {"model_url": settings.judge_url, "model_api_key": settings.judge_api_key}
        return settings.model_copy(update=apart | own), settings.judge_model
    writer = writer or settings.model
    if settings.judge_model or settings.model_url:
        return settings, settings.judge_model or (writer and _untrained(writer))
    return settings, writer if writer and _is_large(writer := _untrained(writer)) else JUDGE_MODEL


def sounds_small(name: str) -> bool:
    """Return whether a name, such as Qwen3-4B or llama3.2:3b, says that its model is too small to judge."""
    sizes = [float(number) * (1e9 if unit in "bB" else 1e6) for number, unit in _SIZE_IN_NAME.findall(name)]
    return bool(sizes) and max(sizes) < LEAST_PARAMETERS


def _untrained(writer: str) -> str:
    """Return the model that a checkpoint's folder was trained from, since a trained model would favour its own work."""
    from branchwork_resources.training.checkpoint import RECORD, Checkpoint

    folder = Path(writer).expanduser()
    return _untrained(Checkpoint.read(folder).base_model) if (folder / RECORD).is_file() else writer


def _is_large(name: str) -> bool:
    """Return whether a model is large enough to judge, going by the size of its files at two bytes a parameter."""
    if name in PINNED:
        return name == JUDGE_MODEL
    with suppress(BranchworkError):
        return (download_bytes(name) or weight_bytes(locate(name))) / 2 >= LEAST_PARAMETERS
    return False
