"""The getting-started page, run from a built wheel in an empty folder."""

import json
import os
import re
import shlex
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest
import yaml

from branchwork_resources.orchestration.workspace import WORKSPACE
from tests.tools.programs import ROOT, eventually, free_ports, listening, running, tail

PACKAGES = ["branchwork", "sweepweave_assets", "sweepweave_env", "psychohistory_assets", "lore_assets"]
pytestmark = pytest.mark.services


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [Path(sys.executable).with_name("uv"), "build", "--quiet", "--wheel", "-o", folder, ROOT], check=True
    )
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def elsewhere(installed, tmp_path):
    """Options for a process that finds the wheel's packages ahead of the checkout's."""
    return {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(installed)},
    }


def test_the_wheel_holds_every_page_template_and_built_in_file(installed):
    def files(root, packages):
        found = (path for package in packages for path in (root / package).rglob("*.*"))
        return {path.relative_to(root) for path in found if path.suffix != ".pyc"}

    wanted = files(ROOT, PACKAGES) | files(ROOT / "resources", ["branchwork_resources"])
    assert files(installed, [path.name for path in installed.iterdir() if path.suffix != ".dist-info"]) == wanted


def test_the_storyworld_commands_of_the_page_work(form_server, elsewhere, tmp_path):
    page = (ROOT / "docs" / "getting-started.md").read_text()
    (tmp_path / "harbor.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    shown = re.findall(r"^branchwork ((?!ui|serve|train|forecast).*)", page, re.MULTILINE)
    printed = {}
    for line in ["run demo --size 2", *shown]:
        world_id = next((file.stem for file in tmp_path.glob("worlds/*.json")), "")
        command = [sys.executable, "-m", "branchwork", *shlex.split(line.replace("WORLD_ID", world_id))]
        ran = subprocess.run(command, input="1\n" * 9, capture_output=True, text=True, **elsewhere)
        assert ran.returncode == 0, ran.stderr
        assert "Warning" not in ran.stderr
        printed[line] = ran.stdout
    assert "1 generated, 2 reused" in printed["run harbor --size 3"]


def test_the_ui_loads_all_three_pipelines_and_leaves_nothing_running(elsewhere, tmp_path):
    assert yaml.safe_load((ROOT / "workspace.yaml").read_text()) == WORKSPACE
    [port], log = free_ports(1), tmp_path / "ui.log"
    query = "{ repositoriesOrError { ... on RepositoryConnection { nodes { location { name } } } } }"
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    )
    with running([sys.executable, "-m", "branchwork", "ui", "--port", port], log, **elsewhere) as ui:
        eventually(lambda: listening(port), lambda: tail(log), seconds=400)
        nodes = json.load(urllib.request.urlopen(request))["data"]["repositoriesOrError"]["nodes"]
        assert {node["location"]["name"] for node in nodes} == {"sweepweave", "psychohistory", "lore"}
        ui.terminate()
        ui.wait(120)
        assert not listening(port)
