"""Lists a batch's finished worlds, and keeps those that a change of definition has set aside.

A finished world leaves the table of generations only after it has been copied, with its config and prompt, to the
table of replaced worlds. It comes back whenever the batch is of its edition again and has room for it.
"""

import json
from collections.abc import Collection, Iterator

import polars as pl

from branchwork_resources.storage.tables import Row, Table, Tables
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS

FIRST_EDITION = 1
"""The edition that a batch starts with. Rows from release 0.1.1 name no edition, and belong to this one."""

REPLACED = Table(
    "sweepweave/replaced",
    {
        "key": pl.String,  # EDITION/WORLD_ID
        "edition": pl.Int64,
        "config_id": pl.String,
        "config": pl.String,  # this and the next two are the world's rows, as JSON
        "prompt": pl.String,
        "generation": pl.String,
    },
)
_EDITION = pl.col("edition").fill_null(FIRST_EDITION)


def edition_of(row: Row) -> int:
    """Return the edition of a stored row. Rows from before editions were recorded belong to the first."""
    return row.get("edition") or FIRST_EDITION


def finished(tables: Tables, batch_id: str, edition: int | None = None) -> pl.DataFrame:
    """List a batch's finished worlds, of one edition or of any, each with the model that wrote it."""
    columns = "world_id", "config_id", "mode", "model", "revision", "backend", "checkpoint", "prompt_version"
    worlds = tables[GENERATIONS].scan(batch_id).filter(pl.col("status") == "ok").select(*columns, _EDITION).collect()
    return worlds if edition is None else worlds.filter(edition=edition)


def set_aside(
    tables: Tables, batch_id: str, edition: int | None = None, config_ids: Collection[str] | None = None
) -> int:
    """Copy the finished worlds that are of another edition or config to the table of replaced worlds.

    Return how many such worlds there are. This does not remove them from the table of generations.
    """
    leaving = {
        row["world_id"]: _key(row)
        for row in finished(tables, batch_id).select("world_id", "config_id", "edition").to_dicts()
        if row["edition"] != edition or (config_ids is not None and row["config_id"] not in config_ids)
    }
    copied = {row["key"] for row in tables[REPLACED].rows(batch_id, ["key"])} if leaving else set()
    if new := [world_id for world_id, key in leaving.items() if key not in copied]:
        configs, prompts = (
            {row["config_id"]: row for row in whole_rows(tables, table, batch_id)} for table in (CONFIGS, PROMPTS)
        )

        def copy(row: Row) -> Row:
            """Return the row that keeps a replaced world, with the config and prompt that it was written from."""
            parts = {"config": configs.get(row["config_id"]), "prompt": prompts.get(row["config_id"])}
            own = {
                name: json.dumps(part) for name, part in parts.items() if part and edition_of(part) == edition_of(row)
            }
            names = {"key": _key(row), "edition": edition_of(row), "config_id": row["config_id"]}
            return names | own | {"generation": json.dumps(row)}

        tables[REPLACED].upsert(
            batch_id, map(copy, whole_rows(tables, GENERATIONS, batch_id, ("world_id", new))), key="key"
        )
    return len(leaving)


def replaced(
    tables: Tables, batch_id: str, edition: int, part: str, where: Collection[str] | None = None
) -> Iterator[Row]:
    """Yield the `config`, `prompt` or `generation` row of each world of an edition that was set aside.

    `where` limits it to some of the keys that `replaced_keys` gives.
    """
    keys = replaced_keys(tables, batch_id, edition) if where is None else where
    rows = tables[REPLACED].rows(batch_id, [part], where=("key", list(keys))) if keys else ()
    return (json.loads(row[part]) for row in rows if row[part])


def replaced_keys(tables: Tables, batch_id: str, edition: int) -> dict[str, str | None]:
    """Map the key of each world of an edition that was set aside to the ID of its config."""
    rows = tables[REPLACED].rows(batch_id, ["key", "edition", "config_id"])
    return {row["key"]: row["config_id"] for row in rows if row["edition"] == edition}


def whole_rows(
    tables: Tables, table: Table, batch_id: str, where: tuple[str, list[str]] | None = None
) -> Iterator[Row]:
    """Yield a batch's rows with every column but `batch_id`, so that they can be written back as they are."""
    return tables[table].rows(batch_id, list(table.columns), where=where)


def _key(row: Row) -> str:
    """Return the key under which a replaced world is kept: its batch's edition and its own ID."""
    return f"{edition_of(row)}/{row['world_id']}"
