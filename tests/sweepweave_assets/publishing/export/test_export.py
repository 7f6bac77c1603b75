import json

import polars as pl
import pytest

from branchwork_resources.digest import digest
from sweepweave_assets.publishing.export import formats
from sweepweave_assets.publishing.export.records import COLUMNS
from sweepweave_assets.scoring.table import SCORES
from tests.tools import engine_check
from tests.tools.clients import tables
from tests.tools.stored_batch import judged, mixed_rows, store_batch


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def named(*titles):
    return {f"{digest(title)}.json" for title in titles}


@pytest.fixture
def out(tmp_path):
    store_batch("b", mixed_rows())
    return tmp_path / "out"


def test_each_accepted_world_is_a_file_and_nothing_else_is(cli, out):
    [done] = cli("export", "b", "--to", out, "--json").lines
    assert {path.name for path in out.iterdir()} == named("Best", "Middling", "Barely")
    assert (done["worlds"], done["decoded_tokens"], done["file_tokens"]) == (3, 600, 4500)
    text = (out / f"{digest('Best')}.json").read_text()
    assert text == judged("Best")["world"] and engine_check.problems(json.loads(text)) == []


def test_exporting_again_removes_only_its_own_outdated_files(cli, out):
    store_batch("c", [judged("Other")])
    cli("export", "b", "--to", out)
    cli("export", "c", "--to", out)
    (out / "mine.json").write_text("{}")
    store_batch("b", mixed_rows(), threshold=5.5)
    assert "Removed 2 outdated files" in cli("export", "b", "--to", out).stdout
    assert files(out) == named("Best", "Other") | {"mine.json"}


def test_a_file_that_someone_wrote_or_edited_is_left_alone_and_blocks_no_other(cli, out):
    cli("export", "b", "--to", out)
    mine = [out / name for name in (*sorted(named("Barely", "Best")), "README.md", "b.jsonl")]
    for path in mine:
        path.write_text("mine")
    store_batch("b", [*mixed_rows(), judged("New", 5.6)], threshold=5.5)
    for _ in range(2):
        assert set(cli("export", "b", "--to", out, "--json").lines[0]["left_alone"]) == named("Barely", "Best")
    for form in ("dataset", "jsonl"):
        assert "not written by an export" in cli("export", "b", "--to", out, "--format", form, ok=False).stderr
    assert files(out) == named("Barely", "Best", "New") | {"README.md", "b.jsonl"}
    assert {path.read_text() for path in mine} == {"mine"}


def test_a_slip_in_the_batch_deletes_no_delivered_file(cli, out):
    for to in (out, out / "b.jsonl"):
        cli("export", "b", "--to", to)
    delivered = files(out)
    store_batch("b", mixed_rows(), threshold=6)
    for to in (out, out / "b.jsonl"):
        assert "--prune" in cli("export", "b", "--to", to, ok=False).stderr
    store_batch("b", [judged("New"), judged("Best", 0.0, text=None, status="error")])
    assert "Kept 3 files" in cli("export", "b", "--to", out).stdout
    assert files(out) == delivered | named("New") and (out / "b.jsonl").stat().st_size
    cli("export", "b", "--to", out, "--prune")
    assert files(out) == named("New") | {"b.jsonl"}


@pytest.mark.parametrize("form", ["twee", "ink", "html"])
def test_the_ending_of_the_destination_gives_a_story_format(cli, out, form):
    [done] = cli("export", "b", "--to", out / f"x.{form}", "--json").lines
    assert done["format"] == form
    assert files(out) == {f"x.{form}/{digest(title)}.{form}" for title in ("Best", "Middling", "Barely")}


def test_jsonl_and_parquet_hold_the_same_rows_with_their_provenance(cli, out):
    title = "物語\u2028\n=1+1"
    imported = {"config": None, "mode": "import", "source_file": "/private/mine.json", "approximations": ["A ramp."]}
    store_batch("c", [judged(title, **imported), judged("Copy", 5.1, prose="Best")])
    [done] = cli("export", "--all", "--to", out / "all.JSONL", "--json").lines
    cli("export", "--all", "--to", out, "--format", "parquet")
    rows = [json.loads(line) for line in (out / "all.JSONL").read_text().splitlines()]
    assert rows == pl.read_parquet(out / "corpus.parquet").to_dicts()
    by_title = {row["title"]: row for row in rows}
    assert by_title.keys() == {"Best", "Middling", "Barely", title}
    assert (done["worlds"], done["duplicates"], done["decoded_tokens"]) == (4, 1, 600)
    assert (by_title["Middling"]["setting"], by_title["Middling"]["revision"]) == ("a salt mine", "abc123")
    assert (by_title[title]["source_file"], by_title[title]["approximations"]) == ("mine.json", ["A ramp."])


def test_a_dataset_opens_in_datasets_and_its_card_gives_the_counts(cli, out, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(formats, "SHARD_WORLDS", 2)
    store_batch("c", [judged("Odd", model="a|b`\n# c"), judged("Copy", 5.1, prose="Best")])
    cli("export", "--all", "--to", out, "--format", "dataset")
    assert files(out) == {"README.md", "data/train-00000.parquet", "data/train-00001.parquet"}
    loaded = datasets.load_dataset(str(out), split="train", cache_dir=str(tmp_path / "cache"))
    assert loaded.column_names == list(COLUMNS)
    assert {json.loads(row["world"])["storyworld_title"] for row in loaded} == {"Best", "Middling", "Barely", "Odd"}
    card = (out / "README.md").read_text()
    for line in (
        "| `b` | 8 | 5.0 | 3 | 0 | 3 |",
        "| `c` | 2 | 5.0 | 2 | 1 | 1 |",
        "| Model-written | 800 |",
        "| Compiled files | 6,000 |",
        "| `maker/writer` | `abc123` | none | `draft` | none | 3 |",
        "| `a\\|b # c` |",
    ):
        assert line in card


@pytest.mark.parametrize("form", ["worlds", "jsonl", "parquet", "dataset"])
def test_a_batch_with_nothing_accepted_says_so(cli, tmp_path, form):
    store_batch("poor", [judged("Poor", 3)])
    assert "Nothing was accepted" in cli("export", "poor", "--to", tmp_path / "out", "--format", form).stdout


def test_what_cannot_be_exported_is_refused_with_the_fix(cli, out, tmp_path):
    (tmp_path / "file").touch()
    for arguments, words in [
        (["--to", out], "or --all"),
        (["bb", "--to", out], "did you mean b"),
        (["../b", "--to", out], "not a valid ID"),
        (["b", "--to", tmp_path / "file"], "is a file"),
        (["b", "--to", out / "b.jsonl", "--format", "parquet"], "change one"),
    ]:
        assert words in cli("export", *arguments, ok=False).stderr
    tables[SCORES].replace("b", [])
    assert "finish `branchwork run b`" in cli("export", "b", "--to", out, ok=False).stderr
    assert files(out) == set()
