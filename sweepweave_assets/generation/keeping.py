"""Which rows of the table of generations a run keeps, brings back and takes out."""

from collections import Counter
from collections.abc import Collection

from branchwork_resources.errors import BranchworkError
from branchwork_resources.phrases import counted
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Tables
from sweepweave_assets.batch.finished import finished, replaced, replaced_keys
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS


def discard_damaged(tables: Tables, batch_id: str) -> None:
    """Their rows are then missing, and are made again from the definition and the journal."""
    for file in (file for table in (CONFIGS, PROMPTS, GENERATIONS) for file in tables[table].discard_damaged(batch_id)):
        log.warning("%s is damaged, so its rows are made again.", file)


def missing_configs(tables: Tables, batch_id: str, edition: int) -> set[str]:
    """The configs that have no finished world, in the table or set aside."""
    done = {*finished(tables, batch_id, edition)["config_id"], *replaced_keys(tables, batch_id, edition).values()}
    return {row["config_id"] for row in tables[CONFIGS].rows(batch_id, ["config_id"])} - done


def bring_back(tables: Tables, batch_id: str, edition: int, config_ids: Collection[str] | None = None) -> None:
    """Return this edition's worlds that were set aside, for these configs or else from a folder."""
    aside, present = replaced_keys(tables, batch_id, edition), finished(tables, batch_id, edition)
    if config_ids is None:
        keys, column = aside.keys() - {f"{edition}/{world_id}" for world_id in present["world_id"]}, "world_id"
    else:
        wanted = set(config_ids) - set(present["config_id"])
        keys, column = set({config: key for key, config in aside.items() if config in wanted}.values()), "config_id"
    if keys:
        tables[GENERATIONS].upsert(batch_id, replaced(tables, batch_id, edition, "generation", keys), key=column)


def keep_only(tables: Tables, batch_id: str, column: str, values: Collection[str], *, failures: bool = False) -> None:
    """Take out the other rows, or with `failures` the other finished ones. Those have been set aside by now."""
    rows = tables[GENERATIONS].rows(batch_id, list({"world_id", "status", column}))
    if others := {
        row["world_id"] for row in rows if row[column] not in values and (not failures or row["status"] == "ok")
    }:
        tables[GENERATIONS].upsert(batch_id, [], key="world_id", remove=others)


def all_failed(batch_id: str, errors: Counter[str], spared: int) -> BranchworkError:
    [(cause, _)] = errors.most_common(1)
    stay = f" Its {counted(spared, 'finished world')} stayed." if spared else ""
    return BranchworkError(
        f"Every world that this run tried for {batch_id} failed ({errors.total():,} in all): {cause.rstrip('.')}.{stay}"
    )
