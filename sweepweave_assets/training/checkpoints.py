"""A batch's checkpoints: recording them, finding the one that a batch file names, and saying what it came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.adapter_folder import read_adapter_config
from branchwork_resources.models.pretrained import folder_digest
from branchwork_resources.storage.tables import Tables
from branchwork_resources.training import Checkpoint
from branchwork_resources.training.checkpoint import RECORD
from sweepweave_assets.batch.references import NAMED, is_folder
from sweepweave_assets.training.tables import REGISTRY

store, record = REGISTRY.store, REGISTRY.record


@dataclass(frozen=True)
class Weights:
    """What to generate with: open `model` at `revision`, and give `adapter` with each request.

    `reference` goes on naming these very weights after their batch is trained again, so it is the one to store.
    """

    reference: str
    model: str
    revision: str | None
    adapter: str | None
    digest: str


def latest(tables: Tables, batch_id: str, stage: str) -> Checkpoint:
    if checkpoint := REGISTRY.latest(tables, batch_id, stage):
        return checkpoint
    raise BranchworkError(f"There is no checkpoint {batch_id}/{stage}; make it with `branchwork train {batch_id}`.")


def pinned(checkpoint: Checkpoint) -> str:
    return f"{checkpoint.data['batch']}/{checkpoint.stage}@{checkpoint.digest}"


def resolve(tables: Tables, reference: str) -> Weights:
    """The weights named by `BATCH/sft` or `BATCH/grpo`, either with `@DIGEST`, or by a PEFT or transformers folder."""
    if not is_folder(reference):
        checkpoint = _named(tables, reference).verified()
        return Weights(pinned(checkpoint), checkpoint.model, checkpoint.revision, checkpoint.adapter, checkpoint.digest)
    folder = Path(reference).expanduser().resolve()
    if (folder / RECORD).is_file():
        Checkpoint.read(folder).verified()
    if (folder / "adapter_config.json").is_file():
        config = read_adapter_config(str(folder))
        if not (base := config.get("base_model_name_or_path")):
            raise BranchworkError(f"The adapter {folder} names no base model; set its base_model_name_or_path.")
        return Weights(str(folder), base, config.get("revision"), str(folder), folder_digest(folder))
    if (folder / "config.json").is_file() and any(folder.glob("*.safetensors")):
        digest = folder_digest(folder)
        return Weights(str(folder), str(folder), digest, None, digest)
    raise BranchworkError(
        f"There is no checkpoint at {reference}; give BATCH/sft, BATCH/grpo, or the folder of an adapter or a model."
    )


def ancestry(tables: Tables, reference: str) -> dict[str, Any]:
    """What a checkpoint was made from, as it was recorded then.

    Each of `trained_on` has `batch`, `data_version`, `worlds` and `generated_by`, the references of the checkpoints
    that wrote those worlds. They and `parent` can be given to this function in turn. Weights that were deleted, or
    trained elsewhere, have a `stage` of None.
    """
    try:
        checkpoint = (
            Checkpoint.read(Path(reference).expanduser()) if is_folder(reference) else _named(tables, reference)
        )
    except BranchworkError:
        return {"reference": reference, "stage": None, "trained_on": [], "parent": None}
    return {
        "reference": reference if is_folder(reference) else pinned(checkpoint),
        **checkpoint.model_dump(include={"stage", "digest", "base_model", "base_revision"}),
        "batch": checkpoint.data.get("batch"),
        "path": str(checkpoint.folder),
        "trained_on": checkpoint.data.get("trained_on", []),
        "parent": checkpoint.data.get("parent"),
    }


def _named(tables: Tables, reference: str) -> Checkpoint:
    match = NAMED.fullmatch(reference)
    assert match
    batch_id, stage = match["batch"], match["stage"].lower()
    return (
        REGISTRY.earlier(tables, batch_id, stage, match["digest"])
        if match["digest"]
        else latest(tables, batch_id, stage)
    )
