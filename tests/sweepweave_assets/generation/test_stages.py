import json
import os
import shutil
from types import SimpleNamespace

import pytest
from aiohttp import web

from branchwork_resources.batches.files import parse_spec
from branchwork_resources.digest import derive_seed
from branchwork_resources.errors import BranchworkError
from branchwork_resources.files import write_text
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS, PROMPTS
from sweepweave_assets.defs.generation import MIX_TAG, _write
from sweepweave_assets.generation.modes import DraftMode
from sweepweave_assets.generation.stages import write_configs, write_prompts
from sweepweave_assets.generation.whole_file import template
from sweepweave_assets.generation.writing import generate_batch, in_turn
from sweepweave_assets.storyworld import schema_problems
from tests.tools import engine_check
from tests.tools.clients import models, tables, vectors
from tests.tools.form_server import MODEL, completion


def generate(run_id="first", replace=False, mix=False, **options):
    """The stages as their assets call them."""
    batch = Batch(**{"size": 3, "encounters": 5, "rewrites": 0} | options)
    edition = WorldBatches(tables).save("tales", batch, replace=replace, mix=mix).edition
    write_configs(tables, "tales", batch, run_id, edition)
    write_prompts(tables, models, vectors, "tales", batch, run_id, edition)
    run = SimpleNamespace(run_id=run_id, tags={MIX_TAG: "true"} if mix else {})
    here = SimpleNamespace(
        shards=lambda _: 1, run_shards=lambda _context, _step, *call, **given: in_turn(*call, **given)
    )
    done = _write(SimpleNamespace(partition_key="tales", run=run), tables, models, here)
    return done["generated"], done["reused"]


def rows():
    return tables[GENERATIONS].scan("tales").sort("config_id").collect()


def test_a_rerun_asks_nothing_and_a_larger_batch_only_for_its_new_worlds(form_server):
    assert generate() == (3, 0)
    before, asked, commits = (
        rows(),
        len(form_server.requests),
        [tables[t].version() for t in (CONFIGS, PROMPTS, GENERATIONS)],
    )
    assert generate("second", threshold=3) == (0, 3)
    assert len(form_server.requests) == asked
    assert rows().equals(before) and [tables[table].version() for table in (CONFIGS, PROMPTS, GENERATIONS)] == commits
    assert all(turn["grammar"] for turn in before["turns"][0])
    assert generate("third", size=5) == (2, 3)
    assert sorted(rows()["run_id"]) == ["first"] * 3 + ["third"] * 2


@pytest.mark.parametrize(
    "damage", [shutil.rmtree, lambda folder: os.truncate(folder / "sweepweave/tales.sqlite", 5000)]
)
def test_the_table_stands_in_for_a_lost_or_damaged_journal(form_server, home, damage):
    async def refuse_endings(body):
        return web.Response(status=400) if "Write the ending" in body["messages"][-1]["content"] else None

    form_server.fault = refuse_endings
    with pytest.raises(BranchworkError, match="Every world"):
        generate()
    damage(home / "journals")
    form_server.fault, form_server.requests = None, []
    assert generate("second") == (3, 0) and len(form_server.requests) == 3 * 2


def test_replacing_worlds_with_nothing_changed_gives_new_ones(form_server):
    generate(size=1)
    before = rows()["world"].to_list()
    assert generate("second", size=1, replace=True) == (1, 0) and rows()["world"].to_list() != before


def test_the_journal_stands_in_for_a_damaged_table(form_server, home):
    generate()
    before = rows()["world"].to_list()
    for file in (home / "tables" / "sweepweave").glob("[cpg]*/batch_id=tales/*.parquet"):
        os.truncate(file, 100)
    assert generate("second") == (0, 3) and rows()["world"].to_list() == before


