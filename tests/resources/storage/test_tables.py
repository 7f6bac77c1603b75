import errno
import os
import random
import signal
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable, QueryBuilder

from branchwork_resources.errors import BranchworkError
from branchwork_resources.storage import tables as tables_module
from branchwork_resources.storage.log import open_log
from branchwork_resources.storage.parquet import CHUNK_ROWS, frames
from branchwork_resources.storage.tables import Table
from tests.tools import table_writers
from tests.tools.clients import tables
from tests.tools.table_writers import MIGRATED, RACED

NOTES = Table(
    "tests/notes",
    {
        "text": pl.String,
        "day": pl.Date,
        "turns": pl.List(pl.Struct({"step": pl.String, "tokens": pl.List(pl.Int32)})),
    },
)


def note(text):
    return {"text": text, "day": date(2020, 1, 2), "turns": [{"step": "cast", "tokens": [1, 2]}]}


def texts(batch_id):
    return sorted(row["text"] for row in tables[NOTES].rows(batch_id))


@pytest.mark.parametrize("folder", ["plain", "with space", "naïve", "100% #1 [a=b]*"])
def test_rows_come_back_as_written_and_as_scanned(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / folder))
    written = [note(str(number)) for number in range(CHUNK_ROWS + 1)] + [dict.fromkeys(NOTES.columns)]
    assert tables[NOTES].replace("a.1", iter(written)) == tables[NOTES].count("a.1") == len(written)
    expected = sorted(({"batch_id": "a.1"} | row for row in written), key=str)
    assert (
        sorted(tables[NOTES].rows("a.1"), key=str)
        == sorted(tables[NOTES].scan("a.1").collect().to_dicts(), key=str)
        == expected
    )
    tables[NOTES].replace("01", [note("other")])
    assert tables[NOTES].scan().collect()["batch_id"].to_list() == ["01"] + ["a.1"] * len(written)


def test_chosen_columns_may_include_the_batch():
    tables[NOTES].replace("a", [note("x"), note("y")])
    assert list(tables[NOTES].rows("a", ["text"])) == [{"text": "x"}, {"text": "y"}]
    assert list(tables[NOTES].rows("a", ["batch_id"])) == [{"batch_id": "a"}] * 2


def test_a_table_that_was_never_written_is_empty():
    assert (
        list(tables[NOTES].rows("a")),
        tables[NOTES].count("a"),
        tables[NOTES].batches(),
        tables[NOTES].version(),
    ) == ([], 0, [], None)
    assert tables[NOTES].scan().collect().schema == NOTES.schema


def test_replacing_or_emptying_a_batch_leaves_the_others():
    for batch_id in ("1", "01", "c"):
        tables[NOTES].replace(batch_id, [note("old")])
    tables[NOTES].replace("1", pl.DataFrame([note("new")], schema=NOTES.columns))
    assert tables[NOTES].replace("c", []) == 0
    assert (texts("1"), texts("01"), texts("c"), tables[NOTES].batches()) == (["new"], ["old"], [], ["01", "1"])


def test_an_empty_batch_can_be_the_first():
    assert (tables[NOTES].replace("a", []), tables[NOTES].count("a"), texts("a"), tables[NOTES].batches()) == (
        0,
        0,
        [],
        [],
    )


def test_a_producer_that_fails_leaves_the_old_rows(home):
    def failing():
        yield from (note("new") for _ in range(2 * CHUNK_ROWS))
        raise KeyError("halfway")

    tables[NOTES].replace("a", [note("old")])
    with pytest.raises(KeyError, match="halfway"):
        tables[NOTES].replace("a", failing())
    assert texts("a") == ["old"]
    assert list((home / "scratch").iterdir()) == []


def test_a_batch_can_be_rewritten_from_its_own_rows():
    tables[NOTES].replace("a", [note("x")])
    tables[NOTES].replace("a", (row | {"text": "y"} for row in tables[NOTES].rows("a")))
    assert texts("a") == ["y"]


