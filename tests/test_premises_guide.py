"""The guide in docs/premises.md, run as it is written. A mock server writes and judges, and the training is real."""

import json
import shlex
from pathlib import Path

import pytest

from tests.branchwork.commands.test_train import vllm as vllm
from tests.test_docs import ROOT, blocks

pytestmark = pytest.mark.services

PAGE = ROOT / "docs" / "premises.md"
SHORT_TRAINING = """
training:
  held_out_steps: 1
  evaluation_worlds: 2
  sft: {max_steps: 1, accumulation: 1}
  grpo: {rollouts: server}
"""


def test_from_a_sheet_to_a_split_dataset_and_a_merged_model(cli, vllm, tmp_path, monkeypatch):
    import datasets

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    Path("ideas.csv").write_text(blocks(PAGE, "csv")[0])
    # The mock's sentences mean nothing, so every world that it writes is let through.
    Path("tales.yaml").write_text(blocks(PAGE, "yaml")[0] + "threshold: 0" + SHORT_TRAINING)
    for line in "".join(blocks(PAGE, "sh")).splitlines():
        if line.startswith("branchwork "):
            cli(*shlex.split(line)[1:])
            Path("ideas.csv").unlink(missing_ok=True)
    exec(blocks(PAGE, "python")[0], loaded := {})

    moods = {name: [json.loads(cell)["mood"] for cell in rows["columns"]] for name, rows in loaded["worlds"].items()}
    assert moods.keys() == {"train", "validation", "test"}
    assert sorted(moods.values()) == [["cosy"] * 2, ["funny"] * 2, ["gentle"] * 2]
    for name, rows in loaded["worlds"].items():
        assert set(loaded["chats"][name]["world_id"]) == set(rows["world_id"])
        assert {(row["audience"], row["reading_age"]) for row in rows} == {("children", 7)}
        assert all(row["cast"][-2:] == ["Mia", "Tom"] for row in rows if "fox" in row["premise"])
    assert any("The mood is cosy." in json.dumps(request["messages"]) for request in vllm.requests)
    assert "asked for 7" in (tmp_path / "home" / "reports" / "sweepweave" / "tales.html").read_text()
    assert "premises: a sheet of 3 rows" in Path("dataset", "README.md").read_text()
    [record] = (tmp_path / "home" / "checkpoints").rglob("training.json")
    trained = json.loads(record.read_text())["data"]
    assert trained["training_worlds"] == 2
    assert trained["held_out_worlds"] == sorted(loaded["worlds"]["validation"]["world_id"])
    assert "No second judge" in (tmp_path / "home" / "reports" / "sweepweave" / "training" / "tales.html").read_text()
    assert {"config.json", "README.md"} <= {path.name for path in Path("my-writer").iterdir()}
