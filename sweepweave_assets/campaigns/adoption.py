"""Chooses the writer of a campaign's next batches after a training."""

from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.training.comparison import beats_teacher, best_stage, compare


def checkpoint_after(tables: Tables, trained: str) -> str | None:
    """Return the checkpoint that a campaign should write with after training on the batch `trained`.

    It is the newly evaluated one if that beat the batch's own writer. Otherwise that writer stays, which is an earlier
    checkpoint, or None for the model that the campaign began with.
    """
    batch = WorldBatches(tables).load(trained)
    comparison = compare(tables, trained, batch.threshold)
    if beats_teacher(comparison):
        return comparison[best_stage(comparison)]["checkpoint"]
    log.info("The checkpoints of %s have not beaten the present writer, which stays.", trained)
    return batch.checkpoint
