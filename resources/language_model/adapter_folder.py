"""Checking that an adapter exists and belongs to the model that it is about to be applied to."""

import json
from pathlib import Path
from typing import Any

from resources.errors import BranchworkError


def read_adapter_config(adapter: str, base: str | None = None) -> dict[str, Any]:
    folder = Path(adapter)
    if not all((folder / name).is_file() for name in ("adapter_config.json", "adapter_model.safetensors")):
        raise BranchworkError(f"There is no LoRA adapter in {adapter}; give the folder of a finished checkpoint.")
    config = json.loads((folder / "adapter_config.json").read_text(encoding="utf-8"))
    trained_on = config.get("base_model_name_or_path")
    if base and trained_on != base:
        raise BranchworkError(f"The adapter {adapter} was trained on {trained_on}, not {base}; use that model.")
    return config
