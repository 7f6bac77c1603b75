"""No mistake loses a finished world, and what is replaced or deleted on purpose can be brought back."""

import json
import os

import dagster as dg
import pytest
from aiohttp import web

import branchwork
from branchwork.pipelines import PSYCHOHISTORY, SWEEPWEAVE
from branchwork_resources.batches.inbox import Memory
from branchwork_resources.orchestration.instance import open_instance
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.defs.inbox import inbox
from sweepweave_assets.search.transitions import TRANSITIONS
from tests.ferry import FERRY
from tests.tools.clients import tables

KEYS = "size: 3\nencounters: 5\ncharacters: 2\nthreshold: 0\nrewrites: 0\n"


async def broken(_body):
    return web.Response(status=500)


def stored():
    kinds = CONFIGS, PROMPTS, GENERATIONS
    accepted = (
        tables[CORPUS].scan("story").filter("accepted").select("world").sort("world").collect()["world"].to_list()
    )
    return [tables[table].scan("story").sort("config_id").collect().to_dicts() for table in kinds], accepted


@pytest.fixture
def story(cli, form_server, tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_ATTEMPTS", "1")
    (tmp_path / "story.yaml").write_text(KEYS)
    assert cli("run", tmp_path / "story.yaml", "--json").lines[0]["accepted"] == 3
    return stored()


def test_no_mistaken_command_costs_a_finished_world(story, spawn, form_server, tmp_path, home):
    def run(*arguments, **settings):
        environment = os.environ | {f"BRANCHWORK_{name}": str(value) for name, value in settings.items()}
        process = spawn("run", *arguments, "--json", env=environment | {"DAGSTER_HOME": ""})
        output, errors = process.communicate(timeout=900)
        [*_, worlds], accepted = stored()
        assert (worlds, accepted) == (story[0][2], story[1]) and "Traceback" not in errors
        return errors.splitlines()[-1] if process.returncode else json.loads(output)

    asked, form_server.fault = len(form_server.requests), broken
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "story.yaml").write_text("size: 5\nthemes: [exile, debt]")
    assert "would replace 3 finished worlds of story" in run(tmp_path / "other" / "story.yaml")
    assert "would drop 2 finished worlds of story" in run("story", "--size", 1)
    (inbox(tables).folder / "story.yaml").write_text("seed: 2")
    memory = Memory()
    [problem] = [found for now in (0, 60) for found in inbox(tables).look(memory, now, (), bool)]
    assert "story.yaml: This change would replace 3 finished worlds" in problem.cause

    # A new terminal, with another home, no server and another model.
    summary = run("story", HOME=tmp_path / "second", TABLES_URI=home / "tables", MODEL_URL="", MODEL="absent/model",
                  MILVUS_IDLE_SECONDS=1)  # fmt: skip
    assert (summary["worlds"], summary["reused"], summary["generated"]) == (3, 3, 0)
    assert len(form_server.requests) == asked and len(WorldBatches(tables).history("story")) == 1

    assert "Every world that this run tried for story failed (1 in all)" in run("story", "--size", 4)


def test_what_is_replaced_or_deleted_comes_back_with_no_model(story, cli, form_server, tmp_path, monkeypatch):
    assert "did you mean story?" in cli("run", "stroy", "--size", 9, ok=False).stderr
    (tmp_path / "story.yaml").write_text(KEYS.replace("3", "1") + "seed: 1")
    assert (
        cli("run", tmp_path / "story.yaml", "--replace", "--json").lines[0]["worlds"]
        == tables[CORPUS].count("story")
        == 1
    )

    monkeypatch.delenv("BRANCHWORK_MODEL_URL")
    monkeypatch.setattr("sweepweave_assets.generation.modes.DraftMode.opening", None)
    assert cli("batch", "delete", "story", "--json").lines[0]["worlds"] == 1
    assert (
        tables[GENERATIONS].batches()
        == tables[CORPUS].batches()
        == tables[TRANSITIONS].batches()
        == cli("batch", "list", "--json").lines
        == []
    )
    assert "`branchwork batch restore story` brings it back" in cli("run", "story", ok=False).stderr
    assert "is as version 1 was, with 3 finished worlds" in cli("batch", "restore", "story", 1).stdout
    assert stored() == story

    versions = cli("batch", "history", "story", "--json").lines
    assert [version["definition"] and version["definition"]["size"] for version in versions] == [3, 1, None, 3]
    assert versions[0]["model"] == versions[3]["model"] == story[0][2][0]["model"]
    assert versions[0]["prompt_version"] == story[0][2][0]["prompt_version"] is not None
    assert "seed: the default" in cli("batch", "history", "story").stdout
    assert [(line["batch_id"], line["worlds"]) for line in cli("batch", "list", "--json").lines] == [("story", 3)]
    assert cli("status", "--json").lines[0]["state"] == "done"

    frame = branchwork.worlds("story")
    assert frame["accepted"].to_list() == [True] * 3 and sorted(frame["world"]) == story[1]
    cli("batch", "delete", "story", "--forever")
    assert "There is no batch story" in cli("batch", "restore", "story", ok=False).stderr