def test_a_new_release_keeps_finished_worlds_with_their_configs_and_prompts(form_server, monkeypatch):
    generate()
    before = [tables[table].scan("tales").collect() for table in (CONFIGS, PROMPTS, GENERATIONS)]
    monkeypatch.setattr("sweepweave_assets.configs.space.derive_seed", lambda *parts: derive_seed("newer", *parts))
    monkeypatch.setattr(DraftMode, "opening", lambda _self: [{"role": "user", "content": "A new prompt."}])
    assert generate("second", size=4) == (1, 3)
    for table, old in zip((CONFIGS, PROMPTS, GENERATIONS), before, strict=True):
        assert (
            tables[table].scan("tales").filter(run_id="first").sort("config_id").collect().equals(old.sort("config_id"))
        )


def test_writers_are_mixed_only_when_asked(form_server, monkeypatch):
    generate()
    form_server.cards.append({"id": "other", "owned_by": "vllm"})
    monkeypatch.setenv("BRANCHWORK_MODEL", "other")
    assert generate(size=4) == (1, 3) and set(rows()["model"]) == {MODEL}
    del form_server.cards[0]
    with pytest.raises(BranchworkError, match=f"are by {MODEL} .* does not serve"):
        generate(size=5)
    with monkeypatch.context() as new_terminal, pytest.raises(BranchworkError, match="names no server"):
        new_terminal.delenv("BRANCHWORK_MODEL_URL")
        generate(size=5)
    with pytest.raises(BranchworkError, match="would replace 4 finished worlds"):
        generate(size=5, model="other")
    assert generate(size=5, mix=True) == (1, 4) and sorted(rows()["model"]) == [MODEL] * 4 + ["other"]
    assert generate(size=5, replace=True) == (5, 0) and set(rows()["model"]) == {"other"}


def test_only_a_change_that_decides_a_world_is_refused(form_server):
    generate()
    for change in ({"sampling": {"temperature": 0.5}}, {"mode": "json"}, {"seed": 1}, {"checkpoint": "a/sft"}):
        with pytest.raises(BranchworkError, match="would replace 3 finished worlds"):
            generate(**change)
    assert generate(model=MODEL, sampling={"max_tokens": 900}, spools=(2, 5), training={"preset": "h100"}) == (0, 3)
    before = rows()
    assert generate(size=1, replace=True) == (0, 1) and rows().height == 1
    assert generate(size=3) == (0, 3) and rows().equals(before)


def test_a_failure_never_displaces_a_finished_world(form_server):
    generate()
    before, spoilt = rows(), form_server.requests[0]["messages"]

    async def fault(body):
        return web.Response(status=400) if body["messages"] == spoilt else None

    form_server.fault = fault
    generate("second", sampling={"temperature": 0.5}, replace=True)
    assert sorted(rows()["run_id"]) == ["first", "second", "second"] and set(rows()["status"]) == {"ok"}
    form_server.fault = None
    assert generate("third", sampling={"temperature": 0.5}) == (1, 2)
    WorldBatches(tables).restore("tales")
    assert generate("fourth") == (0, 3) and rows().equals(before)


def test_a_run_whose_new_worlds_all_fail_fails(form_server):
    async def refuse(_body):
        return web.Response(status=400)

    for size, statuses in ((2, ["error"] * 2), (3, ["ok"] * 2)):
        form_server.fault = refuse
        with pytest.raises(BranchworkError, match="Every world that this run tried"):
            generate(size=size)
        assert rows()["status"].to_list() == statuses
        form_server.fault = None
        generate(size=size)


@pytest.mark.parametrize("file", [None, "size: 1\nencounters: 5"])
def test_a_batch_from_before_definitions_were_stored_loses_nothing(form_server, home, file):
    generate()
    WorldBatches(tables).forget("tales")
    shutil.rmtree(home / "migrations")  # Release 0.1.1 left none.
    if file:
        write_text(home / "batches" / "sweepweave" / "tales.yaml", file)
        assert (WorldBatches(tables).load("tales").size, WorldBatches(tables).current("tales").model) == (3, MODEL)
    else:
        with pytest.raises(BranchworkError, match=r"would replace 3 finished worlds of tales, which release 0\.1\.1"):
            WorldBatches(tables).register("tales")
    assert generate() == (0, 3)


