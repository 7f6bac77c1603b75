"""Servers that really go away and come back."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from branchwork.server.models import SharedModels
from branchwork_resources.models.client import Models
from branchwork_resources.storage.vectors import Vectors
from lore_assets.web import create_app
from tests.lore_assets.stand_ins import streamed
from tests.tools.form_server import FormServer
from tests.tools.programs import eventually, free_ports, listening, running


@contextmanager
def app():
    with SharedModels(Models()) as models, TestClient(create_app(Vectors(), models, models.models.judge)) as client:
        yield client


def write(client, text):
    return client.post("/api/story/edit", json={"final_text": text}).raise_for_status().json()["embedding_id"]


def faults(client):
    return {name: value for name, value in client.get("/health").json().items() if value in (False, "degraded")}


def test_writing_goes_on_while_the_model_is_away(monkeypatch):
    [port] = free_ports(1)
    monkeypatch.setenv("BRANCHWORK_MODEL_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("BRANCHWORK_MODEL_ATTEMPTS", "1")
    with app() as client:

        def suggest():
            return client.post("/api/story/suggest", json={"user_prompt": "A tide"})

        def described():
            return client.post("/api/lore/extract", json={"wait": True})

        with FormServer(dialect="groq", port=port, fault=streamed):
            assert suggest().json()["suggestion"] == "The tide came in."
        write(client, "“Row,” said Odile.")
        assert client.post("/api/lore/extract").json()["characters"][0]["name"] == "Odile"
        eventually(lambda: "descriptions" in client.get("/api/story/status").json()["problems"], "the problem")
        for refused in (suggest(), described(), client.post("/api/story/canonicalize")):
            assert refused.status_code == 503
            assert "BRANCHWORK_MODEL_URL" in refused.json()["detail"]
        assert faults(client) == {"status": "degraded", "model_ok": False}
        with FormServer(dialect="groq", port=port):
            assert faults(client) == {}
            assert described().json()["model_calls"]


@pytest.mark.services
def test_writing_and_search_go_on_while_milvus_is_away_and_an_empty_one_is_filled_again(monkeypatch, tmp_path):
    [port] = free_ports(1)
    monkeypatch.setenv("BRANCHWORK_MILVUS_URI", f"http://127.0.0.1:{port}")

    @contextmanager
    def milvus(folder):
        program = Path(sys.executable).with_name("milvus-lite")
        command = [program, "server", "--data-dir", tmp_path / folder, "--host", "127.0.0.1", "--port", port]
        with running(command, tmp_path / "milvus.log"):
            eventually(lambda: listening(port), "Milvus")
            yield

    def best(query):
        return client.post("/api/context/retrieve", json={"query": query, "top_k": 1}).json()["results"][0]["text"]

    with app() as client:
        index = client.app.state.studio.index
        with milvus("first"):
            before = write(client, "A walrus played the trumpet.")
            eventually(lambda: index.collection.ids() == {before}, "the index")
        during = write(client, "The boat was painted blue.")
        assert faults(client) == {"status": "degraded", "milvus_connected": False}
        assert best("Which animal made music?") == "A walrus played the trumpet."
        assert best("What colour is the vessel?") == "The boat was painted blue."
        with milvus("second"):
            eventually(lambda: index.collection.ids() == {before, during}, "the index to catch up")
            assert faults(client) == {}
