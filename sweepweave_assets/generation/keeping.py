"""Decides which stored generations a run keeps, restores and removes."""

from collections import Counter
from collections.abc import Collection

from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import counted
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.finished import finished, replaced, replaced_keys
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS


def discard_damaged(tables: Tables, batch_id: str) -> None:
    """Drop a batch's damaged files of configs, prompts and generations, so that their rows are made again."""
    for file in (file for table in (CONFIGS, PROMPTS, GENERATIONS) for file in tables[table].discard_damaged(batch_id)):
        log.warning("%s is damaged, so its rows are made again.", file)


def missing_configs(tables: Tables, batch_id: str, edition: int) -> set[str]:
    """Return the IDs of a batch's configs that have no finished world, either stored or set aside."""
    done = {*finished(tables, batch_id, edition)["config_id"], *replaced_keys(tables, batch_id, edition).values()}
    return {row["config_id"] for row in tables[CONFIGS].rows(batch_id, ["config_id"])} - done


def bring_back(tables: Tables, batch_id: str, edition: int, config_ids: Collection[str] | None = None) -> None:
    """Restore an edition's worlds that were set aside to the table of generations.

    With `config_ids`, only the worlds of those configs come back. Without, the batch is one of imported worlds.
    """
    aside, present = replaced_keys(tables, batch_id, edition), finished(tables, batch_id, edition)
    if config_ids is None:
        keys, column = aside.keys() - {f"{edition}/{world_id}" for world_id in present["world_id"]}, "world_id"
    else:
        wanted = set(config_ids) - set(present["config_id"])
        keys, column = set({config: key for key, config in aside.items() if config in wanted}.values()), "config_id"
    if keys:
        tables[GENERATIONS].upsert(batch_id, replaced(tables, batch_id, edition, "generation", keys), key=column)


def keep_only(tables: Tables, batch_id: str, column: str, values: Collection[str], *, failures: bool = False) -> None:
    """Remove a batch's generations whose `column` is not one of `values`. With `failures`, failed rows stay.

    The finished worlds among them must have been set aside already.
    """
    rows = tables[GENERATIONS].rows(batch_id, list({"world_id", "status", column}))
    if others := {
        row["world_id"] for row in rows if row[column] not in values and (not failures or row["status"] == "ok")
    }:
        tables[GENERATIONS].upsert(batch_id, [], key="world_id", remove=others)


def all_failed(batch_id: str, errors: Counter[str], spared: int) -> BranchworkError:
    """Return the error for a run in which every world failed, with the commonest cause."""
    [(cause, _)] = errors.most_common(1)
    stay = f" Its {counted(spared, 'finished world')} stayed." if spared else ""
    return BranchworkError(
        f"Every world that this run tried for {batch_id} failed ({errors.total():,} in all): {cause.rstrip('.')}.{stay}"
    )