def test_an_id_that_would_widen_the_predicate_is_refused():
    tables[NOTES].replace("a", [note("kept")])
    with pytest.raises(BranchworkError, match="not a valid ID"):
        tables[NOTES].replace("x' OR batch_id <> 'x", [])
    assert texts("a") == ["kept"]


def files():
    return set(Path(tables[NOTES].uri).glob("batch_id=*/*.parquet"))


def test_the_same_rows_make_no_commit_and_more_rows_only_a_new_file():
    table = tables[replace(NOTES, columns=NOTES.columns | {"run_id": pl.String})]
    table.replace("a", [note(text) | {"run_id": "1"} for text in "ba"])
    version = table.version()
    assert table.replace("a", [note(text) | {"run_id": "2"} for text in "ba"]) == 2
    assert table.replace("a", [note(text) | {"run_id": "2"} for text in "ab"], key="text") == 2
    table.upsert("a", [note("a") | {"run_id": "2"}], key="text", remove={"absent"})
    assert table.version() == version
    table.replace("a", [note(text) | {"run_id": "3"} for text in "bac"])
    assert table.scan("a").collect().select("text", "run_id").rows() == [("b", "1"), ("a", "1"), ("c", "3")]
    assert sum(pl.read_parquet(file).height for file in files()) == 3


def test_an_upsert_rewrites_only_the_file_that_holds_the_key():
    for letters in ("ab", "cd"):
        tables[NOTES].upsert("a", map(note, letters), key="text")
    before, version = files(), tables[NOTES].version()
    tables[NOTES].upsert("a", [note("c") | {"turns": []}], key=("text", "day"), remove=[("d", date(2020, 1, 2))])
    assert [pl.read_parquet(file)["text"].to_list() for file in files() - before] == [["c"]]
    assert (texts("a"), tables[NOTES].version()) == (["a", "b", "c"], version + 1)
    assert list(tables[NOTES].rows("a", ["turns"], where=("text", {"c", "z"}))) == [{"turns": []}]


def test_any_writes_leave_what_a_list_would_hold(monkeypatch):
    monkeypatch.setattr(tables_module, "SMALL_FILES", 2)
    turns = [None, [], [None], *([{"step": "", "tokens": tokens}] for tokens in (None, [], [0], [None]))]
    chance, held = random.Random(0), []
    for kind in chance.choices("okuu", k=30):
        keys, remove = (
            chance.choices(["a", "b", "", None], k=chance.randrange(4)),
            set(chance.sample(["a", "b", ""], 1)),
        )
        rows = [{"text": key, "day": None, "turns": chance.choice(turns)} for key in keys]
        if kind == "u":
            tables[NOTES].upsert("a", rows, "text", remove)
            held = [row for row in held if row["text"] not in remove | {new["text"] for new in rows}] + rows
        else:
            tables[NOTES].replace("a", rows, key="text" if kind == "k" else ())
            held = rows
        stored = list(tables[NOTES].rows("a", list(NOTES.columns)))
        assert stored == held if kind == "o" else sorted(stored, key=str) == sorted(held, key=str)


def test_new_columns_and_fields_read_as_null_and_outlive_a_writer_without_them():
    turn = pl.Struct({"grammar": pl.String, "step": pl.String, "tokens": pl.List(pl.Int32)})
    wider = tables[replace(NOTES, columns={"mark": pl.Float64, **NOTES.columns, "turns": pl.List(turn)})]
    old = note("old") | {"batch_id": "a", "mark": None, "turns": [{"grammar": None, "step": "cast", "tokens": [1, 2]}]}
    new = old | {"text": "new", "mark": 0.5, "turns": [{"grammar": "g", "step": "cast", "tokens": []}]}
    tables[NOTES].replace("a", [note("old")])
    assert list(wider.rows("a")) == wider.scan().collect().to_dicts() == [old]
    assert list(wider.rows("a", ["mark"])) == [{"mark": None}]
    wider.upsert("a", [new, new | {"text": "gone"}], key="text")
    tables[NOTES].upsert("a", [], key="text", remove=["gone"])
    assert list(wider.rows("a")) == wider.scan("a").collect().to_dicts() == [old, new]
    assert tables[NOTES].scan().collect().schema == NOTES.schema
    query = QueryBuilder().register("notes", DeltaTable(tables[NOTES].uri)).execute("SELECT * FROM notes")
    for other_reader in (pl.read_delta(tables[NOTES].uri), pl.DataFrame(query.read_all())):
        assert other_reader.sort("text").to_dicts() == [new, old]


