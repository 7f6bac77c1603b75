import subprocess
import sys
from pathlib import Path

import pytest

FERRY = Path(__file__).parents[1] / "fixtures" / "worlds" / "ferry.json"


@pytest.mark.parametrize(
    "arguments",
    [["--help"], ["play", FERRY, "--choices", "0", "--json"], ["rehearse", FERRY], ["repair", FERRY, "-o", "out"]],
)
def test_light_commands_load_neither_dagster_nor_torch(arguments, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "branchwork", *arguments]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"dagster", "torch", "transformers", "polars", "deltalake"}
