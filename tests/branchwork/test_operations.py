"""No batch or decision is lost, whatever is run, killed, restored or deleted, and in whatever order."""

import asyncio
import json
import random
import sys
import threading
from subprocess import run as run_program

import dagster as dg
import pytest

import branchwork
from branchwork.operations import spending_reporter
from branchwork.pipelines import PSYCHOHISTORY, SWEEPWEAVE
from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import COMMAND_TAG, PARTITION_TAG
from branchwork_resources.progress import written_tokens
from psychohistory_assets.batch import ForecastBatches
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import accepted_worlds
from sweepweave_assets.training.tables import EVALUATIONS
from tests.tools.clients import tables
from tests.tools.programs import eventually

KEYS = {"size": 2, "encounters": 5, "characters": 2, "threshold": 0, "rewrites": 0}


def worlds(batch_id="story"):
    return {row["world_id"]: row["world"] for row in tables[GENERATIONS].rows(batch_id, ["world_id", "world"])}


def versions():
    return WorldBatches(tables).history("story")


def test_a_second_delete_never_erases_the_forecasting_batch_of_the_same_name(cli):
    WorldBatches(tables).save("both", Batch(size=1))
    ForecastBatches(tables).save("both", PSYCHOHISTORY.store(tables).spec(seed=1))
    cli("batch", "delete", "both", "--forever")
    assert "There is no batch both" in cli("batch", "delete", "both", "--forever", ok=False).stderr
    assert ForecastBatches(tables).current("both")
    cli("batch", "delete", "both", "--forever", "--pipeline", "psychohistory")
    assert not ForecastBatches(tables).history("both")


def test_a_runs_tokens_are_reported_before_any_world_is_stored_and_without_those_of_earlier_runs(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_PRICE_PROMPT_TOKENS", "1000")
    monkeypatch.setenv("BRANCHWORK_PRICE_DECODED_TOKENS", "2000")
    old = {"world_id": "a", "run_id": "old", "prompt_tokens": 9000, "decoded_tokens": 9000}
    tables[GENERATIONS].replace("story", [old])
    report = spending_reporter(tables, "story")
    written_tokens.update(prompt=1000, decoded=500)
    assert report() == "Writing has taken 1,500 tokens so far, costing 2.00."
    tables[GENERATIONS].upsert("story", [old | {"world_id": "b", "run_id": "by a shard"}], "world_id")
    assert "18,000 tokens" in report()


def test_an_empty_batch_file_is_refused(cli, tmp_path):
    (tmp_path / "blank.yaml").write_text("# size: 3\n")
    assert "blank.yaml is empty" in cli("run", tmp_path / "blank.yaml", ok=False).stderr
    assert not WorldBatches(tables).ids()


def test_a_run_that_died_before_it_started_holds_nothing_up(cli):
    WorldBatches(tables).save("story", Batch(size=1))
    gone = run_program([sys.executable, "-c", "import os; print(os.getpid())"], capture_output=True, text=True).stdout
    with open_instance() as instance:
        job = SWEEPWEAVE.defs.resolve_job_def(SWEEPWEAVE.job)
        run = instance.create_run_for_job(job, tags={PARTITION_TAG: "story", COMMAND_TAG: gone.strip()})
        assert run.status == dg.DagsterRunStatus.NOT_STARTED
    cli("batch", "delete", "story")


def test_deleting_keeps_all_for_a_restore_and_deleting_for_good_keeps_no_text(cli, form_server, home):
    premise = "Quillfeather the zeppelin inspector loses her licence"
    branchwork.run("story", KEYS | {"premise": premise})
    branchwork.run("copy", {"configs_from": "story", "threshold": 0, "rewrites": 0})
    tables[EVALUATIONS].replace("story", [{"writer": "base", "world": premise}])
    first, copies = worlds(), worlds("copy")
    cli("batch", "delete", "story")
    assert not worlds()
    cli("batch", "restore", "story")
    assert worlds() == first and tables[EVALUATIONS].count("story") == 1

    cli("batch", "delete", "story", "--forever")
    cli("batch", "delete", "copy")
    cli("batch", "restore", "copy")
    assert worlds("copy") == copies
    cli("batch", "delete", "copy", "--forever")
    titles = [json.loads(text)["storyworld_title"] for text in first.values()]
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if any(text.encode() in path.read_bytes() for text in (premise, *titles))] == []
    assert not [path for path in files if "batch_id=" in str(path)]


def test_all_batches_are_rescored_where_dagster_has_no_history(cli, form_server, tmp_path, monkeypatch):
    branchwork.run("story", KEYS | {"size": 1})
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "new-dagster"))
    assert cli("backfill", "rescore", "--all").stdout == "story: done\n"


