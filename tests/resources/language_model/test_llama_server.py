"""The server back end against a real llama-server with a real model."""

import json
import sys
import urllib.request
from contextlib import suppress

import pytest

from resources.language_model import Request, Sampling, open_model
from resources.pretrained import locate
from sweepweave_assets.batch import BATCHES, Batch
from sweepweave_assets.configs import ConfigSpace
from sweepweave_assets.drafting import Draft
from sweepweave_assets.generation.modes import step_request
from sweepweave_assets.generation.stages import generate_batch, write_configs, write_prompts
from sweepweave_assets.tables import GENERATIONS
from tests.tools import engine_check
from tests.tools.form_server import MODEL
from tests.tools.programs import ROOT, eventually, free_ports, program, running, tail

pytestmark = pytest.mark.services
PREMISE = Draft(next(ConfigSpace(characters=2).draw(1, 0, "llama"))).pending()[0]


def ready(url):
    with suppress(OSError):
        return urllib.request.urlopen(f"{url}/health").status == 200


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder, [port] = tmp_path_factory.mktemp("llama"), free_ports(1)
    weights, log, url = folder / "model.gguf", folder / "log", f"http://127.0.0.1:{port}"
    with running([sys.executable, ROOT / "tests/tools/smollm2_gguf.py", locate(MODEL).folder, weights], log) as convert:
        assert convert.wait() == 0, tail(log)
    options = ["--host", "127.0.0.1", "--port", port, "--ctx-size", 8192, "--parallel", 4, "--alias", MODEL]
    with running([program("llama-server"), "--model", weights, "--threads", 1, *options], log):
        eventually(lambda: ready(url), lambda: tail(log))
        yield f"{url}/v1"


@pytest.fixture(autouse=True)
def settings(address, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_URL", address)


def test_a_whole_world_is_written_under_its_grammar():
    BATCHES.save("llama", batch := Batch(size=1, encounters=5, characters=2))
    write_configs("llama", batch, "run")
    write_prompts("llama", batch, "run")
    generate_batch("llama", "run", {})
    [row] = GENERATIONS.rows("llama")
    assert (row["status"], row["error"], row["backend"]) == ("ok", None, "llamacpp")
    assert not list(engine_check.problems(json.loads(row["world"])))
    assert row["file_tokens"] > row["decoded_tokens"] > 0
    assert row["cached_tokens"] > 0


def test_a_server_that_ignores_the_grammar_is_caught(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_MODEL_DIALECT", "vllm")
    short = [{"role": "user", "content": "What is the capital of France?"}]
    with open_model() as model:
        [reply] = model.complete([Request(short, Sampling(temperature=0), PREMISE.form)])
    assert reply.status == "invalid"


def test_a_reply_that_is_cut_off_says_so():
    with open_model() as model:
        [reply] = model.complete([step_request(PREMISE, Sampling(max_tokens=6), 0)])
    assert (reply.status, reply.decoded_tokens) == ("truncated", 6)


def test_a_reply_streams():
    pieces = []
    with open_model() as model:
        reply = model.submit(step_request(PREMISE, Sampling(), 0), pieces.append).result()
    assert reply.ok
    assert len(pieces) > 10
    assert "".join(pieces) == reply.text
