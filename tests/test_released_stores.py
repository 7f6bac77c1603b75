"""What a release stored opens in this one.

`0.1.0.tar.xz` holds the tables of `branchwork run demo`. `0.1.1.tar.xz` and `0.2.0.tar.xz` hold whole homes, and
`write_home.py` shows what is in them.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from fastapi.testclient import TestClient

from branchwork_resources.storage.vectors import Vectors
from lore_assets.web import create_app
from psychohistory_assets.cases.stored import splits_version, stored_splits
from psychohistory_assets.forecasting.adapters import choose_adapter
from psychohistory_assets.tables import CASES, FORECASTS, SPLITS
from psychohistory_assets.tables import SCORES as FORECAST_SCORES
from psychohistory_assets.training.checkpoints import current
from sweepweave_assets.batch.finished import REPLACED
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.research.passages import PASSAGES
from sweepweave_assets.scoring.table import SCORES
from sweepweave_assets.search.transitions import TRANSITIONS
from sweepweave_assets.storyworld import read_world
from sweepweave_assets.training.steps import examples
from sweepweave_assets.training.worlds import split_worlds
from tests.lore_assets.stand_ins import Scripted, ScriptedJudge
from tests.tools.clients import tables

HOMES = Path(__file__).with_name("fixtures") / "homes"
EDIT = "Fog took the far bank, and nobody said to turn back."


def unpack(release, home):
    shutil.unpack_archive(HOMES / f"{release}.tar.xz", home, filter="data")


@pytest.fixture
def demo(home):
    unpack("0.1.0", home)


@pytest.fixture(params=["0.1.1", "0.2.0"])
def released(home, request):
    unpack(request.param, home)


@pytest.fixture
def reviewed(home):
    """Return the three worlds of the batch `tales` in 0.2.0's home: rejected, edited, and with a rejection undone."""
    unpack("0.2.0", home)
    return sorted(row["world_id"] for row in tables[GENERATIONS].rows("tales", ["world_id"]))


def worlds(batch_id=None):
    return tables[GENERATIONS].scan(batch_id).select("world_id", "world", "run_id").sort("world_id").collect().rows()


def test_the_demos_worlds_are_exported_traced_and_reported(demo, cli, tmp_path):
    cli("export", "demo", "--to", tmp_path / "worlds")
    files = sorted(tmp_path.glob("worlds/*.json"))
    assert len(files) == 8 and not any(read_world(file).problems for file in files)
    [traced] = cli("lineage", files[0].stem, "--json").lines
    assert traced["generation"]["model"] == "HuggingFaceTB/SmolLM2-1.7B-Instruct" and traced["corpus"]["accepted"]
    [page] = cli("view", "demo", "--json").lines
    assert all(row["world_id"] in Path(page["path"]).read_text() for row in tables[CORPUS].rows("demo"))


def test_every_step_of_the_demos_drafts_can_be_trained_on(demo):
    split = split_worlds(tables, Training(batches=["demo"]))
    assert len(list(examples(tables, split.training + split.held_out))) == 8 * 18


def test_the_first_search_turns_the_axes_of_the_demos_transitions_round_and_changes_nothing_else(demo, cli):
    def stored():
        rows = tables[TRANSITIONS].scan("demo").drop("run_id", "basis", "conditions", "kind", "axis_reversed")
        return rows.unnest("operator").sort("transition_id").collect()

    before = stored()
    # In these worlds a positive number meant brave. It now means fearful, the axis's second word, as in all others.
    brave = before.filter(pl.col("property") == "Brave_Fearful", pl.col("delta") > 0)
    hits = cli("search", "--property", "Brave_Fearful", "--change", -0.2, "-n", 100, "--json").lines
    assert hits and {hit["transition_id"] for hit in hits} == set(brave["transition_id"])
    sign = pl.when(pl.col("type") == "Spool").then(1).otherwise(-1)
    assert before.height == 152
    assert stored().equals(before.with_columns(pl.col("state_before", "state_after", "delta") * sign))


def test_erasing_the_demo_removes_the_samples_that_its_release_put_in_the_log(demo, home):
    def sampled():
        return [path for path in home.glob("tables/**/_delta_log/*.json") if "minValues" in path.read_text()]

    assert sampled()
    for table in (CONFIGS, PROMPTS, GENERATIONS, SCORES, CORPUS, TRANSITIONS):
        tables[table].erase("demo")
        assert pl.read_delta(tables[table].uri).is_empty()
    assert not sampled() and not list(home.glob("tables/**/batch_id=demo"))


