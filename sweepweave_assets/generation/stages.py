"""Filling a batch's configs and prompts. Each keeps what a finished world was written from, and adds the rest."""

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
from sweepweave_assets.batch.finished import FIRST_EDITION, edition_of, finished, replaced, set_aside, whole
from sweepweave_assets.batch.premises import rows_left_out
from sweepweave_assets.batch.tables import CONFIGS, PROMPTS
from sweepweave_assets.configs import Config
from sweepweave_assets.generation.keeping import discard_damaged
from sweepweave_assets.generation.modes import MODES, writer_version
from sweepweave_assets.research import backgrounds

PROMPTING_VERSION = writer_version()


def write_configs(tables: Tables, batch_id: str, batch: Batch, run_id: str, edition: int = FIRST_EDITION) -> Path:
    """Store the batch's configs, and return the manifest that lists them. Worlds from a folder have none."""
    discard_damaged(tables, batch_id)
    kept = _behind_worlds(tables, CONFIGS, "config", batch_id, edition).values()
    chosen = [] if batch.worlds else (_of_sheet if batch.premises else _drawn)(tables, batch_id, batch, edition, kept)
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


def _drawn(tables: Tables, batch_id: str, batch: Batch, _edition: int, kept: Iterable[Row]) -> list[Row]:
    """Leave the configs of finished worlds at their positions, and draw the rest."""
    placed = {row["position"]: row for row in kept if row["position"] < batch.size}
    taken = {row["config_id"] for row in placed.values()}
    # The batch that `configs_from` names may be gone, so it is read only when a config is missing.
    configs = batch.configs(tables, batch_id) if len(placed) < batch.size else ()
    drawn = (config.to_row() for config in configs if config.config_id not in taken)
    return [placed.get(position) or next(drawn) for position in range(batch.size)]


def _of_sheet(tables: Tables, batch_id: str, batch: Batch, edition: int, kept: Iterable[Row]) -> list[Row]:
    """Give each finished world the config that it had, wherever its row now is in the sheet, and draw the rest."""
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
    configs = {} if batch.worlds else stored_configs(tables, batch_id, edition)
    kept = _behind_worlds(tables, PROMPTS, "prompt", batch_id, edition)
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


def _behind_worlds(tables: Tables, table: Table, part: str, batch_id: str, edition: int) -> dict[str, Row]:
    """The configs or prompts of the edition's finished worlds, as they were then."""
    done = set(finished(tables, batch_id, edition)["config_id"])
    stored = (row for row in whole(tables, table, batch_id) if row["config_id"] in done and edition_of(row) == edition)
    return {row["config_id"]: row for rows in (stored, replaced(tables, batch_id, edition, part)) for row in rows}


def _store(tables: Tables, table: Table, batch_id: str, rows: list[Row], compared: list[str]) -> None:
    """Make these the batch's rows, and write only those that differ."""

    def mark(row: Row) -> list[Any]:
        return [edition_of(row), *(row[name] for name in compared)]

    stored = {row["config_id"]: mark(row) for row in tables[table].rows(batch_id, ["config_id", "edition", *compared])}
    changed = [row for row in rows if stored.pop(row["config_id"], None) != mark(row)]
    if changed or stored:
        tables[table].upsert(batch_id, changed, key="config_id", remove=set(stored))


def stored_configs(tables: Tables, batch_id: str, edition: int) -> dict[str, Config]:
    rows = sorted(tables[CONFIGS].rows(batch_id), key=lambda row: row["position"])
    if {edition_of(row) for row in rows} != {edition}:
        raise BranchworkError(f"The configs of {batch_id} are missing or out of date; materialise `configs` first.")
    return {row["config_id"]: Config.from_row(row) for row in rows}
