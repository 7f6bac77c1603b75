import sys
from types import SimpleNamespace

import pytest
from aiohttp import web

from branchwork.doctor import checks
from branchwork_resources.models.pretrained import locate
from tests.conftest import SMALL_MODEL
from tests.resources.training.lessons import make_tiny_model
from tests.tools.form_server import FormServer
from tests.tools.programs import free_ports


def results(cli, *options, ok=True):
    return {line["check"]: line for line in cli("doctor", "--json", *options, ok=ok).lines}


def test_a_sound_machine_passes_every_check(cli, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_JUDGE_MODEL", SMALL_MODEL)
    locate(SMALL_MODEL)
    found = results(cli)
    assert list(found) == ["device", "model", "judge", "memory", "disk", "tables", "milvus"]
    assert "in process, with a context of 8,192" in found["model"]["found"]


def test_triton_needs_a_compiler_and_pythons_headers(monkeypatch, tmp_path):
    def found():
        return checks.run_check("compiler", lambda: checks.compiler(None))

    monkeypatch.setattr("sysconfig.get_path", lambda name: str(tmp_path))
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    assert found().remedy.startswith("install gcc")
    monkeypatch.setenv("CC", sys.executable)
    assert found().remedy == "install python3-dev."
    (tmp_path / "Python.h").touch()
    assert found().ok


class Refusing(FormServer):
    async def _chat(self, _request):
        return web.json_response({"error": {"message": "This model only embeds"}}, status=400)


def test_each_failure_has_its_remedy_and_hides_no_other(cli, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BRANCHWORK_DEVICE", "cuda:99")
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "file" / "tables"))
    monkeypatch.setenv("BRANCHWORK_MILVUS_URI", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**8))
    monkeypatch.setattr("shutil.disk_usage", lambda folder: SimpleNamespace(free=10**8))
    with Refusing() as server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        monkeypatch.setenv("BRANCHWORK_JUDGE_URL", server.url)
        found = results(cli, "--full", ok=False)
    assert [(line["ok"], bool(line["remedy"])) for line in found.values()] == [(False, True)] * 7
    assert "This model only embeds" in found["model"]["found"]


@pytest.mark.services
def test_the_full_check_trains_and_leaves_the_home_as_it_was(cli, monkeypatch, home, tmp_path):
    """The mock writes and judges, and the training is real."""
    from branchwork.doctor import trial

    async def load(request):
        server.cards.append({"id": (await request.json())["lora_name"], "parent": student})
        return web.Response()

    server = FormServer(model=(student := make_tiny_model(tmp_path / "student")), context=16384)
    server.app.router.add_post("/v1/load_lora_adapter", load)
    grpo = {"iterations": 1, "prompts": 1, "group_size": 4, "rollouts": "server"}
    short = {"model": student, "judge": student, "judging": "server", "sft": {"max_steps": 2}, "grpo": grpo}
    monkeypatch.setitem(trial.BATCH, "training", trial.BATCH["training"] | short)
    monkeypatch.setenv("BRANCHWORK_MODEL", student)
    with server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        found = results(cli, "--full", "--size", 3)
    assert list(found)[7:] == ["generation", "scoring", "sft", "grpo"]
    assert found["scoring"]["found"].startswith("3 worlds in ") and found["sft"]["found"].startswith("2 steps in ")
    assert [table.name for table in (home / "tables").iterdir()] == ["doctor"]
    assert not list((home / "scratch").iterdir())