def test_a_changed_definition_is_stale_and_status_tells_each_batch_apart(cli, form_server, tmp_path):
    from dagster._core.definitions.data_version import CachingStaleStatusResolver
    from dagster._core.loader import LoadingContextForTest

    def states():
        lines = cli("status", "--json").lines
        return lines, {(line["pipeline"], line["batch_id"]): line for line in lines if line["kind"] == "batch"}

    def configs_status(instance):
        graph = SWEEPWEAVE.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        return resolver.get_status(dg.AssetKey("configs"), "demo").name

    cli("batch", "add", "demo")
    with open_instance() as instance:
        instance.add_dynamic_partitions(SWEEPWEAVE.partitions.name, ["_test", "café"])
        assert states()[1]["sweepweave", "demo"]["state"] == "not run"
        job = SWEEPWEAVE.defs.resolve_job_def("build_corpus")
        job.execute_in_process(instance=instance, partition_key="demo", asset_selection=[dg.AssetKey("configs")])
        lines, batches = states()
        assert batches["sweepweave", "demo"]["state"] == "unfinished" and configs_status(instance) == "FRESH"
        assert [line["partition"] for line in lines if line["kind"] == "invalid_partition"] == ["_test", "café"]
        (tmp_path / "demo.yaml").write_text("size: 1\nmodel: absent")
        cli("batch", "add", tmp_path / "demo.yaml")
        assert configs_status(instance) == "STALE"

    assert (
        "demo: The model server does not serve absent" in cli("backfill", "build_corpus", "--failed", ok=False).stdout
    )
    PSYCHOHISTORY.store(tables).save("demo", PSYCHOHISTORY.store(tables).spec(seed=1))
    cli("forecast", "run", "demo", ok=False)
    batches = states()[1]
    assert "does not serve absent" in batches["sweepweave", "demo"]["error"]
    assert "has no cases" in batches["psychohistory", "demo"]["error"]


def test_a_run_that_is_stopped_while_scoring_is_unfinished(cli, form_server, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    keys = {"size": 1, "encounters": 5, "threshold": 6, "rewrites": 0}
    assert branchwork.run("story", keys)["generated"] == 1
    assert cli("run", "story", "--size", 3, "--estimate", "--json").lines[0]["worlds"] == 2
    with monkeypatch.context() as stopping:
        stopping.setattr("sweepweave_assets.defs.scoring.score_batch", interrupt)
        assert "was stopped before its end" in cli("run", "story", ok=False).stderr
    line = cli("status", "--json").lines[0]
    assert (line["state"], line["stage"], line["worlds"]) == ("unfinished", "scores", 1)
    assert cli("backfill", "build_corpus", "--failed").stdout == "story: done\n"


def test_the_python_api_takes_a_world_as_a_path_text_or_dict(tmp_path):
    (braced := tmp_path / "ferry {2}.json").write_bytes(FERRY.read_bytes())
    forms = FERRY, str(braced), FERRY.read_text(), json.loads(FERRY.read_text())
    assert len({json.dumps(branchwork.play(form, [0]).record()) for form in forms}) == 1
    assert branchwork.score(branchwork.repair(FERRY).text).score == branchwork.score(FERRY).score > 5
    with pytest.raises(branchwork.BranchworkError, match="did you mean 'size'"):
        branchwork.run("harbor", {"sise": 2})
    with pytest.raises(branchwork.BranchworkError, match="audience"):
        branchwork.score(FERRY, audience="teens")
