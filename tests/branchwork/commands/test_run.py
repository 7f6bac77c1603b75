"""The main job from the command line: with a real model, and with real processes that are killed or compete."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from branchwork_resources.orchestration.instance import open_instance
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from tests.tools import engine_check
from tests.tools.clients import tables
from tests.tools.programs import eventually


@pytest.fixture
def batch_file(tmp_path):
    def write(name, more=""):
        (tmp_path / f"{name}.yaml").write_text(f"size: 2\nencounters: 5\ncharacters: 2\n{more}")
        return tmp_path / f"{name}.yaml"

    return write


def finished(process):
    output, errors = process.communicate(timeout=900)
    assert process.returncode == 0, errors
    return json.loads(output)


def test_a_real_model_writes_worlds_that_can_be_traced_exported_and_played(cli, batch_file, tmp_path, small_model):
    [summary] = cli("run", batch_file("real", "threshold: 0\nstyle: {words: 30}"), "--json").lines
    assert (summary["generated"], summary["reused"], summary["accepted"]) == (2, 0, 2)
    assert Path(summary["report"]).is_file()

    rows = list(tables[GENERATIONS].rows("real"))
    assert summary["decoded_tokens"] == sum(len(turn["token_ids"]) for row in rows for turn in row["turns"])
    for turn in rows[0]["turns"]:
        assert small_model.vocabulary.tokenizer.decode(turn["token_ids"][:-1]) == turn["completion"]
        assert 0 < sum(turn["forced"]) < len(turn["forced"]) == len(turn["token_ids"])

    cli("export", "real", "--to", tmp_path / "out")
    for row in rows:
        file = tmp_path / "out" / f"{row['world_id']}.json"
        assert not list(engine_check.problems(json.loads(file.read_text())))
        assert cli("play", file, "--choices", "0,1,0", "--json").lines[0]["encounters"][-1].startswith("ending")

    [traced] = cli("lineage", rows[0]["world_id"], "--json").lines
    assert traced["config"]["config_id"] == traced["prompt"]["config_id"] == rows[0]["config_id"]
    assert traced["generation"]["revision"] == small_model.revision
    assert traced["generation"]["sampling"]["temperature"] == 0.4
    with open_instance() as instance:
        assert instance.get_run_by_id(traced["generation"]["run_id"]).is_success
    assert small_model.revision in cli("lineage", rows[0]["world_id"][:8]).stdout
    assert "There is no world" in cli("lineage", "0000dead", ok=False).stderr

    [stricter] = cli("run", batch_file("real", "threshold: 6\nstyle: {words: 30}"), "--json").lines
    assert [stricter[key] for key in ("generated", "reused", "accepted", "decoded_tokens")] == [0, 2, 0, 0]
    assert all("under the threshold of 6" in " ".join(row["reasons"]) for row in tables[CORPUS].rows("real"))


def test_after_a_kill_a_rerun_asks_only_for_what_is_missing(cli, spawn, batch_file, form_server, monkeypatch):
    answered = 12
    monkeypatch.setenv("BRANCHWORK_MODEL_CONCURRENCY", "1")
    form_server.fault = lambda _body: asyncio.sleep(600 if len(form_server.requests) > answered else 0.05)
    process = spawn("run", batch_file("cut"), "--size", 3)
    eventually(lambda: len(form_server.requests) > answered, "the model to stall")
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(2)
    process.kill()
    process.wait()

    before = [json.dumps(body) for body in form_server.requests[:answered]]
    form_server.fault, form_server.requests = None, []
    [summary] = cli("run", "cut", "--json").lines
    after = [json.dumps(body) for body in form_server.requests]
    rows = tables[GENERATIONS].scan("cut").collect()
    assert summary["reused"] >= 1
    assert summary["reused"] + summary["generated"] == rows["config_id"].n_unique() == rows.height == 3
    assert len({*before, *after}) == len(before) + len(after) == rows["turns"].list.len().sum()


def test_two_batches_start_at_once_on_new_tables_and_a_rerun_leaves_the_other(cli, spawn, batch_file, form_server):
    names = ["north", "south"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    processes = [spawn("run", batch_file(name), "--json", env=environment) for name in names]
    assert [finished(process)["generated"] for process in processes] == [2, 2]
    assert (
        [tables[GENERATIONS].count(name) for name in names] == [tables[CORPUS].count(name) for name in names] == [2, 2]
    )

    def others():
        return [tables[table].scan(names[1:]).sort("world_id").collect().to_dicts() for table in (GENERATIONS, CORPUS)]

    before = others()
    assert cli("run", batch_file("north", "seed: 1"), "--size", 1, "--replace", "--json").lines[0]["generated"] == 1
    assert tables[CORPUS].count("north") == 1
    assert others() == before


def test_plain_dagster_materialises_a_batch_that_was_added(cli, batch_file, form_server):
    printed = cli("batch", "add", batch_file("plain")).stdout.splitlines()[-1]
    variable, program, *arguments = shlex.split(printed)
    environment = os.environ | dict([variable.split("=", 1)])
    ran = subprocess.run([Path(sys.executable).with_name(program), *arguments], env=environment, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    assert tables[CORPUS].count("plain") == 2 and cli("status", "--json").lines[0]["state"] == "done"


def test_a_failure_is_one_sentence(cli, batch_file, form_server):
    failed = cli("run", batch_file("lost", "model: absent"), "--json", ok=False)
    assert failed.stdout == ""
    assert failed.stderr.splitlines()[-1].startswith("Error: The model server does not serve absent; set")
    assert "Traceback" not in failed.stderr
