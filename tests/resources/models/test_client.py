"""Which model judges, where it runs, and whose key it is sent."""

import asyncio
import json

import dagster as dg
import pytest
from aiohttp import web

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models import judge_choice
from branchwork_resources.models.client import Models
from branchwork_resources.models.defaults import JUDGE_MODEL, PINNED, QUICK_WRITER_MODEL
from branchwork_resources.models.judge import Question
from branchwork_resources.models.language import Request, Sampling
from branchwork_resources.models.pretrained import locate
from branchwork_resources.orchestration.services import ModelResource
from branchwork_resources.settings import Settings
from tests.conftest import SMALL_MODEL
from tests.tools.form_server import FormServer, completion

ICE = Question("", "Is ice cold? Answer Yes or No.")


def client(**settings):
    return Models(Settings(**{"model": None, "judge_model": None, "judge_url": None} | settings))


@pytest.mark.parametrize(
    ("settings", "writer", "judge"),
    [
        ({}, None, JUDGE_MODEL),
        ({"model": QUICK_WRITER_MODEL}, None, JUDGE_MODEL),
        ({}, "maker/small", JUDGE_MODEL),
        ({"model": QUICK_WRITER_MODEL}, "maker/large", "maker/large"),
        ({"judge_model": "maker/small"}, "maker/large", "maker/small"),
        ({"model_url": "http://127.0.0.1:1/v1"}, "served", "served"),
        ({"model_url": "http://127.0.0.1:1/v1"}, None, None),
        ({"model": "maker/large", "judge_url": "http://127.0.0.1:1/v1"}, None, None),
    ],
)
def test_the_writer_judges_unless_it_is_too_small_or_another_is_named(monkeypatch, settings, writer, judge):
    monkeypatch.setattr(judge_choice, "download_bytes", {"maker/small": 8e9, "maker/large": 16e9}.get)
    assert client(**settings).judge_name(writer) == judge


def test_a_trained_model_is_judged_by_its_base(monkeypatch, tmp_path):
    monkeypatch.setattr(judge_choice, "download_bytes", lambda name: 16e9)
    record = {"format_version": 1, "stage": "sft", "digest": "d", "base_model": "maker/large", "base_revision": "r"}
    empty = {"whole_model": True, "parent": None, "data": {}, "settings": {}, "versions": {}, "metrics": {}}
    (tmp_path / "training.json").write_text(json.dumps(record | empty | {"history": []}))
    assert client().judge_name(str(tmp_path)) == "maker/large"


@pytest.mark.parametrize(
    ("name", "small"),
    [("llama3.2:3b", True), (SMALL_MODEL, True), ("Qwen3-30B-A3B", False), (JUDGE_MODEL, False), ("gpt-4o", False)],
)
def test_a_served_models_size_is_read_from_its_name(name, small):
    assert judge_choice.sounds_small(name) == small


class Keyed(FormServer):
    async def _models(self, request):
        self.key = request.headers.get("Authorization")
        return await super()._models(request)


@pytest.mark.parametrize(("key", "sent"), [(None, None), ("judges", "Bearer judges")])
def test_the_judges_server_never_gets_the_writers_key_and_its_answers_are_kept(form_server, key, sent):
    with Keyed(model="critic") as server:
        models = client(model="scribe", model_api_key="writers", judge_url=server.url, judge_api_key=key)
        for _ in range(2):
            with models.judge("scribe") as judge:
                assert (judge.name, server.key) == ("critic", sent) and judge.ask([ICE])[0].probabilities
    assert len(server.questions) == 1


@pytest.mark.parametrize(("status", "setting"), [(401, "API_KEY"), (503, "URL"), (404, "MODEL")])
def test_a_judges_server_that_cannot_be_opened_is_reported_with_the_judges_settings(status, setting):
    class Refusing(FormServer):
        async def _models(self, request):
            return web.Response(status=status)

    with Refusing() as server, pytest.raises(BranchworkError, match=f"BRANCHWORK_JUDGE_{setting}") as raised:
        client(judge_url=server.url, model_attempts=1).judge()
    assert "BRANCHWORK_MODEL" not in str(raised.value)


def test_the_writer_and_the_judge_of_one_run_share_its_cap(form_server, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_CAP_TOKENS", "3000")
    monkeypatch.delenv("BRANCHWORK_JUDGE_URL", raising=False)
    form_server.fault = lambda body: asyncio.sleep(0, completion("word " * 1500, probabilities={"No": 0.9, "Yes": 0.1}))

    @dg.op
    def write(model: ModelResource):
        with model.open() as writer:
            writer.complete([Request(ICE.messages(), Sampling(max_tokens=1500))])

    @dg.op(ins={"after": dg.In(dg.Nothing)})
    def score(model: ModelResource):
        with model.judge() as judge, pytest.raises(BranchworkError, match="BRANCHWORK_CAP_TOKENS"):
            judge.ask([Question("word " * 900, ICE.question)])

    job = dg.job(name="both", resource_defs={"model": ModelResource()})(lambda: score(write()) and None)
    assert job.execute_in_process().success and job.execute_in_process().success
    assert len(form_server.requests) == 2


def test_a_default_model_is_found_at_its_pinned_revision():
    assert locate(SMALL_MODEL).revision == PINNED[SMALL_MODEL].revision
