"""Compaction, vacuum and erasing, and a table that stays open while others change it."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from deltalake import DeltaTable

from branchwork_resources.storage import log
from branchwork_resources.storage import tables as tables_module
from branchwork_resources.storage.delta import Snapshot
from tests.resources.storage.test_tables import NOTES, files, note, texts
from tests.tools.clients import tables

DAY = 24 * 3600


def test_small_files_are_compacted_with_the_columns_that_the_writer_does_not_know(monkeypatch):
    monkeypatch.setattr(tables_module, "SMALL_FILES", 3)
    turn = pl.Struct({"grammar": pl.String, "step": pl.String, "tokens": pl.List(pl.Int32)})
    wider = tables[replace(NOTES, columns={"score": pl.Float64, **NOTES.columns, "turns": pl.List(turn)})]
    tables[NOTES].upsert("a", [note("0")], "text")
    wider.upsert("a", [note("1") | {"score": 0.5, "turns": [{"grammar": "g", "step": "s", "tokens": []}]}], "text")
    tables[NOTES].upsert("a", [note("2")], "text")
    before, reading = wider.scan().collect(), wider.scan()
    tables[NOTES].upsert("a", [note("3")], "text")
    assert len(wider.paths("a")) == 1 and wider.count("a") == 4 and texts("a") == list("0123")
    assert wider.scan().sort("text").head(3).collect().equals(before) and reading.collect().equals(before)


def test_rows_that_were_written_in_order_are_not_compacted(monkeypatch):
    monkeypatch.setattr(tables_module, "SMALL_FILES", 2)
    for length in range(1, 6):
        tables[NOTES].replace("a", map(note, "edcba"[:length]))
    assert [row["text"] for row in tables[NOTES].rows("a")] == list("edcba")


def test_adding_rows_reads_no_file_twice_and_does_not_load_the_log_again(monkeypatch):
    tables[NOTES].upsert("a", [note("first")], "text")
    read, opened = Snapshot.read, []
    monkeypatch.setattr(Snapshot, "read", lambda self, file, *rest: opened.append(file) or read(self, file, *rest))
    monkeypatch.setattr(log, "DeltaTable", None)
    for text in "abcd":
        tables[NOTES].upsert("a", [note(text)], "text")
    assert len(opened) == len(set(opened)) == 4 and len(files()) == 5


def age_the_table(days):
    """Move every time in the table's folder and its log into the past."""
    for file in files():
        os.utime(file, (then := time.time() - days * DAY, then))
    for commit in Path(tables[NOTES].uri, "_delta_log").glob("*.json"):
        actions = [json.loads(line) for line in commit.read_text().splitlines()]
        for action in actions:
            for kind, name in (("add", "modificationTime"), ("remove", "deletionTimestamp")):
                if kind in action:
                    action[kind][name] -= 1000 * days * DAY
        commit.write_text("\n".join(map(json.dumps, actions)))


def test_a_write_deletes_files_a_week_after_they_left_the_table_and_spares_a_reader():
    for text in ("long gone", "being read"):
        tables[NOTES].replace("a", [note(text)])
    pl.DataFrame({"text": ["never committed"]}).write_parquet(Path(tables[NOTES].uri, "batch_id=a/killed.parquet"))
    age_the_table(days=8)
    DeltaTable(tables[NOTES].uri).create_checkpoint()
    reading = tables[NOTES].scan("a")
    tables[NOTES].replace("a", [note("new")])
    assert sorted(pl.read_parquet(file)["text"].item() for file in files()) == ["being read", "new"]
    assert reading.collect()["text"].to_list() == ["being read"]

    DeltaTable(tables[NOTES].uri).create_checkpoint()
    log.Log(tables[NOTES].uri).vacuum()
    assert reading.collect()["text"].to_list() == ["being read"]


def everything_stored():
    paths = [path for path in Path(tables[NOTES].uri).rglob("*") if path.is_file()]
    return "".join(
        str(pl.read_parquet(path).rows()) if path.suffix == ".parquet" else path.read_text() for path in paths
    )


@pytest.mark.parametrize("with_statistics", [False, True], ids=["compacted here", "written with statistics"])
def test_an_erased_batch_leaves_none_of_its_text(monkeypatch, with_statistics):
    monkeypatch.setattr(tables_module, "SMALL_FILES", 2)
    if with_statistics:
        options = {"partition_by": "batch_id", "description": '{"format_version": 1}'}
        rows = pl.DataFrame([note("secret") | {"batch_id": "a"}], NOTES.schema)
        rows.write_delta(tables[NOTES].uri, delta_write_options=options)
    for batch_id, text in [("b", "kept"), *(("a", f"secret {number}") for number in range(3))]:
        tables[NOTES].upsert(batch_id, [note(text)], "text")
        DeltaTable(tables[NOTES].uri).create_checkpoint()
    elsewhere = log.Log(tables[NOTES].uri)
    assert elsewhere.latest().files(["a"]) and "secret" in everything_stored()
    tables[NOTES].erase("a")
    assert "secret" not in everything_stored() and not elsewhere.latest().files(["a"])
    tables[NOTES].upsert("b", [note("later")], "text")
    assert sorted(pl.read_delta(tables[NOTES].uri)["text"]) == texts("b") == ["kept", "later"]


def test_a_table_that_is_replaced_by_another_of_the_same_version_is_read_anew():
    other = tables[replace(NOTES, name="tests/other")]
    other.replace("a", [note("other")])
    tables[NOTES].replace("a", [note("first")])
    assert texts("a") == ["first"]
    shutil.rmtree(tables[NOTES].uri)
    shutil.copytree(other.uri, tables[NOTES].uri)
    assert texts("a") == ["other"]
    shutil.rmtree(tables[NOTES].uri)
    assert texts("a") == []


def test_threads_share_a_table():
    def write_and_read(text):
        tables[NOTES].upsert("a", [note(text)], "text")
        return text in texts("a")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, "abcdefgh"))
    assert texts("a") == list("abcdefgh")
