"""Running, restoring and deleting a batch. These exclude each other, and repeating one after a kill finishes it."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from branchwork.launch import launch
from branchwork.pipelines import SWEEPWEAVE, Pipeline
from branchwork_resources.batches.files import is_batch_file, parse_spec
from branchwork_resources.batches.store import BatchBusyError, Version
from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language.spending import Prices, Usage
from branchwork_resources.orchestration.history import erase_history
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.progress import written_tokens
from branchwork_resources.storage.tables import Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.finished import finished, replaced_keys, set_aside
from sweepweave_assets.batch.tables import GENERATIONS, PROMPTS
from sweepweave_assets.corpus import CORPUS, DUPLICATES, pending_reviews
from sweepweave_assets.corpus.stock import cache_path
from sweepweave_assets.defs.generation import MIX_TAG, RESTORE_TAG
from sweepweave_assets.generation.journal import erase_journals
from sweepweave_assets.publishing.report.training import training_report_path
from sweepweave_assets.search.stage import index_batch
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index
from sweepweave_assets.search.transitions import TRANSITIONS


def id_of(batch: str) -> str:
    """Return the ID of a batch that is given by its ID or by its file."""
    return Path(batch).stem if is_batch_file(batch) else batch


def run_batch(
    tables: Tables, batch: str, keys: Mapping[str, Any] | None, size: int | None, replace: bool, mix: bool
) -> dict[str, dict[str, Any]]:
    """Store a storyworld batch and run it, and return each asset's metadata.

    If another process is working on the batch, this waits for it, or with `replace` refuses.
    """
    store, batch_id = SWEEPWEAVE.store(tables), batch if keys is not None else id_of(batch)
    with open_instance() as instance:
        turn: AbstractContextManager[None] = (
            SWEEPWEAVE.exclusive(tables, instance, batch_id) if replace else store.working_on(batch_id)
        )
        with turn:
            if keys is None:
                SWEEPWEAVE.register(tables, instance, batch, size=size, replace=replace, mix=mix)
            else:
                spec = parse_spec(Batch, {**keys} | ({"size": size} if size else {}), source=f"The batch {batch_id}")
                store.save(batch_id, spec, replace=replace, mix=mix)
            spent = spending_reporter(tables, batch_id)
            made = launch(SWEEPWEAVE.defs, SWEEPWEAVE.job, batch_id, tags=[MIX_TAG] if mix else [], spent=spent)
            store.finish(batch_id)
    return made


def spending_reporter(tables: Tables, batch_id: str) -> Callable[[], str]:
    """Return a function that says how many tokens the batch's writer has used from now on, and their cost.

    Replies in this process count as they arrive. Those of shards and pods count when their worlds are stored.
    """
    generations, before = tables[GENERATIONS], written_tokens.copy()
    earlier_runs = generations.scan(batch_id).select(pl.col("run_id").unique()).collect().to_series().implode()

    def report() -> str:
        """Say how many tokens this run's writing has taken so far, and what they cost if prices are set."""
        new = generations.scan(batch_id).filter(~pl.col("run_id").is_in(earlier_runs))
        stored = Usage(*new.select("prompt_tokens", "decoded_tokens").sum().collect().row(0))
        here = written_tokens - before
        usage = max(stored, Usage(here["prompt"], here["decoded"]), key=lambda usage: usage.tokens)
        cost = Prices().cost(usage)
        return f"Writing has taken {usage.tokens:,} tokens so far{'' if cost is None else f', costing {cost:,.2f}'}."

    return report


def apply_reviews(tables: Tables, batches: Sequence[str] | None = None) -> None:
    """Update the scores, corpus, index and report of the batches that are behind their reviews.

    A batch that a run is at work on is passed over. Its decisions hold meanwhile, since readers consult the reviews.
    """
    for batch_id in pending_reviews(tables, batches):
        try:
            with suppress(BatchBusyError), SWEEPWEAVE.store(tables).working_on(batch_id, wait=False):
                launch(SWEEPWEAVE.defs, "update_corpus", batch_id)
        except BranchworkError as error:
            raise BranchworkError(f"The reviews of {batch_id} are stored, but its index is behind. {error}") from None


def restore_batch(tables: Tables, pipeline: Pipeline, batch_id: str, number: int | None) -> tuple[Version, int]:
    """Go back to a version of a batch, and return the new version with its number of finished worlds."""
    store, worlds = pipeline.store(tables), 0
    with open_instance() as instance, pipeline.exclusive(tables, instance, batch_id):
        edition = store.restore(batch_id, number).edition
        pipeline.announce(tables, instance, pipeline.register(tables, instance, batch_id))
        if pipeline is SWEEPWEAVE and (
            finished(tables, batch_id, edition).height or replaced_keys(tables, batch_id, edition)
        ):
            launch(pipeline.defs, pipeline.job, batch_id, tags=[RESTORE_TAG])
            worlds = finished(tables, batch_id, edition).height
        store.finish(batch_id)
        return store.stored(batch_id), worlds


def delete_batch(tables: Tables, vectors: Vectors, pipeline: Pipeline, batch_id: str, *, forever: bool) -> int:
    """Remove a batch from the corpus, the index and Dagster, and return its number of finished worlds.

    Its worlds are set aside, and its scores, reviews and evaluations are kept for a restore, unless it is deleted
    `forever`. Checkpoints always stay, since other batches may write with them.
    """
    store, worlds = pipeline.store(tables), 0
    with open_instance() as instance, pipeline.exclusive(tables, instance, batch_id):
        if pipeline is SWEEPWEAVE:
            worlds = finished(tables, batch_id).height if forever else set_aside(tables, batch_id)
        store.delete(batch_id)
        if pipeline is SWEEPWEAVE:
            _withdraw_worlds(tables, vectors, batch_id)
        instance.delete_dynamic_partition(str(pipeline.partitions.name), batch_id)
        if forever:
            _erase(tables, vectors, pipeline, batch_id)
            erase_history(instance, pipeline.assets(), batch_id)
            store.forget(batch_id)
    return worlds


def _withdraw_worlds(tables: Tables, vectors: Vectors, batch_id: str) -> None:
    """Remove a batch's worlds from the tables, the index and the reports."""
    for table in (CORPUS, TRANSITIONS, DUPLICATES, GENERATIONS, PROMPTS):
        if tables[table].count(batch_id):
            tables[table].replace(batch_id, [])
    index_batch(tables, vectors, batch_id)
    (tables.home / "reports" / SWEEPWEAVE.name / f"{batch_id}.html").unlink(missing_ok=True)
    shutil.rmtree(tables.home / "manifests" / batch_id, ignore_errors=True)


def _erase(tables: Tables, vectors: Vectors, pipeline: Pipeline, batch_id: str) -> None:
    """Erase all but the definition, which goes last so that a killed deletion can be given again."""
    for table in pipeline.declared_tables():
        if table.name != pipeline.store(tables).table.name:
            tables[table].erase(batch_id)
    (tables.home / "reports" / pipeline.name / f"{batch_id}.html").unlink(missing_ok=True)
    if pipeline is SWEEPWEAVE:
        erase_journals(tables, batch_id)
        for index in (dynamics_index, meaning_index):
            index(tables, vectors).record.erase(batch_id)
        for path in (training_report_path(tables, batch_id), cache_path(tables, batch_id)):
            path.unlink(missing_ok=True)
