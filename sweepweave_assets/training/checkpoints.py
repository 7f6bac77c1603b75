"""Records a batch's checkpoints, finds the one that a batch file names, and says what it was trained from."""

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
    """A writer's weights. To use them, open `model` at `revision`, and give `adapter` with each request.

    `reference` still names these same weights after their batch is trained again, so it is the one to store.
    """

    reference: str
    model: str
    revision: str | None
    adapter: str | None
    digest: str


def latest(tables: Tables, batch_id: str, stage: str) -> Checkpoint:
    """Return a batch's newest checkpoint of this stage, and raise an error if it has none."""
    if checkpoint := REGISTRY.latest(tables, batch_id, stage):
        return checkpoint
    raise BranchworkError(f"There is no checkpoint {batch_id}/{stage}; make it with `branchwork train {batch_id}`.")


def pinned(checkpoint: Checkpoint) -> str:
    """Return the reference `BATCH/STAGE@DIGEST`, which names exactly this checkpoint even after retraining."""
    return f"{checkpoint.data['batch']}/{checkpoint.stage}@{checkpoint.digest}"


def resolve(tables: Tables, reference: str) -> Weights:
    """Find and verify the weights that a reference names.

    It may be `BATCH/sft` or `BATCH/grpo`, either with `@DIGEST`, or the folder of a PEFT adapter or a whole model.
    """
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
    """Describe what a checkpoint was trained from: its base model, its parent and its batches.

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
    """Return the checkpoint named by `BATCH/STAGE` or `BATCH/STAGE@DIGEST`."""
    match = NAMED.fullmatch(reference)
    assert match
    batch_id, stage = match["batch"], match["stage"].lower()
    return (
        REGISTRY.earlier(tables, batch_id, stage, match["digest"])
        if match["digest"]
        else latest(tables, batch_id, stage)
    )
