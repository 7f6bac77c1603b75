from psychohistory_assets.forecasting import adapters
from psychohistory_assets.forecasting.adapters import AdapterChoice, choose_adapter
from tests.tools.clients import tables


def test_a_batchs_adapter_keeps_its_batch_when_it_is_named_by_its_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "grpo").mkdir()
    trained = AdapterChoice("base", None, str(folder), "series")
    monkeypatch.setattr(adapters, "adapter_choices", lambda _: {"baseline": AdapterChoice(), "series/grpo": trained})
    assert choose_adapter(tables, f"{folder}/../grpo") == trained
