"""Checking that an adapter exists and belongs to the model that it is about to be applied to."""

import json
import re
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError

_COMMIT = re.compile(r"[0-9a-f]{40}")


def read_adapter_config(adapter: str, base: str | None = None, revision: str | None = None) -> dict[str, Any]:
    """Return a LoRA adapter's configuration, or raise an error if it is damaged or is for another base model.

    Revisions are compared only where both are commits. A server does not know its own, and a branch name moves.
    """
    folder = Path(adapter)
    if not all((folder / name).is_file() for name in ("adapter_config.json", "adapter_model.safetensors")):
        raise BranchworkError(f"There is no LoRA adapter in {adapter}; give the folder of a finished checkpoint.")
    try:
        config = dict(json.loads((folder / "adapter_config.json").read_bytes()))
    except (ValueError, TypeError):
        raise BranchworkError(f"The adapter_config.json in {adapter} is damaged; copy the adapter again.") from None
    trained_on, trained_at = config.get("base_model_name_or_path"), config.get("revision")
    if base and trained_on != base:
        raise BranchworkError(f"The adapter {adapter} was trained on {trained_on}, not {base}; use that model.")
    if trained_at != revision and all(_COMMIT.fullmatch(str(given)) for given in (trained_at, revision)):
        raise BranchworkError(
            f"The adapter {adapter} was trained on another revision of {base} ({trained_at}); "
            "use that one, or train again."
        )
    return config
