"""Starting and ending a step's server. A small program takes vLLM's place, to inject faults."""

import json
import os
import sys

import psutil
import pytest

from branchwork_resources.compute.vllm_server import call_step, standing_share
from branchwork_resources.errors import BranchworkError, TransientError
from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from tests.conftest import SMALL_MODEL
from tests.tools.clients import models
from tests.tools.programs import eventually

STAND_IN = """
import http.server, json, os, pathlib, sys
seen = {name: os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "VLLM_USE_FLASHINFER_SAMPLER")}
pathlib.Path(sys.argv[0] + ".json").write_text(json.dumps({"pid": os.getpid(), "arguments": sys.argv[1:]} | seen))
print("key", os.environ["VLLM_API_KEY"], flush=True)
if "--broken" in sys.argv:
    sys.exit("CUDA out of memory")
class Healthy(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
port = next(int(argument[7:]) for argument in sys.argv if argument.startswith("--port="))
http.server.HTTPServer(("127.0.0.1", port), Healthy).serve_forever()
"""


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Gives the process ID and the arguments of the server that was started."""
    (tmp_path / "vllm").write_text(f"#!{sys.executable}{STAND_IN}")
    (tmp_path / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("BRANCHWORK_VLLM", "true")
    return lambda: json.loads((tmp_path / "vllm.json").read_text())


def settings_seen(models, **arguments):
    return arguments | {"url": models.settings.model_url}


def test_the_server_lasts_for_the_step_with_room_for_its_adapter(started, tmp_path):
    (tmp_path / "adapter_config.json").write_text(json.dumps({"r": 20, "base_model_name_or_path": SMALL_MODEL}))
    (tmp_path / "adapter_model.safetensors").touch()
    assert call_step("sft", settings_seen, {"models": models}) == {"url": None}
    seen = call_step(
        "generation", settings_seen, {"models": models, "model": None, "revision": None, "adapter": str(tmp_path)}
    )
    assert seen["url"].startswith("http://127.0.0.1:") and len(seen["revision"]) == 40
    assert {"--host=127.0.0.1", "--max-lora-rank=32", f"--served-model-name={SMALL_MODEL}"} <= {*started()["arguments"]}
    assert (Settings().model_url, psutil.pid_exists(started()["pid"])) == (None, False)


def test_a_server_that_cannot_start_gives_its_last_lines_without_its_key(started, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_VLLM_ARGUMENTS", "--broken")
    with pytest.raises(BranchworkError, match=r"(?s)status 1 while starting.*key \*\*\*.*CUDA out of memory"):
        call_step("generation", settings_seen, {"models": models})


def test_its_output_goes_to_a_file_and_not_to_the_terminal(started, home, capfd):
    call_step("generation", settings_seen, {"models": models})
    [log] = (home / "logs").glob("vllm-*.log")
    assert log.read_text().startswith("key ***") and "key" not in capfd.readouterr().err


def test_a_judge_that_is_not_the_served_model_runs_in_process(started, monkeypatch):
    def judge_of(models):
        with models.judge() as judge:
            return {"backend": judge.model.backend}

    monkeypatch.delenv("BRANCHWORK_JUDGE_URL", raising=False)
    monkeypatch.setenv("BRANCHWORK_JUDGE_MODEL", str(locate(SMALL_MODEL).folder))
    assert call_step("generation", judge_of, {"models": models}) == {"backend": "transformers"}


def test_a_server_that_dies_during_the_step_is_a_passing_fault(started):
    def lose_the_server(models):
        server = psutil.Process(started()["pid"])
        server.kill()
        eventually(lambda: server.status() == psutil.STATUS_ZOMBIE, "the server to die", every=0.01)
        raise BranchworkError("The model server is not answering.")

    with pytest.raises(TransientError, match="status -9 during the step"):
        call_step("generation", lose_the_server, {"models": models})


def test_gpus_must_divide_into_the_pipeline_stages(started, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_VLLM_GPUS", "3")
    monkeypatch.setenv("BRANCHWORK_VLLM_PIPELINE_PARALLEL", "2")
    with pytest.raises(BranchworkError, match="3 GPUs do not divide into 2"):
        call_step("generation", settings_seen, {"models": models})


def test_it_runs_on_the_chosen_gpus_and_compiles_no_sampler(started, monkeypatch):
    for name, value in {
        "BRANCHWORK_DEVICE": "cuda:1",
        "BRANCHWORK_VLLM_GPUS": "2",
        "CUDA_VISIBLE_DEVICES": "4,5,6,7",
    }.items():
        monkeypatch.setenv(name, value)
    call_step("generation", settings_seen, {"models": models})
    assert (started()["CUDA_VISIBLE_DEVICES"], started()["VLLM_USE_FLASHINFER_SAMPLER"]) == ("5,6", "0")


@pytest.mark.parametrize(("weights", "memory", "share"), [(16, 80, 0.4), (8, 24, 0.5), (70, 80, 0.85)])
def test_a_standing_server_leaves_what_it_can_for_training(weights, memory, share):
    assert standing_share(weights * 2**30, memory * 2**30) == share