def test_a_changed_type_is_not_written_without_a_migration():
    tables[NOTES].replace("a", [note("x")])
    with pytest.raises(BranchworkError, match="Cannot merge types"):
        tables[replace(NOTES, columns=NOTES.columns | {"day": pl.Int64})].replace("b", [{"day": 1}])
    assert tables[NOTES].batches() == ["a"]


def test_a_migration_outlasts_a_kill_and_leaves_a_reader_its_rows():
    for batch_id in "ab":
        tables[RACED].replace(batch_id, [{"writer": 1, "number": 7}] * (CHUNK_ROWS + 1))
    reading, scanning = tables[RACED].rows("a"), tables[RACED].scan()
    next(reading)
    assert table_writers.killed_while_migrating() == -signal.SIGKILL
    assert pl.read_delta(tables[RACED].uri)["number"].to_list() == [7] * 2 * (CHUNK_ROWS + 1)
    assert tables[MIGRATED].scan().collect()["number"].to_list() == ["7!"] * 2 * (CHUNK_ROWS + 1)
    version = tables[MIGRATED].version()
    assert (next(tables[MIGRATED].rows("b"))["number"], tables[MIGRATED].version()) == ("7!", version)
    assert [row["number"] for row in reading] == [7] * CHUNK_ROWS
    assert scanning.collect()["number"].unique().to_list() == [7]
    for use in (tables[RACED].scan, lambda: list(tables[RACED].rows("a")), lambda: tables[RACED].replace("a", [])):
        with pytest.raises(BranchworkError, match="has format 2 and this release reads 1; upgrade"):
            use()


def test_a_migration_that_is_overtaken_keeps_what_the_winner_wrote(tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "tables"))
    tables[RACED].replace("a", [{"number": 7}])

    def overtaken(rows):
        monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / "rival"))
        tables[MIGRATED].replace("b", [{"number": "new"}])
        return MIGRATED.migrations[2](rows)

    assert tables[replace(MIGRATED, migrations={2: overtaken})].scan().collect()["number"].to_list() == ["7!", "new"]


def test_a_cut_file_is_named_and_harms_no_other_batch():
    tables[NOTES].replace("a", [note("x")])
    (cut,) = files()
    tables[NOTES].upsert("a", [note("y")], key="text")
    tables[NOTES].replace("b", [note("z")])
    cut.write_bytes(cut.read_bytes()[:-9])
    for use in (tables[NOTES].scan, lambda: texts("a"), lambda: tables[NOTES].upsert("a", [], "text")):
        with pytest.raises(BranchworkError, match=f"{cut} is damaged"):
            use()
    assert tables[NOTES].damaged() == ["a"]
    assert (texts("b"), tables[NOTES].discard_damaged("a"), texts("a")) == (["z"], [str(cut)], ["y"])


@pytest.mark.parametrize("end", ["", "\n", "}", "parquet"])
def test_a_cut_commit_is_named_with_a_remedy_that_works(end):
    tables[NOTES].replace("a", [note("old")])
    tables[NOTES].replace("a", [note("new")])
    commit = max(Path(tables[NOTES].uri, "_delta_log").glob("*.json"))
    whole = commit.read_text()
    commit.write_text(whole[: whole.index(end) + len(end)])
    with pytest.raises(BranchworkError, match=f"{commit} is cut short; .* delete it"):
        texts("a")
    commit.unlink()
    assert texts("a") == ["old"]


