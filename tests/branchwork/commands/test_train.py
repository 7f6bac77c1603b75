"""The loop: generate, filter, train, and generate from the checkpoint."""

import json
import shutil
from pathlib import Path

import pytest
from aiohttp import web

from branchwork.commands import train
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.training.tables import METRICS, REGISTRY
from tests.ferry import ferry
from tests.resources.training.lessons import make_tiny_model
from tests.tools.clients import tables
from tests.tools.form_server import FormServer, completion
from tests.tools.stored_batch import judged, store_batch

SHORT = """
training:
  held_out_steps: 1
  evaluation_worlds: 2
  judge: maker/judge
  judging: server
  sft: {max_steps: 2, accumulation: 1}
  grpo: {iterations: 1, prompts: 1, group_size: 4, rollouts: server}
"""


@pytest.fixture
def vllm(monkeypatch):
    """A mock that takes adapters as vLLM does. It stands in for sampling, and the training is real."""
    server = FormServer(context=16384)
    server.cards.append(server.cards[0] | {"id": "maker/judge"})

    async def load(request):
        server.cards.append({"id": (await request.json())["lora_name"], "parent": server.cards[0]["id"]})
        return web.Response()

    server.app.router.add_post("/v1/load_lora_adapter", load)
    with server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        yield server


def batch_file(folder, name, text):
    (folder / f"{name}.yaml").write_text(text)
    return folder / f"{name}.yaml"


@pytest.mark.slow
def test_a_checkpoint_learns_from_one_batch_and_writes_the_next(cli, vllm, judge_server, tmp_path, monkeypatch):
    cli("run", batch_file(tmp_path, "first", "size: 2\nencounters: 5\ncharacters: 2" + SHORT))
    assert not tables[REGISTRY.tables["sft"]].count("first")
    assert judge_server.questions
    judge_server.questions.clear()

    [early] = cli("train", "first", "--preset", "laptop", "--stop-after", "sft", "--json").lines
    assert (early["grpo"], early["best"], list(early["evaluation"])) == (None, "sft", ["base", "sft"])
    [result] = cli("train", "first", "--json").lines
    sft, grpo = result["sft"], result["grpo"]
    assert sft["heldout_loss_after"] < sft["heldout_loss_before"]
    assert 0 < grpo["reward_before"] <= 1 and 0 < grpo["reward_after"] <= 1
    assert all(Path(stage["path"], "adapter_model.safetensors").is_file() for stage in (sft, grpo))
    assert [row["worlds"] for row in result["evaluation"].values()] == [2, 2, 2]
    assert {f"adapter-{stage['checkpoint'].split('@')[1]}" for stage in (sft, grpo)} < {
        r["model"] for r in vllm.requests
    }
    turns = {
        (r["model"].startswith("adapter-"), len(r["messages"]) > 2) for r in vllm.requests if "judge" not in r["model"]
    }
    assert turns == {(False, True), (True, False)}, "only a model that was not trained is shown the example"
    logged = {row["measure"] for row in tables[METRICS["grpo"]].rows("first")}
    assert logged >= {"reward", "mark", "gain", "habit_cost", "cut_off", "kl"}
    qualities = {stage: result["evaluation"][stage]["quality"] for stage in ("sft", "grpo")}
    assert qualities[result["best"]] == max(qualities.values())
    assert result["evaluation"][result["best"]]["against"]["base"]["judge"] == "maker/judge"
    # Two pairs in both orders. If GRPO did better, the pairs of the first evaluation were others.
    assert sum(request["model"] == "maker/judge" for request in vllm.requests) == {"sft": 4, "grpo": 8}[result["best"]]
    assert not judge_server.questions, "the quick scorer asks no judge"
    assert {row["scorer"] for row in result["evaluation"].values()} == {"quick"}
    report = Path(result["report"]).read_text()
    assert f"{result['best'].upper()} against base" in report and "the quick scorer" in report

    asked = len(vllm.requests)
    assert sft["path"] in cli("train", "first").stdout
    assert len(vllm.requests) == asked

    monkeypatch.delenv("BRANCHWORK_MODEL_URL")
    written = []
    for writer in ("", "checkpoint: first/grpo"):
        short = f"size: 1\nrewrites: 0\nsampling: {{max_tokens: 60}}\nstyle: {{notes: Be brief.}}\n{writer}"
        assert "cut off at 60 tokens" in cli("run", batch_file(tmp_path, "next", short), ok=False).stderr
        written += tables[GENERATIONS].rows("next")
    plain, tuned = written
    assert plain["turns"][0]["messages"][-1] == tuned["turns"][0]["messages"][-1]
    assert plain["turns"][0]["completion"] != tuned["turns"][0]["completion"]
    [traced] = cli("lineage", tuned["world_id"], "--json").lines
    assert [(c["stage"], c["trained_on"][0]["batch"]) for c in traced["checkpoints"]] == [
        ("grpo", "first"),
        ("sft", "first"),
    ]

    shutil.rmtree(grpo["path"])
    assert "There is no checkpoint first/grpo" in cli("run", "next", ok=False).stderr


@pytest.mark.slow
def test_whole_files_train_too_and_a_stage_that_learns_nothing_fails(cli, vllm, tmp_path):
    async def always_the_ferry(body):
        return None if body["model"] == "maker/judge" else completion(json.dumps(ferry()))

    student = make_tiny_model(tmp_path / "tiny")
    vllm.fault, vllm.cards[0]["id"] = always_the_ferry, student
    tiny_world = ferry() | {"encounters": ferry()["encounters"][-1:]}
    WorldBatches(tables).register(
        str(batch_file(tmp_path, "files", f"mode: json\nencounters: 5{SHORT}  model: {student}\n  scorer: batch"))
    )
    store_batch("files", [judged(name, world=tiny_world, config=None, mode="import", turns=[]) for name in "AB"])
    run = cli("train", "files", "--json", ok=False)
    [result] = run.lines
    assert (result["sft"]["examples"], result["sft"]["failed_checks"]) == (1, [])
    assert result["grpo"]["reward_after"] > 0.5
    assert len(result["grpo"]["failed_checks"]) == 2
    assert "The weights did not change" in run.stderr


@pytest.mark.parametrize("judged", [False, True])
def test_nothing_is_claimed_of_a_second_judge_that_did_not_run(capsys, judged):
    sft = {"base_model": "m", "steps": 1, "examples": 1, "too_long": 0, "path": "p"}
    sft |= {"heldout_loss_before": 2, "heldout_loss_after": 1}
    wins = {"judge_wins": 0.25, "judge_wins_interval": [0, 1]} if judged else {}
    row = {
        "accepted": 1,
        "worlds": 1,
        "score": 5,
        "interval": None,
        "tokens_per_accepted": 9,
        "scorer": "batch" if judged else "quick",
        "against": {"base": wins},
    }
    train._describe({"sft": sft, "grpo": None, "evaluation": {"sft": row}, "beats_teacher": False, "report": "r"})
    printed = capsys.readouterr().out
    assert ("Wins by the judge" in printed) == ("does not beat" in printed) == judged
    assert ("No second judge" in printed) == ("the quick scorer" in printed) != judged


def test_a_batch_that_was_never_run_is_named(cli):
    assert "make it with `branchwork run demo`" in cli("train", "demo", ok=False).stderr
