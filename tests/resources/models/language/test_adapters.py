"""An adapter that cannot be applied is an error on either back end. The base model never answers in its place."""

import json
import shutil

import pytest
import torch
from aiohttp import web
from safetensors.torch import load_file, save_file

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Request, Sampling
from branchwork_resources.models.pretrained import locate
from tests.conftest import SMALL_MODEL
from tests.tools.clients import models
from tests.tools.form_server import FormServer

WEIGHTS, CONFIG = "adapter_model.safetensors", "adapter_config.json"


def configured(**changes):
    return lambda folder: (folder / CONFIG).write_text(json.dumps(json.loads((folder / CONFIG).read_text()) | changes))


def of_another_width(folder):
    save_file({name: torch.ones(2, 2) for name in load_file(folder / WEIGHTS)}, folder / WEIGHTS)


SEEN_IN_THE_FOLDER = {
    "no LoRA adapter": lambda folder: (folder / WEIGHTS).unlink(),
    "was trained on maker/other": configured(base_model_name_or_path="maker/other"),
    "another revision": configured(revision="0" * 40),
    "adapter_config.json in .* is damaged": lambda folder: (folder / CONFIG).write_text('{"r": '),
}
SEEN_IN_THE_WEIGHTS = {
    "does not fit": of_another_width,
    "weights in .* are damaged": lambda folder: (folder / WEIGHTS).write_bytes(b"cut short"),
}


@pytest.fixture
def folder(adapter, tmp_path):
    return shutil.copytree(adapter, tmp_path / "adapter")


def ask(model, folder=None):
    question = [{"role": "user", "content": "Name a bird."}]
    return model.complete([Request(question, Sampling(max_tokens=4), adapter=folder and str(folder))])[0]


@pytest.mark.parametrize("cause", [*SEEN_IN_THE_FOLDER, *SEEN_IN_THE_WEIGHTS])
def test_in_process(small_model, folder, cause):
    (SEEN_IN_THE_FOLDER | SEEN_IN_THE_WEIGHTS)[cause](folder)
    with pytest.raises(BranchworkError, match=cause):
        ask(small_model, folder)
    assert ask(small_model).text


def test_an_adapters_reply_is_the_same_alone_and_in_any_batch(small_model, adapter, tmp_path):
    """Each copy of the adapter has a cache of its own, so every batch computes the prompt anew."""

    def first_reply(count):
        copy = str(shutil.copytree(adapter, tmp_path / str(count)))
        chats = ([{"role": "user", "content": f"{n} gulls flew by. What then?"}] for n in range(count))
        return small_model.complete(Request(chat, Sampling(max_tokens=8), adapter=copy) for chat in chats)[0]

    alone, among_others = first_reply(1), first_reply(5)
    assert (alone.text, alone.logprobs) == (among_others.text, among_others.logprobs)


@pytest.mark.parametrize("cause", SEEN_IN_THE_FOLDER)
def test_a_server_is_never_asked(form_server, folder, cause):
    SEEN_IN_THE_FOLDER[cause](folder)
    with models.open(revision=locate(SMALL_MODEL).revision) as model, pytest.raises(BranchworkError, match=cause):
        ask(model, folder)
    assert not form_server.requests


@pytest.mark.parametrize("status", [200, 400, 404])
def test_a_server_that_does_not_list_the_adapter_after_loading_it(folder, monkeypatch, status):
    async def load(_request):
        return web.Response(status=status)

    server = FormServer()
    server.app.router.add_post("/v1/load_lora_adapter", load)
    with server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        with models.open() as model, pytest.raises(BranchworkError, match="vLLM did not load the adapter"):
            ask(model, folder)
    assert not server.requests


def test_a_server_that_cannot_switch_adapters(form_server, folder, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_DIALECT", "llamacpp")
    with models.open() as model, pytest.raises(BranchworkError, match="Only vLLM"):
        ask(model, folder)
    assert not form_server.requests