def test_a_cut_summary_of_the_log_is_named_with_a_remedy_that_works():
    tables[NOTES].replace("a", [note("x")])
    DeltaTable(tables[NOTES].uri).create_checkpoint()
    (summary,) = Path(tables[NOTES].uri, "_delta_log").glob("*.parquet")
    summary.write_bytes(summary.read_bytes()[:100])
    open_log.cache_clear()
    with pytest.raises(BranchworkError, match=f"{summary} is cut short; .* delete it and _last_checkpoint"):
        texts("a")
    summary.unlink()
    summary.with_name("_last_checkpoint").unlink()
    assert texts("a") == ["x"]


def test_an_erased_batch_leaves_no_file():
    for batch_id, text in ("ax", "ay", "bz"):
        tables[NOTES].replace(batch_id, [note(text)])
    tables[NOTES].erase("a")
    tables[NOTES].erase("absent")
    assert (tables[NOTES].batches(), [file.parent.name for file in files()]) == (["b"], ["batch_id=b"])


def test_a_file_is_synced_before_its_commit_and_a_full_disk_loses_nothing(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tables[NOTES].replace("a", [note("old")])
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BranchworkError, match=f"The disk that holds {tables[NOTES].uri} is full"):
        tables[NOTES].replace("a", [note("new")])
    assert (texts("a"), len(files())) == (["old"], 1)


def test_a_path_that_delta_lake_would_misread_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / "my%20home"))
    with pytest.raises(BranchworkError, match="misreads the %20 in that path; rename"):
        tables[NOTES].replace("a", [note("x")])
    assert not (tmp_path / "my home").exists()


def test_an_address_of_another_store_is_refused(monkeypatch):
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", "ftp://127.0.0.1/tables")
    with pytest.raises(BranchworkError, match="must be a folder or an address such as s3://"):
        tables[NOTES].scan()


@pytest.mark.parametrize("homes", ["aaa", "abc"], ids=["one home", "only the tables shared"])
def test_processes_that_race_to_a_new_table_lose_nothing(tmp_path, monkeypatch, homes):
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "tables"))
    table_writers.race([tmp_path / name for name in homes], rounds=2)
    table_writers.assert_nothing_lost(len(homes), rounds=2)


def test_a_writer_that_is_overtaken_replaces_the_rows_that_got_in_first(tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_TABLES_URI", str(tmp_path / "tables"))
    commit = DeltaTable.create_write_transaction

    def overtaken(*arguments, **options):
        monkeypatch.setattr(DeltaTable, "create_write_transaction", commit)
        monkeypatch.setenv("BRANCHWORK_HOME", str(tmp_path / "rival"))
        tables[NOTES].replace("a", [note("rival")])
        commit(*arguments, **options)

    monkeypatch.setattr(DeltaTable, "create_write_transaction", overtaken)
    tables[NOTES].replace("a", [note("last")])
    assert texts("a") == ["last"]


def test_delta_lakes_own_reader_agrees_and_old_versions_stay():
    tables[NOTES].replace("a", [note("old")])
    first = tables[NOTES].version()
    tables[NOTES].replace("a", [note("x"), note("y")])
    query = (
        QueryBuilder().register("notes", DeltaTable(tables[NOTES].uri)).execute("SELECT * FROM notes WHERE text > 'x'")
    )
    assert pl.DataFrame(query.read_all()).to_dicts() == [{"batch_id": "a"} | note("y")]
    assert pl.read_delta(tables[NOTES].uri, version=first)["text"].to_list() == ["old"]


def test_large_rows_are_gathered_a_few_at_a_time():
    heights = [chunk.height for chunk in frames([note("x" * 2**20)] * 60, pl.Schema(NOTES.columns))]
    assert sum(heights) == 60 and max(heights) <= 17