def test_a_new_threshold_makes_the_corpus_stale_and_not_the_generations(cli, form_server, tmp_path):
    from dagster._core.definitions.data_version import CachingStaleStatusResolver
    from dagster._core.loader import LoadingContextForTest

    branchwork.run("story", KEYS | {"size": 1})
    (tmp_path / "story.yaml").write_text(json.dumps(KEYS | {"size": 1, "threshold": 4}))
    cli("batch", "add", tmp_path / "story.yaml")
    with open_instance() as instance:
        graph = SWEEPWEAVE.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        states = [resolver.get_status(dg.AssetKey(name), "story").name for name in ("generations", "corpus")]
    assert states == ["FRESH", "STALE"]


class Held:
    """A fault for the mock server that holds every request until it is released."""

    def __init__(self):
        self.asked, self.released = threading.Event(), threading.Event()

    async def __call__(self, _body):
        self.asked.set()
        while not self.released.is_set():
            await asyncio.sleep(0.05)


def kill_while_writing(spawn, form_server, *arguments, meanwhile=lambda: None):
    form_server.fault = held = Held()
    process = spawn(*arguments)
    try:
        assert held.asked.wait(300), process.communicate()
        meanwhile()
    finally:
        process.kill()
        process.wait()
        form_server.fault = None
        held.released.set()


def test_a_replacement_excludes_other_commands_and_is_finished_by_repeating_it(cli, spawn, form_server):
    def all_are_refused():
        for command in (["batch", "delete", "story"], ["batch", "restore", "story"], ["run", "story", "--replace"]):
            assert "is at work on story" in cli(*command, ok=False).stderr

    branchwork.run("story", KEYS)
    first = worlds()
    kill_while_writing(spawn, form_server, "run", "story", "--replace", meanwhile=all_are_refused)
    assert cli("run", "story", "--replace", "--json").lines[0]["generated"] == 2
    assert len(versions()) == 2 and not set(worlds().values()) & set(first.values())

    restoring = spawn("batch", "restore", "story")
    eventually(lambda: len(versions()) == 3, lambda: "the restore never began", seconds=300)
    restoring.kill()
    restoring.wait()
    assert versions()[-1].unfinished
    cli("batch", "restore", "story")
    assert worlds() == first and len(versions()) == 3


class Expected:
    """What a user may expect of one batch: the worlds of each version, and which of them people rejected."""

    def __init__(self):
        self.versions, self.rejected = [], set()

    @property
    def worlds(self):
        return self.versions[-1] if self.versions else None


@pytest.mark.services
@pytest.mark.parametrize("seed", [1, 2])
def test_random_sequences_of_commands_lose_nothing(seed, cli, spawn, form_server, tmp_path):
    chance, expected = random.Random(seed), Expected()

    def write(*options, keeps, killed=False):
        before = expected.worlds
        if killed:
            kill_while_writing(spawn, form_server, "run", "story", *options)
        cli("run", "story", *options)
        now = worlds()
        assert before.items() <= now.items() if keeps else not before.keys() & now.keys()
        expected.versions += [now] * (now != before)

    def restore():
        number = chance.choice([n for n, version in enumerate(expected.versions, 1) if version])
        cli("batch", "restore", "story", number)
        expected.versions.append(expected.versions[number - 1])

    def delete():
        cli("batch", "delete", "story")
        expected.versions.append({})

    def review():
        world_id = chance.choice(sorted(expected.worlds))
        cli("review", world_id, "--undo" if world_id in expected.rejected else "--reject")
        expected.rejected ^= {world_id}

    def export():
        cli("export", "story", "--to", tmp_path / "out", ok=bool(expected.worlds.keys() - expected.rejected))
        if wanted := expected.worlds.keys() - expected.rejected:
            assert {path.stem for path in (tmp_path / "out").glob("*.json")} == wanted

    actions = {
        "run": lambda: write(keeps=True),
        "resize": lambda: write("--size", len(expected.worlds) + 1, keeps=True),
        "replace": lambda: write("--replace", keeps=False),
        "kill": lambda: write("--replace", keeps=False, killed=True),
        **{action.__name__: action for action in (restore, delete, review, export)},
    }
    branchwork.run("story", KEYS)
    expected.versions.append(worlds())
    done = []
    for name in chance.sample([*actions, "review", "export", "restore"], 11):
        for step in [name] if expected.worlds else ["restore", name]:
            done.append(step)
            actions[step]()
            assert worlds() == expected.worlds, done
            assert len(versions()) == len(expected.versions), done
            in_corpus = {row["world_id"] for row in accepted_worlds(tables)}
            assert in_corpus == expected.worlds.keys() - expected.rejected, done
