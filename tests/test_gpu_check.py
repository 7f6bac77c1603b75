import runpy

from tests.tools.programs import ROOT


def test_every_check_passes_at_the_tiny_shape_with_no_download(monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    script = runpy.run_path(str(ROOT / "scripts" / "gpu_check.py"))
    passed = [result["check"] for result in script["run_checks"](script["TINY"]) if result["ok"]]
    assert passed == ["weights", "decoding", "judging", "sft", "grpo"]
    assert len(script["make_tokenizer"](script["FULL"].vocabulary)) == script["FULL"].vocabulary
