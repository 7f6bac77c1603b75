import json
from dataclasses import replace

import polars as pl
import pytest

from branchwork_resources.digest import digest
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.corpus import CORPUS
from sweepweave_assets.publishing.export import exporting
from sweepweave_assets.publishing.export.records import COLUMNS
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.scoring.table import SCORES
from tests.tools import engine_check
from tests.tools.clients import tables
from tests.tools.stored_batch import CONFIG, judged, mixed_rows, store_batch, store_unscored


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


def test_after_worlds_are_replaced_or_deleted_the_folder_holds_the_corpus_and_the_users_files(cli, out):
    def delete(batch_id):
        for table in (GENERATIONS, SCORES, CORPUS):
            tables[table].replace(batch_id, [])

    store_batch("c", [judged("Other")])
    cli("export", "--all", "--to", out)
    (out / f"{digest('Best')}.json").write_text("mine")
    store_batch("b", [judged("New")])
    cli("export", "b", "--to", out)
    assert files(out) == named("Best", "New", "Other")
    delete("c")
    cli("export", "b", "--to", out, "--prune")
    assert files(out) == named("Best", "New")
    delete("b")
    assert cli("export", "--all", "--to", out, "--json").lines[0]["removed"] == 1
    assert files(out) == named("Best") and (out / f"{digest('Best')}.json").read_text() == "mine"


def test_a_batch_that_is_not_scored_yet_holds_up_no_other_and_keeps_its_files(cli, out):
    store_batch("replacing", [judged("Old")])
    cli("export", "--all", "--to", out)
    store_unscored("replacing", [judged("New")])
    store_unscored("killed", [judged("Unscored")])
    actions.decide(tables, StoredWorld(tables, "killed", digest("Unscored")), "accept")
    [done] = cli("export", "--all", "--to", out, "--json").lines
    assert (done["worlds"], done["unfinished"]) == (3, ["killed", "replacing"])
    assert files(out) == named("Best", "Middling", "Barely", "Old")
    assert "not scored yet" in cli("export", "killed", "--to", out, ok=False).stderr


def test_rows_say_what_was_asked_and_decided_and_those_of_different_batches_load_together(cli, out, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    WorldBatches(tables).save("asked", Batch(audience="children"))
    config = replace(CONFIG, premise="A fox.", themes=(), reading_age=7, genre="fable", columns=(("mood", "cosy"),))
    store_batch("asked", [judged("Fox", 4, config=config, checkpoint="asked/sft")])
    actions.decide(tables, StoredWorld(tables, "asked", digest("Fox")), "accept")
    imported = {"config": None, "mode": "import", "model": None, "file_tokens": None, "source_file": "/mine.json"}
    store_batch("imported", [judged("Mine", approximations=["A ramp."], **imported)])
    paths = [
        cli("export", name, "--to", out, "--format", "jsonl", "--json").lines[0]["path"]
        for name in ("asked", "imported")
    ]
    for order in (paths, paths[::-1]):
        loaded = datasets.load_dataset("json", data_files=order, split="train", cache_dir=str(out / "cache"))
        fox, mine = sorted(loaded, key=lambda row: row["title"])
        assert [fox[name] for name in ("premise", "audience", "decision", "reading_age")] == [
            "A fox.",
            "children",
            "accept",
            7,
        ]
        assert json.loads(fox["columns"]) == {"mood": "cosy"} and "Ada" in fox["cast"] and fox["genre"] == "fable"
        assert fox["quality"] == pytest.approx(4 / 6, abs=1e-3) and fox["measured_reading_age"] >= 5
        assert (mine["decision"], mine["audience"], mine["approximations"]) == ("", "general", ["A ramp."])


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
    for line, row in zip(rows, pl.read_parquet(out / "corpus.parquet").to_dicts(), strict=True):
        assert all(line[name] == value or (not value and line[name] in ("", 0, [""])) for name, value in row.items())
    by_title = {row["title"]: row for row in rows}
    assert by_title.keys() == {"Best", "Middling", "Barely", title}
    assert (done["worlds"], done["duplicates"], done["decoded_tokens"]) == (4, 1, 600)
    assert (by_title["Middling"]["setting"], by_title["Middling"]["revision"]) == ("a salt mine", "abc123")
    assert (by_title[title]["source_file"], by_title[title]["approximations"]) == ("mine.json", ["A ramp."])


def test_a_dataset_opens_in_datasets_and_its_card_gives_the_counts(cli, out, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(exporting, "SHARD_WORLDS", 2)
    WorldBatches(tables).save("c", Batch(premise="A ```fox```.", model="/private/folder/mine"))
    store_batch("c", [judged("Odd", model="a|b`\n# c"), judged("Copy", 5.1, prose="Best")])
    store_batch("d", [judged("Known", model="HuggingFaceTB/SmolLM3-3B")])
    cli("export", "--all", "--to", out, "--format", "dataset", "--license", "CC-BY-4.0")
    assert files(out) == {"README.md", *(f"data/train-0000{number}.parquet" for number in range(3))}
    loaded = datasets.load_dataset(str(out), split="train", cache_dir=str(tmp_path / "cache"))
    assert loaded.column_names == list(COLUMNS)
    assert {json.loads(row["world"])["storyworld_title"] for row in loaded} == {
        "Best",
        "Middling",
        "Barely",
        "Odd",
        "Known",
    }
    card = (out / "README.md").read_text()
    for line in (
        "| `b` | 8 | 5.0 | 3 | 0 | 3 |",
        "| `c` | 2 | 5.0 | 2 | 1 | 1 |",
        "| Model-written | 1,000 |",
        "| Compiled files | 7,500 |",
        "| `maker/writer` | `abc123` | none | `draft` | none | 3 | see the model's own card |",
        "| `HuggingFaceTB/SmolLM3-3B` | `abc123` | none | `draft` | none | 1 | Apache-2.0 |",
        'license: "cc-by-4.0"',
        "`c`:\n\n    premise: A ```fox```.\n    model: mine\n",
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
        (["b", "--to", out, "--split", "90/5/5"], "--format dataset"),
        (["b", "--to", out / "b.jsonl", "--format", "parquet"], "change one"),
    ]:
        assert words in cli("export", *arguments, ok=False).stderr
    tables[SCORES].replace("b", [])
    assert "finish `branchwork run b`" in cli("export", "b", "--to", out, ok=False).stderr
    assert files(out) == set()
