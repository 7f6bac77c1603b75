"""Runs the tests whose pods are real containers, inside namespaces of its own."""

import sys
from pathlib import Path

import pytest

from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from tests.tools import node
from tests.tools.programs import tail

pytestmark = pytest.mark.services


def machine():
    settings = {name: Path("/proc/sys", name).read_text() for name in node.KERNEL_SETTINGS}
    folders = ["/var/lib/kubelet", "/var/lib/containerd", "/run/containerd", "/var/log/pods"]
    groups = [str(path) for group in node.own_cgroups().values() for path in group.glob("branchwork-test-*")]
    return settings, [Path(folder).exists() for folder in folders], groups, Path("/proc/self/mountinfo").read_text()


@pytest.mark.parametrize("file", ["on_a_node.py", "deployed_on_a_node.py"])
def test_real_pods_run_and_the_machine_is_left_as_it_was(tmp_path, file):
    if reason := node.obstacle():
        pytest.skip(reason)
    for model in (Settings().model, Settings().embedding_model):
        locate(model)  # There is no network inside.
    before, log = machine(), tmp_path / "inside.log"
    tests = Path(__file__).with_name(file)
    options = ["-v", "--tb=short", "--durations=0", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inside'}"]
    with node.isolated([sys.executable, "-m", "pytest", tests, *options], tmp_path, log) as inside:
        status = inside.wait(2000)
    assert status == 0, tail(log, 150)
    assert machine() == before
