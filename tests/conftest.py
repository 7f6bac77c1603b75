import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    # A background job starts with interrupts ignored. Dagster would copy that to SIGTERM, and its children never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in [name for name in os.environ if name.startswith("BRANCHWORK_") or name == "DAGSTER_HOME"]:
        del os.environ[name]
    # A world's ID depends on the day in its file, and training draws its steps by that ID.
    os.environ["SOURCE_DATE_EPOCH"] = "1798761600"


@pytest.fixture(scope="session")
def _judge_server():
    from tests.tools.form_server import FormServer

    with FormServer() as server:
        yield server


@pytest.fixture(autouse=True)
def judge_server(_judge_server, monkeypatch):
    """The mock server that judges, here and in child processes. It is lenient until a test sets its `judge`.

    A test that wants another judge removes BRANCHWORK_JUDGE_URL.
    """
    from tests.tools.judges import lenient

    _judge_server.judge, _judge_server.fault = lenient, None
    _judge_server.requests, _judge_server.questions = [], []
    monkeypatch.setenv("BRANCHWORK_JUDGE_URL", _judge_server.url)
    return _judge_server


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a home of its own, and the smallest real model as its default."""
    monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BRANCHWORK_MODEL", SMALL_MODEL)
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "home" / "dagster"))
    monkeypatch.setenv("BRANCHWORK_MILVUS_IDLE_SECONDS", "20")
    yield tmp_path / "home"
    if (tmp_path / "home" / "vectors").exists():
        from branchwork_resources.storage.vectors import stop_server

        stop_server(tmp_path / "home" / "vectors")


@pytest.fixture
def form_server(monkeypatch):
    """A mock model server that the settings point at. Set its `fault` to make it misbehave."""
    from tests.tools.form_server import FormServer

    with FormServer() as server:
        monkeypatch.setenv("BRANCHWORK_MODEL_URL", server.url)
        yield server


@pytest.fixture(scope="session")
def small_model():
    from branchwork_resources.models.language.embedded import EmbeddedModel
    from branchwork_resources.settings import Settings

    with EmbeddedModel(Settings(precision="auto"), SMALL_MODEL) as model:
        yield model


@pytest.fixture(scope="session")
def adapter(tmp_path_factory):
    """Random weights, which change what the small model says."""
    import torch

    from branchwork_resources.models.pretrained import locate
    from branchwork_resources.training.weights import write_adapter

    random, layer = torch.Generator().manual_seed(0), "base_model.model.model.layers.{}.self_attn.o_proj.lora_{}.weight"
    tensors = {
        layer.format(number, part): torch.randn(*shape, generator=random) / 5
        for number in (10, 20)
        for part, shape in {"A": (2, 576), "B": (576, 2)}.items()
    }
    write_adapter(folder := tmp_path_factory.mktemp("adapter"), tensors, locate(SMALL_MODEL))
    return folder


@pytest.fixture(scope="session")
def shared():
    """Other people's real files, which are kept beside the checkout and never in it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("there is no shared folder beside the checkout")
    return folder


@pytest.fixture
def cli():
    """Run `branchwork` in this process. `.lines` holds its JSON output."""
    from click.testing import CliRunner

    from branchwork.cli import main

    def run(*arguments, ok=True, input=None):
        result = CliRunner().invoke(main, [str(a) for a in arguments], input=input, catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        result.lines = [json.loads(line) for line in result.stdout.splitlines()] if "--json" in arguments else []
        return result

    return run


@pytest.fixture
def spawn():
    """Start `branchwork` as a real process, which is killed after the test if it still runs."""
    started = []

    def start(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([sys.executable, "-m", "branchwork", *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


@pytest.fixture(scope="module")
def browser():
    import shutil

    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=quiet)
