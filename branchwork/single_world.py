"""Writing one world with no Dagster run, and storing nothing in any batch."""

from contextlib import nullcontext

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.client import Models
from branchwork_resources.models.language import WRITER_MODEL
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.generation.driver import Author, write_world
from sweepweave_assets.research import backgrounds
from sweepweave_assets.research.passages import cut_folder, embed_passages, folder_key
from sweepweave_assets.scoring.scorer import open_scorer
from sweepweave_assets.training.checkpoints import Weights, resolve


def first_world(tables: Tables, models: Models, vectors: Vectors, batch_id: str, batch: Batch) -> str:
    """Write the world of a batch's first config, as a run would, and return the file's text."""
    if batch.worlds:
        raise BranchworkError(f"{batch_id} takes its worlds from a folder; see them with `branchwork view FILE`.")
    config = next(batch.configs(tables, batch_id))
    if batch.research:
        if batch.research.folder.exists():
            cut_folder(tables, batch.research.folder)
        embed_passages(tables, vectors, folder_key(batch.research.folder))
    background, _ = backgrounds(tables, models, vectors, batch_id, batch)(config.topics)
    base = Weights("", batch.model or models.default_name(WRITER_MODEL) or "", batch.revision, None, "")
    weights = resolve(tables, batch.checkpoint) if batch.checkpoint else base
    with (
        models.open(weights.model or None, weights.revision) as model,
        open_scorer(models, batch, model.name) if batch.rewrites else nullcontext() as scorer,
    ):
        written = write_world(
            config,
            Author(model, weights.adapter, weights.digest or None),
            batch.sampling,
            mode=batch.mode,
            background=background,
            rules=batch,
            rewrites=batch.rewrites,
            scorer=scorer,
        )
    if written.error or not written.world:
        raise BranchworkError(f"The world could not be written ({written.error}); try another `seed` or model.")
    return written.world
