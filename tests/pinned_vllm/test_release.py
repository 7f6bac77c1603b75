"""Runs against_its_source.py in a process that can import the pinned vLLM, which is kept out of the others."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from branchwork_resources.models.pretrained import locate
from branchwork_resources.settings import Settings
from tests.tools.programs import ROOT, TOOLS

pytestmark = pytest.mark.services


def test_the_pinned_vllm_takes_our_flags_requests_and_grammars(tmp_path):
    assert (TOOLS / "vllm").is_dir(), "vLLM's source is not installed; run scripts/install-services.sh"
    locate(Settings().model)
    environment = {
        "PYTHONPATH": str(TOOLS / "vllm"),
        "HF_HUB_OFFLINE": "1",
        "VLLM_TARGET_DEVICE": "cpu",
        "VLLM_HOST_IP": "127.0.0.1",
        "VLLM_NO_USAGE_STATS": "1",
        "VLLM_CACHE_ROOT": str(tmp_path),
        "VLLM_CONFIG_ROOT": str(tmp_path),
    }
    tests = Path(__file__).with_name("against_its_source.py")
    options = ["-q", "--tb=short", "--disable-warnings", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inside'}"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", tests, *options],
        env=os.environ | environment,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
