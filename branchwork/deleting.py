"""Taking a batch out of the tables, the index and Dagster."""

import shutil

import dagster as dg

from branchwork.pipelines import SWEEPWEAVE, Pipeline
from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.runs import active_batches
from branchwork_resources.storage.tables import Table, Tables
from branchwork_resources.storage.vectors import Vectors


def delete_batch(
    tables: Tables, vectors: Vectors, instance: dg.DagsterInstance, pipeline: Pipeline, batch_id: str, *, forever: bool
) -> int:
    """Return how many finished worlds it had. Checkpoints stay, since other batches may write with them."""
    if batch_id in active_batches(instance):
        raise BranchworkError(f"A run is at work on {batch_id}; wait for it, or terminate it in `branchwork ui`.")
    pipeline.store(tables).history(
        batch_id
    )  # A batch from release 0.1.1 is stored while its rows still say what it was.
    worlds = (
        _delete_worlds(tables, vectors, batch_id, forever)
        if pipeline is SWEEPWEAVE
        else _delete_forecasts(tables, batch_id)
    )
    (tables.home / "reports" / pipeline.name / f"{batch_id}.html").unlink(missing_ok=True)
    instance.delete_dynamic_partition(str(pipeline.partitions.name), batch_id)
    if forever:
        pipeline.store(tables).forget(batch_id)
    return worlds


def _delete_worlds(tables: Tables, vectors: Vectors, batch_id: str, forever: bool) -> int:
    from sweepweave_assets.batch import WorldBatches
    from sweepweave_assets.batch.finished import REPLACED, finished, set_aside
    from sweepweave_assets.batch.reviews import REVIEWS
    from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
    from sweepweave_assets.corpus.stock import cache_path
    from sweepweave_assets.corpus.tables import CORPUS, DUPLICATES
    from sweepweave_assets.generation.journal import journal_path
    from sweepweave_assets.publishing.report.training import training_report_path
    from sweepweave_assets.scoring.learned import LEARNED_SCORERS
    from sweepweave_assets.scoring.table import SCORES
    from sweepweave_assets.search.stage import index_batch
    from sweepweave_assets.search.transitions import TRANSITIONS
    from sweepweave_assets.training.tables import EVALUATIONS

    worlds = finished(tables, batch_id).height if forever else set_aside(tables, batch_id)
    WorldBatches(tables).delete(batch_id)
    derived = TRANSITIONS, CORPUS, DUPLICATES, SCORES, LEARNED_SCORERS, EVALUATIONS, GENERATIONS, PROMPTS, CONFIGS
    _clear(tables, batch_id, *derived)
    index_batch(tables, vectors, batch_id)
    for made in (training_report_path, cache_path):
        made(tables, batch_id).unlink(missing_ok=True)
    shutil.rmtree(tables.home / "manifests" / batch_id, ignore_errors=True)
    if forever:
        for table in (*derived, REPLACED, REVIEWS):
            tables[table].erase(batch_id)
        journal_path(tables, batch_id).unlink(missing_ok=True)
    return worlds


def _delete_forecasts(tables: Tables, batch_id: str) -> int:
    from psychohistory_assets.batch import ForecastBatches
    from psychohistory_assets.tables import CASES, FORECASTS, PROBLEMS, SCORES, SPLITS

    ForecastBatches(tables).delete(batch_id)
    _clear(tables, batch_id, SCORES, FORECASTS, SPLITS, PROBLEMS, CASES)
    return 0


def _clear(tables: Tables, batch_id: str, *cleared: Table) -> None:
    for table in cleared:
        if batch_id in tables[table].batches():
            tables[table].replace(batch_id, [])
