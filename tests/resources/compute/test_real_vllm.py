"""A real vLLM on this CPU, started as a generation step starts it and as it stands in a cluster."""

import os
import sys

import pytest

from branchwork_resources.compute import vllm_server
from branchwork_resources.models.judge import Judge, Question, first_token_request
from branchwork_resources.models.language import Request, Sampling
from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from branchwork_resources.training.merging import merge
from tests.conftest import SMALL_MODEL
from tests.resources.models.language.test_real_servers import AWKWARD, CAPITAL, CHAT, assert_has_the_adapter
from tests.tools.clients import models
from tests.tools.programs import TOOLS, answers, eventually, free_ports, running, tail

pytestmark = pytest.mark.services
ON_A_CPU = {
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
}


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """The environment in which `vllm` is the CPU build, whose libraries no other program sees."""
    assert list(TOOLS.glob("vllm/vllm_cpu-*")), "vLLM's CPU build is not installed; run scripts/install-services.sh"
    folder = tmp_path_factory.mktemp("vllm")
    own = ON_A_CPU | {"PYTHONPATH": TOOLS / "vllm", "VLLM_CACHE_ROOT": folder, "VLLM_CONFIG_ROOT": folder}
    settings = " ".join(f"{name}='{value}'" for name, value in own.items())
    (folder / "vllm").write_text(f"#!/bin/sh\n{settings} exec '{sys.executable}' -m vllm.entrypoints.cli.main \"$@\"\n")
    (folder / "vllm").chmod(0o755)
    return {
        "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
        # On a CPU, vLLM 0.32 crashes if it has to split a seeded prompt, so the prompts here stay under this limit.
        "BRANCHWORK_VLLM_ARGUMENTS": "--enforce-eager --max-num-seqs 16 --max-num-batched-tokens 512",
        "BRANCHWORK_VLLM_MEMORY": "0.1",
        "BRANCHWORK_MODEL_CONTEXT": "4096",
    }


@pytest.fixture(scope="module")
def standing(variables, tmp_path_factory):
    [port], log = free_ports(1), tmp_path_factory.mktemp("standing") / "vllm.log"
    own = {"MODEL": SMALL_MODEL, "VLLM_LORA_RANK": "8", "HOME": str(log.parent)}
    environment = os.environ | variables | {f"BRANCHWORK_{name}": value for name, value in own.items()}
    environment["BRANCHWORK_VLLM_ARGUMENTS"] += f" --port {port}"
    with running([sys.executable, "-m", vllm_server.__name__], log, env=environment) as server:
        eventually(
            lambda: server.poll() is not None or answers(f"http://127.0.0.1:{port}/health"), lambda: tail(log), 600
        )
        assert server.poll() is None, tail(log, 60)
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture
def served(standing, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_URL", standing)
    monkeypatch.delenv("BRANCHWORK_JUDGE_URL", raising=False)


def test_a_steps_own_server_serves_a_merged_checkpoint(variables, adapter, tmp_path, monkeypatch, home):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    merged = merge(SMALL_MODEL, None, str(adapter), tmp_path / "merged")
    with vllm_server.serving(Settings(), locate(str(merged)), None) as client, client.open() as model:
        [theirs] = model.complete([first_token_request(CAPITAL.messages())])
    assert_has_the_adapter(theirs, adapter)
    assert "Application startup complete" in next((home / "logs").iterdir()).read_text()


def test_a_standing_server_holds_replies_to_their_form_and_schema(served):
    schema = {"type": "object", "properties": {"calm": {"type": "boolean"}}, "required": ["calm"]}
    with models.open() as model:
        replies = model.complete(Request(CHAT, Sampling(max_tokens=200), AWKWARD, seed=seed) for seed in range(3))
        replies += model.complete(
            [Request(CHAT, Sampling(max_tokens=50), schema=schema | {"additionalProperties": False})]
        )
        assert (model.backend, model.context_length, list(model.dropped)) == ("vllm", 4096, [])
        assert model.exact_tokens("The tide is out.") == 5
    assert [reply.error for reply in replies] == [None] * 4


def test_it_judges_by_the_probabilities_that_the_model_has_in_process(served, small_model):
    with models.judge() as judge, Judge(small_model) as embedded:
        [theirs, too_long], [ours] = judge.ask([CAPITAL, Question("word " * 5000, "Well?")]), embedded.ask([CAPITAL])
        assert judge.method == "logprobs"
    assert theirs.probabilities == pytest.approx(ours.probabilities, abs=0.15)
    assert too_long.probabilities is None
