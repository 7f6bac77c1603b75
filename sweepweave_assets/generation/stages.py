"""Stores a batch's configs and prompts. Those of finished worlds are kept as they were, and the rest are made anew."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import replacing
from branchwork_resources.models.client import Models
from branchwork_resources.phrases import counted
from branchwork_resources.progress import log
from branchwork_resources.storage.tables import Row, Table, Tables
from branchwork_resources.storage.vectors import Vectors
from sweepweave_assets.batch import Batch
from sweepweave_assets.batch.finished import FIRST_EDITION, edition_of, finished, replaced, set_aside, whole_rows
from sweepweave_assets.batch.premises import rows_left_out
from sweepweave_assets.batch.tables import CONFIGS, PROMPTS
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.keeping import discard_damaged
from sweepweave_assets.generation.modes import MODES, writer_version
from sweepweave_assets.research import backgrounds

PROMPTING_VERSION = writer_version()


def write_configs(tables: Tables, batch_id: str, batch: Batch, run_id: str, edition: int = FIRST_EDITION) -> Path:
    """Store the batch's configs, and return the path of a manifest that lists them. Imported worlds have none."""
    discard_damaged(tables, batch_id)
    kept = _of_finished_worlds(tables, CONFIGS, "config", batch_id, edition).values()
    if batch.premises:
        chosen = _sheet_configs(tables, batch_id, batch, edition, kept)
    else:
        chosen = [] if batch.worlds else _drawn_configs(tables, batch_id, batch, kept)
    rows: list[Row] = [
        {"edition": edition, "run_id": run_id, **row, "position": place} for place, row in enumerate(chosen)
    ]
    set_aside(tables, batch_id, edition, None if batch.worlds else {row["config_id"] for row in rows})
    _store(tables, CONFIGS, batch_id, rows, ["seed", "position"])
    manifest = tables.folder("manifests", batch_id) / "manifest.jsonl"
    with replacing(manifest) as scratch, scratch.open("w", encoding="utf-8") as file:
        for row in rows:
            listed = {key: value for key, value in row.items() if key not in ("position", "edition", "run_id")}
            file.write(json.dumps({"batch_id": batch_id, **listed}, ensure_ascii=False) + "\n")
    return manifest


def _drawn_configs(tables: Tables, batch_id: str, batch: Batch, kept: Iterable[Row]) -> list[Row]:
    """Return a batch's configs as rows: those of finished worlds in their places, and new ones for the rest."""
    placed = {row["position"]: row for row in kept if row["position"] < batch.size}
    taken = {row["config_id"] for row in placed.values()}
    # The batch that `configs_from` names may be gone, so it is read only when a config is missing.
    configs = batch.configs(tables, batch_id) if len(placed) < batch.size else ()
    drawn = (config.to_row() for config in configs if config.config_id not in taken)
    return [placed.get(position) or next(drawn) for position in range(batch.size)]


def _sheet_configs(tables: Tables, batch_id: str, batch: Batch, edition: int, kept: Iterable[Row]) -> list[Row]:
    """Return the configs for a sheet's rows. A finished world keeps its config wherever its row has moved to."""
    by_key = {Config.from_row(row).row_key: row for row in kept}
    present = set(finished(tables, batch_id, edition)["config_id"])
    keys = [key for key, row in by_key.items() if key and row["config_id"] in present]
    configs = list(batch.configs(tables, batch_id, keys))
    left_out = rows_left_out(batch.premises, [config.row_key or "" for config in configs])
    if left_out and batch.size >= len(batch.premises):
        log.warning(
            "%s of %s got no world, because finished worlds fill its `size`; raise it.",
            counted(left_out, "new row"),
            batch_id,
        )
    return [by_key.get(config.row_key) or config.to_row() for config in configs]


def write_prompts(
    tables: Tables,
    models: Models,
    vectors: Vectors,
    batch_id: str,
    batch: Batch,
    run_id: str,
    edition: int = FIRST_EDITION,
) -> int:
    """Store the first prompt for each of a batch's configs, with any research passages, and count them."""
    configs = {} if batch.worlds else stored_configs(tables, batch_id, edition)
    kept = _of_finished_worlds(tables, PROMPTS, "prompt", batch_id, edition)
    rows = [kept[config_id] for config_id in configs if config_id in kept]
    if new := {config_id: config for config_id, config in configs.items() if config_id not in kept}:
        background_for = backgrounds(tables, models, vectors, batch_id, batch)
        for config_id, config in new.items():
            background, passage_ids = background_for(config.topics)
            messages = MODES[batch.mode](config, background, rules=batch).opening()
            asked = {"mode": batch.mode, "messages": messages, "background": background, "passage_ids": passage_ids}
            names = {"prompt_id": digest(config_id, messages), "config_id": config_id}
            rows.append(names | asked | {"edition": edition, "run_id": run_id})
    _store(tables, PROMPTS, batch_id, rows, ["prompt_id"])
    return len(rows)


def _of_finished_worlds(tables: Tables, table: Table, part: str, batch_id: str, edition: int) -> dict[str, Row]:
    """Return the stored configs or prompts that an edition's finished worlds were written from, by config ID."""
    done = set(finished(tables, batch_id, edition)["config_id"])
    stored = (
        row for row in whole_rows(tables, table, batch_id) if row["config_id"] in done and edition_of(row) == edition
    )
    return {row["config_id"]: row for rows in (stored, replaced(tables, batch_id, edition, part)) for row in rows}


def _store(tables: Tables, table: Table, batch_id: str, rows: list[Row], compared: list[str]) -> None:
    """Make these the batch's rows, and write only those that differ."""

    def compared_values(row: Row) -> list[Any]:
        """Return the values by which a row is compared with the stored one."""
        return [edition_of(row), *(row[name] for name in compared)]

    stored = {
        row["config_id"]: compared_values(row)
        for row in tables[table].rows(batch_id, ["config_id", "edition", *compared])
    }
    changed = [row for row in rows if stored.pop(row["config_id"], None) != compared_values(row)]
    if changed or stored:
        tables[table].upsert(batch_id, changed, key="config_id", remove=set(stored))


def stored_configs(tables: Tables, batch_id: str, edition: int) -> dict[str, Config]:
    """Return a batch's configs in order, by ID. Raise an error if they are missing or of another edition."""
    rows = sorted(tables[CONFIGS].rows(batch_id), key=lambda row: row["position"])
    if {edition_of(row) for row in rows} != {edition}:
        raise BranchworkError(f"The configs of {batch_id} are missing or out of date; materialise `configs` first.")
    return {row["config_id"]: Config.from_row(row) for row in rows}
