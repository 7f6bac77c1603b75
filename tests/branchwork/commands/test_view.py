import json
import shutil
import webbrowser
from pathlib import Path

from branchwork_resources.files import write_text
from psychohistory_assets.evaluation.location import report_path
from tests.ferry import FERRY
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, store_batch
from tests.tools.world_builder import template


def page_of(result):
    return Path(result.lines[0]["path"]).read_text(encoding="utf-8")


def test_a_file_gets_a_page_under_the_home_that_opens_only_on_request(cli, home, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    result = cli("view", FERRY, "--json")
    path = Path(result.lines[0]["path"])
    assert path.is_relative_to(home) and "<title>The Last Ferry" in page_of(result) and opened == []
    cli("view", FERRY, "--open")
    assert opened == [path.as_uri()]


def test_the_page_says_what_the_engine_would_drop_and_can_give_the_score(cli, tmp_path):
    (tmp_path / "world.json").write_text(json.dumps(template(35)))
    page = page_of(cli("view", tmp_path / "world.json", "-o", tmp_path / "new" / "page.html", "--score", "--json"))
    for words in ("as its author meant it", "discards effects of type", '"rejection":"does not load whole"'):
        assert words in page


def test_a_batch_gets_its_report(cli):
    for name in "bf":
        write_text(report_path(tables, name), "Forecasts")
    assert page_of(cli("view", "f", "--json")) == page_of(cli("view", "forecast/b", "--json")) == "Forecasts"
    store_batch("b", [judged("Best")])
    assert "In the corpus" in page_of(cli("view", "b", "--json"))


def test_a_subject_or_an_output_that_cannot_be_used_is_refused(cli, tmp_path):
    copy = shutil.copy(FERRY, tmp_path)
    assert "another path" in cli("view", copy, "-o", copy, ok=False).stderr
    assert ".html" in cli("view", FERRY, "-o", copy, ok=False).stderr
    (tmp_path / "harbor.yaml").write_text("size: 3")
    assert "is a batch file" in cli("view", tmp_path / "harbor.yaml", ok=False).stderr
    assert Path(copy).read_bytes() == FERRY.read_bytes()
    assert "Cannot read absent.json" in cli("view", "absent.json", ok=False).stderr
    assert "neither a file nor a batch" in cli("view", "absent", ok=False).stderr
