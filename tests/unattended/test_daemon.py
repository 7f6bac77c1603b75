"""Sensors, campaigns and backfills under a real daemon. A mock server writes the worlds; all else is real."""

import asyncio
import json
import shutil
import threading

import dagster as dg
import psutil
import pytest
import yaml

from branchwork_resources.orchestration.runs import PARTITION_TAG
from branchwork_resources.storage.vectors import stop_server
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.campaigns import campaign
from sweepweave_assets.corpus import CORPUS, pending_reviews
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.search.transitions import TRANSITIONS
from tests.tools import stores
from tests.tools.clients import tables
from tests.tools.daemon import PATIENCE, daemon
from tests.tools.programs import ROOT

pytestmark = pytest.mark.services

SMALL = {"characters": 2, "properties": 2, "encounters": 5, "spools": 2}


def runs(instance, *statuses):
    return instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus[name] for name in statuses] or None))


def test_dropped_files_launch_once_a_campaign_stops_at_its_target_and_a_review_is_applied(
    home, tmp_path, monkeypatch, form_server, cli
):
    monkeypatch.setenv("BRANCHWORK_SENSOR_SECONDS", "5")
    monkeypatch.setenv("BRANCHWORK_SETTLE_SECONDS", "0")
    inbox, cases = home / "inbox" / "sweepweave", home / "inbox" / "psychohistory"
    (inbox / "ferry").mkdir(parents=True)
    cases.mkdir()
    shutil.copy(ROOT / "tests" / "fixtures" / "worlds" / "ferry.json", inbox / "ferry")
    (inbox / "broken.yaml").write_text("themes: [exile, ")
    # Too few cases to split, so that the run ends before it trains.
    demo = (ROOT / "psychohistory_assets" / "batches" / "demo_cases.jsonl").read_text()
    (cases / "one.jsonl").write_text(demo.splitlines(keepends=True)[0])
    (tmp_path / "four.yaml").write_text(yaml.safe_dump({"target": 4, "batch_size": 2, "at_once": 2, "batch": SMALL}))
    cli("campaign", "start", tmp_path / "four.yaml")
    with daemon("sweepweave", "psychohistory") as (instance, wait_for):
        wait_for(lambda: campaign.load(tables, "four").state != "running")
        wait_for(lambda: {"ferry", "one"} <= {run.tags[PARTITION_TAG] for run in runs(instance)})
        wait_for(lambda: all(run.is_finished for run in runs(instance)))
        launched = sorted((run.job_name, run.tags[PARTITION_TAG]) for run in runs(instance))
        lines = cli("status", "--json").lines

        [ferry] = tables[CORPUS].rows("ferry", ["world_id"])
        actions.decide(tables, StoredWorld(tables, "ferry", ferry["world_id"]), "reject")
        wait_for(lambda: not pending_reviews(tables) and not tables[TRANSITIONS].count("ferry"))
        wait_for(lambda: len(runs(instance, "SUCCESS", "FAILURE")) == len(runs(instance)))
        [applying] = runs(instance)[: -len(launched)]
        assert applying.is_success and {"phase_index", "report"} <= {key.path[-1] for key in applying.asset_selection}
    entries = {line.get("batch_id") or line["kind"]: line for line in lines}
    written = [("build_corpus", f"four-{number:04}") for number in range(1, entries["campaign"]["batches"] + 1)]
    assert launched == [("build_corpus", "ferry"), *written, ("train_forecaster", "one")]
    assert (entries["campaign"]["state"], entries["total"]["daemon"]) == ("met", True)
    assert 4 <= entries["campaign"]["accepted"] < 4 + 2
    assert (entries["ferry"]["state"], entries["ferry"]["accepted"]) == ("done", 1)
    assert (entries["one"]["cases"], entries["one"]["stages"]["cases"]) == (1, "done")
    assert "broken.yaml, line 1 is not valid YAML" in entries["inbox_problem"]["cause"]


def stored_rows():
    """What the tables hold, less when and by which run it was written."""
    found = {}
    for table in (CONFIGS, PROMPTS, GENERATIONS, SCORES, CORPUS, TRANSITIONS):
        rows = tables[table].scan().drop("run_id", "seconds", strict=False).collect().to_dicts()
        found[table.name] = sorted(json.dumps(row, sort_keys=True) for row in rows)
    return found


def test_a_backfill_with_a_killed_worker_ends_like_a_clean_run(home, tmp_path, monkeypatch, form_server, cli, spawn):
    """The backfill runs on PostgreSQL and S3, and the clean run on the embedded stores with no daemon."""
    files = [tmp_path / f"batch-{number}.yaml" for number in range(8)]
    for file in files:
        file.write_text(yaml.safe_dump(SMALL | {"size": 1}))
    with monkeypatch.context() as clean:
        clean.setenv("BRANCHWORK_HOME", str(tmp_path / "clean"))
        clean.setenv("DAGSTER_HOME", str(tmp_path / "clean" / "dagster"))
        try:
            cli("backfill", "build_corpus", *files)
        finally:
            stop_server(tmp_path / "clean" / "vectors")
        expected, needed = stored_rows(), len(form_server.requests)
    assert all(expected.values())

    # Each world's opening is answered and its later steps are held, so that the kill falls in the middle of one.
    openings = [row["messages"] for row in map(json.loads, expected[PROMPTS.name])]
    released, held = threading.Event(), []

    async def hold(body):
        if body["messages"] not in openings and not released.is_set():
            held.append(body)
            while not released.is_set():
                await asyncio.sleep(0.1)

    monkeypatch.setenv("BRANCHWORK_SENSOR_SECONDS", "60")
    monkeypatch.setenv("BRANCHWORK_MODEL_TIMEOUT", str(PATIENCE))
    form_server.fault = hold
    form_server.requests.clear()
    (tmp_path / "s3").mkdir()
    with stores.postgres() as database, stores.s3(tmp_path / "s3") as bucket:
        for name, value in (database | bucket).items():
            monkeypatch.setenv(name, value)
        with daemon("sweepweave") as (instance, wait_for):
            command = spawn("backfill", "build_corpus", *files, "--json")

            def all_four_are_held():
                assert command.poll() is None, command.communicate()
                return sum(body["messages"] in openings for body in form_server.requests) >= 4 <= len(held)

            wait_for(all_four_are_held)
            wait_for(lambda: len(runs(instance, "STARTED", "QUEUED")) == 8)
            assert (len(runs(instance, "STARTED")), len(runs(instance, "QUEUED"))) == (4, 4)
            victim = runs(instance, "STARTED")[0]
            [start] = instance.all_logs(victim.run_id, of_type=dg.DagsterEventType.RUN_START)
            psutil.Process(start.dagster_event.pid).kill()
            released.set()
            output, errors = command.communicate(timeout=PATIENCE)
            assert command.returncode == 0, output + errors
            assert "Postgres" in type(instance.run_storage).__name__
            assert [run.run_id for run in runs(instance, "FAILURE")] == [victim.run_id]
            assert len(runs(instance, "SUCCESS")) == 8
            assert [backfill.status.name for backfill in instance.get_backfills()] == ["COMPLETED_SUCCESS"]
        assert stored_rows() == expected
    assert not (home / "tables").exists()
    assert needed < len(form_server.requests) <= needed + len(held)
