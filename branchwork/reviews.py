"""Carrying people's decisions and edits on to the scores, the corpus and the index.

Files under the home name the state of a batch's log that each stage last saw, so an interrupted attempt is made again.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from filelock import FileLock

from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import write_text
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.corpus import CORPUS

Stage = Literal["corpus", "index"]


def _applied(tables: Tables, batch_id: str, stage: str) -> Path:
    return tables.folder("reviews") / f"{batch_id}.{stage}"


def behind(tables: Tables, batches: Collection[str] | None = None, stage: Stage = "index") -> dict[str, str]:
    """The batches whose reviews have yet to reach this stage, with the state of their logs."""
    logs = {name: state for name, state in tables[REVIEWS].fingerprints().items() if batches is None or name in batches}
    judged = tables[CORPUS].batches() if logs else []
    seen = {name: path.read_text(encoding="ascii") for name in logs if (path := _applied(tables, name, stage)).exists()}
    return {name: state for name, state in logs.items() if name in judged and seen.get(name) != state}


def score_edited(tables: Tables, batch_id: str) -> None:
    from sweepweave_assets.review.actions import score_edits

    with FileLock(tables.folder("locks") / "reviews.score.lock"):
        score_edits(tables, batch_id, "review")


def catch_up(tables: Tables, batches: Collection[str] | None = None, stage: Stage = "index") -> None:
    """Apply what has not been, or wait for another process that is doing so. Quick when there is nothing."""
    while behind(tables, batches, stage):
        with FileLock(tables.folder("locks") / "reviews.apply.lock"):
            for batch_id, state in behind(tables, batches, stage).items():
                _apply(tables, batch_id, state, stage)


def _apply(tables: Tables, batch_id: str, state: str, stage: Stage) -> None:
    import dagster as dg

    from branchwork.launch import launch
    from sweepweave_assets.definitions import defs

    corpus = dg.AssetSelection.assets("corpus")
    selection = corpus if stage == "corpus" else corpus.downstream() - dg.AssetSelection.groups("training")
    job = dg.define_asset_job("apply_reviews", selection)
    score_edited(tables, batch_id)
    try:
        launch(dg.Definitions.merge(defs, dg.Definitions(jobs=[job])), job.name, batch_id)
    except BranchworkError as error:
        if (
            tables[REVIEWS].fingerprints(batch_id).get(batch_id) == state
        ):  # Otherwise an edit came in mid-run: go again.
            raise BranchworkError(f"The reviews of {batch_id} are stored, but not yet applied. {error}") from None
    else:
        for reached in {"corpus", stage}:
            write_text(_applied(tables, batch_id, reached), state)
