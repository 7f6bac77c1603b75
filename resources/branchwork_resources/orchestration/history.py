"""Erasing a batch from Dagster's history, where previews and logs hold some of its text."""

import shutil
import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any

import dagster as dg

# Dagster can wipe a whole asset, but has no public way to wipe one partition.
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable, AssetKeyTable, SqlEventLogStorageTable

from branchwork_resources.orchestration.runs import PARTITION_TAG


def plans_any_of(instance: dg.DagsterInstance, run: dg.DagsterRun, keys: Collection[dg.AssetKey]) -> bool:
    """Return whether a run was to materialize any of these assets. Two pipelines may share a batch's name."""
    planned = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED)
    return any(entry.get_dagster_event().asset_key in keys for entry in planned)


def erase_history(instance: dg.DagsterInstance, keys: Collection[dg.AssetKey], batch_id: str) -> None:
    """Delete a batch's runs and its events for these assets, and leave no copy in an SQLite file's free pages."""
    runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: batch_id}))
    run_ids = [run.run_id for run in runs if plans_any_of(instance, run, keys)]
    storage: Any = instance.event_log_storage
    events, assets, checks = SqlEventLogStorageTable, AssetKeyTable, AssetCheckExecutionsTable
    latest = [
        (record.asset_entry, record.asset_entry.last_materialization)
        for record in instance.get_asset_records(list(keys))
    ]
    cached = [entry.asset_key for entry, event in latest if event and event.get_dagster_event().partition == batch_id]
    of_batch = events.c.asset_key.in_([key.to_string() for key in keys]) & (events.c.partition == batch_id)
    with storage.index_connection() as connection:
        connection.execute(checks.delete().where(checks.c.run_id.in_(run_ids)))
        connection.execute(events.delete().where(of_batch))
        of_cached = assets.c.asset_key.in_([key.to_string() for key in cached])
        connection.execute(assets.update().where(of_cached).values(last_materialization=None, last_run_id=None))
    with storage.run_connection("") as connection:  # SQLite keeps the events that had no run in a file of their own.
        connection.execute(events.delete().where(of_batch))
    for key in keys:
        storage.wipe_asset_cached_status(key)
    for run_id in run_ids:
        instance.delete_run(run_id)
        shutil.rmtree(Path(instance.storage_directory(), run_id), ignore_errors=True)
    history = Path(instance.root_directory, "history")
    for path in (history / "runs.db", *(history / "runs" / f"{name}.db" for name in ("index", "", *run_ids))):
        if path.exists():
            with closing(sqlite3.connect(path, timeout=60)) as database:
                database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
