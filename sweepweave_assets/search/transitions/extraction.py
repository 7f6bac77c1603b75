"""Keeps a batch's stored transitions up to date with the worlds that it accepts."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import joblib
import polars as pl
from joblib.externals.loky import ProcessPoolExecutor

from branchwork_resources.digest import digest
from branchwork_resources.garbage import reduced_gc
from branchwork_resources.progress import track
from branchwork_resources.storage.tables import Row, Tables
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import accepted_worlds, current_corpus
from sweepweave_assets.search.transitions.effects import VERSION, transitions_of
from sweepweave_assets.search.transitions.table import TRANSITIONS
from sweepweave_assets.storyworld import parse_world

MANY_WORLDS = 200
"""With fewer worlds to play than this, starting a process for each core takes longer than it saves."""
_WORLDS_A_TASK = 16


def extract_batch(tables: Tables, batch_id: str, run_id: str) -> int:
    """Store the transitions of a batch's accepted worlds, drop those of other worlds, and return their number.

    Only a world that is new or has changed is played.
    """
    configs = {row["config_id"]: row for row in tables[CONFIGS].rows(batch_id, ["config_id", "themes", "properties"])}
    total = current_corpus(tables, batch_id).select(pl.col("accepted").sum()).collect().item()
    stored = dict(tables[TRANSITIONS].scan(batch_id).select("world_id", "basis").unique().collect().iter_rows())
    count_backwards = set(written_by_release_0_1(tables, batch_id)["world_id"])

    def changed_worlds() -> Iterator[Row]:
        """Yield the accepted worlds whose stored transitions are missing or out of date."""
        for row in track(accepted_worlds(tables, batch_id), "Transitions", total):
            config = configs.get(row["config_id"], {})
            themes = config.get("themes") or []
            reversed_axes = (config.get("properties") or []) if row["world_id"] in count_backwards else []
            basis = digest(row["world"], themes, reversed_axes, VERSION)
            if stored.get(row["world_id"]) == basis:
                del stored[row["world_id"]]
            else:
                yield row | {"themes": themes, "reversed_axes": reversed_axes, "basis": basis, "run_id": run_id}

    tables[TRANSITIONS].upsert(batch_id, _played(changed_worlds()), "world_id", remove=stored)
    return tables[TRANSITIONS].count(batch_id)


def written_by_release_0_1(tables: Tables, batches: str | Sequence[str] | None) -> pl.DataFrame:
    """List the worlds that release 0.1 wrote, whose values count up towards the first word of each axis.

    Later releases count towards the second, and record a `prompt_version`.
    """
    old = tables[GENERATIONS].scan(batches).filter(pl.col("prompt_version").is_null(), pl.col("mode") != "import")
    return old.select("batch_id", "world_id").collect()


def _played(worlds: Iterator[Row]) -> Iterator[pl.DataFrame]:
    """Yield the transitions of the worlds in their order, on every core if there are many."""
    first = list(islice(worlds, MANY_WORLDS))
    remaining = chain(first, worlds)
    tasks = iter(lambda: list(islice(remaining, _WORLDS_A_TASK)), [])
    if len(first) < MANY_WORLDS:
        yield from map(_transitions, tasks)
        return
    # `joblib.Parallel` would keep its workers for five minutes, and a Dagster run's process cannot end before them.
    with ProcessPoolExecutor(cores := joblib.cpu_count()) as pool:
        # A round at a time, so that worlds are read on this thread and results cannot pile up.
        while some := list(islice(tasks, 8 * cores)):
            yield from pool.map(_transitions, some)


@reduced_gc()
def _transitions(worlds: list[Row]) -> pl.DataFrame:
    """Rehearse some worlds, and return all their transitions as rows of the table."""
    return pl.concat(
        transitions_of(row["world_id"], parse_world(row["world"]), row["reversed_axes"]).with_columns(
            pl.lit(row[name], TRANSITIONS.columns[name]).alias(name) for name in ("themes", "basis", "run_id")
        )
        for row in worlds
    ).rechunk()