def test_every_value_in_a_homes_tables_is_read_as_it_was_stored(released):
    def holds(read, stored):
        if isinstance(stored, dict):
            return all(holds(read[name], value) for name, value in stored.items() if name != "folder_digest")
        if isinstance(stored, list):
            return len(read) == len(stored) and all(map(holds, read, stored))
        return read == stored or stored != stored

    of_worlds = CONFIGS, PROMPTS, GENERATIONS, SCORES, CORPUS, TRANSITIONS, PASSAGES
    for table in (*of_worlds, CASES, SPLITS, FORECASTS, FORECAST_SCORES):
        stored = pl.read_delta(tables[table].uri).sort("batch_id", maintain_order=True).to_dicts()
        assert stored and holds(tables[table].scan().collect().to_dicts(), stored), table.name
        assert holds([row for batch_id in tables[table].batches() for row in tables[table].rows(batch_id)], stored), (
            table.name
        )


def test_a_home_is_searched_rescored_and_exported_with_no_world_written_again(home, cli, form_server, tmp_path):
    unpack("0.1.1", home)
    before, scored = worlds(), list(tables[SCORES].rows("tales"))
    assert {line["batch_id"] for line in cli("batch", "list", "--json").lines} >= {"tales", "imported", "crises"}
    assert "tales" in cli("status", "--json").stdout
    [hit] = cli("search", "lying to an official", "--batch", "imported", "-n", 1, "--json").lines
    assert hit["option_text"] == "Swear that you carry nothing at all."
    assert cli("search", "baking", "--passages", "-n", 1, "--json").lines[0]["source"] == "bread.txt"

    [summary] = cli("run", "tales", "--json").lines
    assert (summary["generated"], summary["reused"], summary["accepted"]) == (0, 3, 3)
    assert (worlds(), form_server.requests) == (before, [])
    assert list(tables[SCORES].rows("tales")) == scored
    cli("backfill", "rescore", "tales")
    assert all(row["passages"] for row in tables[SCORES].rows("tales"))
    # Only the equal effects of the imported world get new vectors, which they share.
    dynamics, *others = cli("reindex", "--json").lines
    assert dynamics["removed"] - dynamics["added"] == 2 and [line["added"] for line in others] == [0, 0]
    cli("export", "--all", "--to", tmp_path / "worlds")
    assert len(list(tmp_path.glob("worlds/**/*.json"))) == 4


def test_a_homes_decisions_edit_and_undo_hold_in_export_search_and_lineage(reviewed, cli, tmp_path):
    rejected, edited, undone = reviewed
    cli("export", "tales", "--to", tmp_path / "worlds")
    assert sorted(file.stem for file in tmp_path.glob("worlds/*.json")) == [edited, undone]
    assert read_world(tmp_path / "worlds" / f"{edited}.json").encounters[0].text == EDIT
    hits = cli("search", "a lantern in the cellar", "--batch", "tales", "-n", 50, "--json").lines
    assert {hit["world_id"] for hit in hits} == {edited, undone}
    assert "Flat." in cli("lineage", rejected).stdout and "undone" in cli("lineage", undone).stdout


def test_a_homes_reviewed_batch_runs_again_with_no_world_written_again(reviewed, cli, form_server):
    before = worlds()
    [summary] = cli("run", "tales", "--json").lines
    assert (summary["generated"], summary["reused"], worlds(), form_server.requests) == (0, 3, before, [])
    corpus = {row["world_id"]: row for row in tables[CORPUS].rows("tales")}
    assert not corpus[reviewed[0]]["accepted"] and EDIT in corpus[reviewed[1]]["world"]


@pytest.mark.parametrize("batch_id", ["redone", "deleted"])
def test_a_homes_replaced_and_deleted_worlds_are_restored(reviewed, cli, form_server, batch_id):
    [set_aside] = (json.loads(row["generation"])["world"] for row in tables[REPLACED].rows(batch_id))
    assert set_aside not in [world for _, world, _ in worlds(batch_id)]
    cli("batch", "restore", batch_id)
    assert ([world for _, world, _ in worlds(batch_id)], form_server.requests) == ([set_aside], [])


def test_a_homes_unfinished_batch_is_finished(reviewed, cli, form_server):
    assert worlds("unfinished") == []
    cli("run", "unfinished")
    assert [row["status"] for row in tables[GENERATIONS].rows("unfinished")] == ["ok", "ok"]


def test_a_homes_forecasting_checkpoints_are_found(released, home):
    choice = choose_adapter(tables, "crises")
    assert choice.model.endswith("/tiny") and Path(choice.adapter).parent == home / "checkpoints/psychohistory/crises"
    sft, grpo = (
        current(tables, "crises", stage, splits_version(stored_splits(tables, "crises"))) for stage in ("sft", "grpo")
    )
    assert (grpo.parent, grpo.adapter, grpo.base_revision) == (sft.digest, choice.adapter, choice.revision)


def test_a_homes_story_is_found_in_lore(released):
    with TestClient(create_app(Vectors(), Scripted(), ScriptedJudge(), lambda *_: None)) as client:
        found = client.post("/api/context/retrieve", json={"query": "a book of accounts"}).json()["results"]
    assert [hit["text"].split()[1] for hit in found] == ["salt", "rowed"]
