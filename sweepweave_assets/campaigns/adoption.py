"""Who writes a campaign's batches after a training."""

from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.training.comparison import beats_teacher, best_stage, compare


def checkpoint_after(tables: Tables, trained: str) -> str | None:
    """The very weights that were evaluated, if they beat the writer of the batch that they are filed under.

    Otherwise that writer stays: an earlier checkpoint, or with None the model that the campaign began with.
    """
    batch = WorldBatches(tables).load(trained)
    comparison = compare(tables, trained, batch.threshold)
    if beats_teacher(comparison):
        return comparison[best_stage(comparison)]["checkpoint"]
    log.info("The checkpoints of %s have not beaten the present writer, which stays.", trained)
    return batch.checkpoint
