"""A real vLLM on this CPU, started as a generation step starts it and as it stands in a cluster."""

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
from tests.tools.vllm_cpu import cpu_variables, standing_vllm

pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    return cpu_variables(tmp_path_factory.mktemp("vllm"))


@pytest.fixture(scope="module")
def standing(variables, tmp_path_factory):
    with_adapters = variables | {"BRANCHWORK_VLLM_LORA_RANK": "8"}
    with standing_vllm(with_adapters, SMALL_MODEL, tmp_path_factory.mktemp("standing")) as url:
        yield url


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
