"""The verifiers environment, run by verifiers' own command against a server on this machine."""

import asyncio
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from aiohttp import web

from sweepweave_assets.configs import Config
from sweepweave_assets.scoring.scorer import open_scorer
from tests.conftest import SMALL_MODEL
from tests.tools.clients import models
from tests.tools.form_server import answer, completion

pytest.importorskip("verifiers")


def replying(finish_reason):
    """The mock's answers, with the fields that verifiers insists on."""

    async def reply(body):
        plain = json.loads(completion(answer(body), finish_reason).text)
        return web.json_response(plain | {"id": "1", "created": 0})

    return reply


@pytest.fixture(autouse=True)
def whole_replies(form_server):
    form_server.fault = replying("stop")


def play(server, folder, mode="draft", **harness):
    """One episode in this process, as its trace."""
    import verifiers.v1 as vf
    from verifiers.v1.utils.loaders import load_environment

    from sweepweave_env.taskset import StoryworldEnvConfig

    (folder / "small.yaml").write_text(f"encounters: 5\nmode: {mode}")
    config = StoryworldEnvConfig(
        taskset={"id": "sweepweave-env", "batch": folder / "small.yaml"},
        agent={"harness": {"id": "sweepweave-env", **harness}, "runtime": {"type": "subprocess"}},
    )
    env, client = load_environment(config), vf.EvalClientConfig(base_url=server.url, api_key_var="NO_KEY")

    async def episode():
        async with env.serving():
            context = vf.ModelContext(model=SMALL_MODEL, client=client, sampling=vf.SamplingConfig())
            return await env.run_episode(next(iter(env.taskset)), context)

    [trace] = asyncio.run(episode()).traces
    assert trace.ok, trace.errors
    return trace


@pytest.mark.services
def test_vf_eval_scores_a_drafted_world_with_the_rubric(form_server, tmp_path):
    (tmp_path / "small.yaml").write_text("encounters: 5")
    command = f"""sweepweave-env -m {SMALL_MODEL} -n 1 --no-push --no-rich --client.base-url {form_server.url}
        --client.api-key-var NO_KEY --env.taskset.batch small.yaml --env.agent.runtime.type subprocess
        --env.agent.harness.id sweepweave-env --env.agent.harness.grammar vllm"""
    program = Path(sys.executable).with_name("vf-eval")
    run = subprocess.run([program, *command.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    [saved] = tmp_path.rglob("traces.jsonl")
    [trace] = json.loads(saved.read_text())["traces"]
    with open_scorer(models) as scorer:
        verdict = scorer.score_world(trace["info"]["world"], Config.from_row(trace["task"]["data"]["world_config"]))
    assert trace["rewards"]["rubric"]["score"] == pytest.approx(verdict.score, abs=1e-3)
    assert trace["metrics"]["schema_valid_share"] == 1
    assert len(form_server.requests) > 5
    assert all("structured_outputs" in body and "seed" not in body for body in form_server.requests)


def test_with_no_grammar_the_form_is_spelt_out_and_chatter_earns_little(form_server, tmp_path):
    trace = play(form_server, tmp_path)
    prompts = [body["messages"][-1]["content"] for body in form_server.requests]
    assert any("\nTitle: ..." in prompt for prompt in prompts)
    assert ": (one of: he | she | they)" in prompts[0]
    assert len(trace.branches) == len(prompts)
    assert trace.reward < 4.5


@pytest.mark.parametrize("mode", ["draft", "json"])
def test_a_reply_that_is_cut_off_fails_the_world(form_server, tmp_path, mode):
    form_server.fault = replying("length")
    trace = play(form_server, tmp_path, mode, grammar="vllm")
    assert (trace.reward, len(form_server.requests)) == (0, 1)
    assert "cut off" in trace.info["problems"][0]


def test_the_prime_rl_source_is_a_valid_environment_that_stays_on_this_machine():
    import sweepweave_env
    from sweepweave_env.taskset import StoryworldEnvConfig

    settings = tomllib.loads(Path(sweepweave_env.__file__).with_name("prime_rl.toml").read_text())
    assert "inference" in settings and settings["orchestrator"]["group_size"] > 1
    config = StoryworldEnvConfig(**settings["orchestrator"]["train"]["source"][0]["env"])
    assert config.agent_harnesses()["agent"].id == "sweepweave-env"
    assert len({task.data.id for task in sweepweave_env.StoryworldTaskset(config.taskset)}) == 1600
    assert StoryworldEnvConfig().agent.runtime.type == "subprocess"


def test_tasks_go_round_a_sheet_of_premises(tmp_path):
    from sweepweave_env.taskset import StoryworldTaskset, StoryworldTasksetConfig

    premises = ["A fox loses her way home.", "Two rivals share one boat."]
    (tmp_path / "ideas.csv").write_text("\n".join(["premise", *premises]))
    (tmp_path / "sheet.yaml").write_text("premises: ideas.csv")
    tasks = StoryworldTaskset(StoryworldTasksetConfig(id="sweepweave-env", batch=tmp_path / "sheet.yaml", size=3))
    assert [task.data.world_config.premise for task in tasks] == [*premises, premises[0]]