@pytest.mark.parametrize(
    ("response", "status", "asked_again"),
    [
        (lambda: completion("Scene: You", "length"), "truncated", 1),
        (lambda: completion("No."), "invalid", 1),
        (lambda: web.Response(status=400), "error", 1),
    ],
)
def test_a_step_that_fails_twice_fails_one_row(form_server, response, status, asked_again):
    spoilt = []

    async def fault(body):
        if "Write the last scene" in body["messages"][-1]["content"] and spoilt[:1] in ([], [body["messages"]]):
            spoilt.append(body["messages"])
            return response()

    form_server.fault = fault
    generate()
    [failed] = [row for row in rows().to_dicts() if row["status"] != "ok"]
    assert (failed["status"], failed["world"], failed["turns"][-1]["status"]) == (status, None, status)
    assert failed["error"].endswith("(step scene_3)")
    form_server.fault = None
    assert generate("second") == (asked_again, 3 - asked_again)
    assert list(rows()["status"]).count("ok") == 2 + asked_again


@pytest.mark.parametrize(("mode", "context"), [("draft", 512), ("json", 4096)])
def test_a_config_too_large_for_the_context_is_never_sent(form_server, mode, context):
    form_server.cards[0]["max_model_len"] = context
    with pytest.raises(BranchworkError, match="context"):
        generate(mode=mode)
    assert not form_server.requests
    assert all("context" in error for error in rows()["error"])


def test_json_mode_shows_a_correct_template_and_stores_the_file_without_its_fence(form_server):
    async def fault(_body):
        return completion(f"Here it is:\n```json\n{template()}\n```\nEnjoy.")

    assert not list(engine_check.problems(json.loads(template()))) + schema_problems(json.loads(template()))
    assert '"consequence_id":"ending_3"' in template()
    form_server.fault, form_server.cards[0]["max_model_len"] = fault, 32768
    generate(mode="json")
    assert set(rows()["world"]) == {template()}
    request = form_server.requests[0]
    assert template() in request["messages"][0]["content"]
    assert "second person" in request["messages"][1]["content"]
    assert (request["temperature"], request["top_p"], request["max_tokens"]) == (0.8, 0.95, 8000)


def test_the_manifest_lists_the_stored_configs():
    manifest = write_configs(tables, "tales", Batch(size=4), "first")
    listed = [json.loads(line) for line in manifest.read_text().splitlines()]
    assert (
        listed
        == tables[CONFIGS].scan("tales").sort("position").drop("position", "edition", "run_id").collect().to_dicts()
    )


def test_prompts_for_other_configs_are_refused_and_the_rows_stay(form_server):
    generate()
    write_configs(tables, "tales", Batch(seed=9), "second", 2)
    with pytest.raises(BranchworkError, match="materialise `prompts` first"):
        generate_batch(tables, models, "tales", "second", {}, edition=2)
    assert rows().height == 3


def test_a_batch_borrows_all_of_anothers_configs_with_their_seeds():
    write_configs(tables, "lender", Batch(size=3, style={"person": "first"}), "run")
    write_configs(
        tables,
        "borrower",
        WorldBatches(tables).completed(parse_spec(Batch, {"Configs from": "lender"}, source="borrower")),
        "run",
    )
    lent, borrowed = (
        tables[CONFIGS].scan(name).drop("batch_id").collect().sort("position") for name in ("lender", "borrower")
    )
    assert borrowed.height == 3 and borrowed.equals(lent)
    with pytest.raises(BranchworkError, match="4 configs of lender, which has 3"):
        write_configs(tables, "greedy", Batch(configs_from="lender", size=4), "run")
