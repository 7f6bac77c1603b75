import asyncio
import itertools
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from branchwork_resources.orchestration.instance import open_instance
from branchwork_resources.orchestration.runs import daemon_is_running
from tests.ferry import FERRY
from tests.lore_assets.stand_ins import STORY
from tests.tools.programs import ROOT, eventually, free_ports, listening


@pytest.fixture
def serve(spawn):
    def start(*options):
        process = spawn("serve", "--port", 0, *options)
        address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
        return process, httpx.Client(base_url=address, timeout=120, trust_env=False)

    return start


def still_running(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def test_an_address_that_others_could_reach_needs_a_good_token(cli, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it tried to listen"))
    assert "set BRANCHWORK_SERVE_TOKEN" in cli("serve", "--host", "0.0.0.0", ok=False).stderr
    monkeypatch.setenv("BRANCHWORK_SERVE_TOKEN", "short")
    assert "at least 16 characters" in cli("serve", "--host", "0.0.0.0", ok=False).stderr


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in cli("serve", "--port", taken.getsockname()[1], ok=False).stderr


BUSY_UNDER_NOHUP = """
import signal, threading, time, torch
from concurrent.futures import ThreadPoolExecutor
from branchwork.cli import main

def decode():
    while True:
        torch.ones(300, 300) @ torch.ones(300, 300)

signal.signal(signal.SIGHUP, signal.SIG_IGN)
threading.Thread(target=decode, daemon=True).start()
download = ThreadPoolExecutor().submit(time.sleep, 600)
main(["serve", "--port", "0", "--no-schedules"])
"""


def test_serve_outlives_its_terminal_under_nohup_and_stops_quietly_while_a_model_works_or_downloads():
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", BUSY_UNDER_NOHUP], **piped) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            process.send_signal(signal.SIGHUP)
            assert httpx.get(f"{address}/api/story/lines", timeout=120, trust_env=False).json() == []
            process.send_signal(signal.SIGINT)
            assert (process.wait(120), process.stderr.read()) == (0, "")
        finally:
            process.kill()


@pytest.mark.services
def test_every_acknowledged_line_survives_kill_9_and_is_indexed_afterwards(serve):
    process, client = serve()
    acknowledged = {}

    def write(writer):
        with suppress(httpx.TransportError):
            for n in itertools.count():
                line = client.post("/api/story/edit", json={"final_text": f"Writer {writer}, line {n}."}).json()
                acknowledged[line["id"]] = line["suggestion"]

    with ThreadPoolExecutor(10) as writers:
        writing = [writers.submit(write, writer) for writer in range(10)]
        eventually(lambda: len(acknowledged) > 100, "a hundred lines", every=0.01)
        daemon = [child for child in psutil.Process(process.pid).children() if "branchwork.daemon" in child.cmdline()]
        process.kill()
    assert [writer.exception() for writer in writing] == [None] * 10
    assert daemon
    eventually(lambda: not still_running(daemon), "the orphaned daemon to stop")

    process, client = serve("--no-schedules")
    story = client.get("/api/story/lines?verified_only=true").json()
    assert acknowledged.items() <= {line["id"]: line["text"] for line in story}.items()
    assert [line["line_number"] for line in story] == list(range(1, len(story) + 1))
    eventually(lambda: not client.get("/api/story/status").json()["unindexed"], "the index")


@pytest.mark.services
def test_serve_runs_both_pages_the_documented_commands_and_the_schedules_and_leaves_nothing_behind(
    serve, form_server, tmp_path
):
    form_server.cards[0]["owned_by"] = "groq"
    process, client = serve()
    shutil.copy(STORY, tmp_path / "manuscript.md")
    for command in re.findall(r"^curl .*", (ROOT / "docs" / "lore.md").read_text(encoding="utf-8"), re.MULTILINE):
        here = command.replace("http://127.0.0.1:8000", str(client.base_url))
        subprocess.run([*shlex.split(here), "--noproxy", "*"], cwd=tmp_path, check=True, capture_output=True)
    for exported in ("story.md", "lorebook.json", "my-world.yaml"):
        assert "Captain Varga" in (tmp_path / exported).read_text(encoding="utf-8")
    assert client.get("/health").json()["status"] == "healthy"
    assert client.get("/forecast", follow_redirects=True).status_code == 200
    assert client.get("/forecast/api/adapters", headers={"Host": "other.example"}).status_code == 403
    with open_instance() as instance:

        def scheduled():
            return {state.instigator_name for state in instance.all_instigator_state()}

        eventually(lambda: {"lore_every_half_hour", "summaries_every_hour"} <= scheduled(), "the schedules")
        eventually(lambda: daemon_is_running(instance), "the daemon's heartbeat")
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert (process.wait(60), process.stderr.read()) == (0, "")
    eventually(lambda: not still_running(children), lambda: f"{still_running(children)} to end", seconds=5)


@pytest.mark.services
def test_ctrl_c_in_mid_stream_is_quiet(serve, form_server):
    process, client = serve("--no-schedules")
    form_server.fault = lambda _: asyncio.sleep(60)
    with (
        suppress(httpx.TransportError),
        client.stream("POST", "/forecast/api/tree", json={"event": "It rains"}) as reply,
    ):
        assert reply.status_code == 200
        process.send_signal(signal.SIGINT)
        reply.read()
    assert process.wait(60) == 0
    # The request may have got far enough to find what the mock server lacks.
    assert [line for line in process.stderr if not line.startswith("The model server does not take")] == []


@pytest.mark.services
def test_the_link_to_a_report_opens_from_the_dagster_ui(spawn, browser, cli, tmp_path):
    (tmp_path / "b.yaml").write_text(f"worlds: {FERRY.parent}\n")
    cli("run", tmp_path / "b.yaml")
    [port] = free_ports(1)
    process = spawn("ui", "--port", port)
    eventually(lambda: listening(port), "the UI")
    page = browser.new_page()
    page.set_default_timeout(120_000)
    page.goto(f"http://127.0.0.1:{port}/assets/report?view=events")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="/reports/sweepweave/b.html").first.click()
    assert opened.value.inner_text(".world h2") == "The Last Ferry"
    process.terminate()
    process.wait(60)
