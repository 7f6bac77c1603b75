import json
from pathlib import Path

import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch import Batch, WorldBatches
from sweepweave_assets.batch.folder import world_ids
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.generation.importing import import_batch
from sweepweave_assets.storyworld import parse_world
from tests.ferry import ferry
from tests.tools import engine_check
from tests.tools.clients import tables
from tests.tools.faulty_worlds import FAULTS
from tests.tools.world_builder import versionless

TEXT = json.dumps(FAULTS["If Then"][0])


@pytest.fixture
def folder(tmp_path):
    files = {
        "a.json": TEXT,
        "more/A.JSON": TEXT,
        "reply.md": f"Here you are:\n```json\n{TEXT}\n```",
        "broken.json": '{\n"encounters": [',
        "README.md": "My worlds.",
        ".git/hidden.json": TEXT,
    }
    for name, text in files.items():
        (tmp_path / "worlds" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "worlds" / name).write_text(text)
    (tmp_path / "worlds" / "binary.json").write_bytes(b"\xff\xfe\x00")
    return tmp_path / "worlds"


def test_each_file_is_a_row_with_its_provenance(folder):
    import_batch(tables, "mine", "run", folder)
    rows = {row["source_file"].removeprefix(f"{folder}/"): row for row in tables[GENERATIONS].rows("mine")}
    assert {name: row["status"] for name, row in rows.items()} == {
        "a.json": "ok",
        "more/A.JSON": "ok",
        "reply.md": "ok",
        "broken.json": "invalid",
        "binary.json": "invalid",
    }
    assert "line 2" in rows["broken.json"]["error"]
    good = rows["a.json"]
    assert (good["mode"], good["source_text"], len(good["approximations"])) == ("import", TEXT, 1)
    assert parse_world(good["world"]).problems == ()


def test_ids_are_stable_and_differ_by_file_and_batch(folder):
    first, again, other = (list(world_ids(folder, batch)) for batch in "aab")
    assert first == again
    assert len({*first, *other}) == 10


def test_a_folder_without_worlds_is_an_error(tmp_path):
    for place, words in ((tmp_path, "holds no"), (tmp_path / "absent", "is not a folder")):
        with pytest.raises(BranchworkError, match=words):
            import_batch(tables, "mine", "run", place)


def test_a_file_that_has_changed_or_gone_costs_its_world_only_when_asked(folder, tmp_path):
    def run(replace=False):
        done = import_batch(
            tables,
            "mine",
            "run",
            folder,
            WorldBatches(tables).save("mine", Batch(worlds=folder), replace=replace).edition,
        )
        return done["reused"], tables[GENERATIONS].count("mine")

    assert run() == (0, 5)
    folder.rename(tmp_path / "away")
    assert run() == (3, 5)
    (tmp_path / "away").rename(folder)
    (folder / "a.json").write_text(TEXT + " ")
    (folder / "broken.json").unlink()
    with pytest.raises(BranchworkError, match="would replace 1 finished world of mine"):
        run()
    with pytest.raises(BranchworkError, match="1 finished world of mine would be replaced"):
        import_batch(tables, "mine", "run", folder)
    assert run(replace=True) == (0, 4)


def test_a_folder_flows_through_the_whole_job(cli, folder, tmp_path):
    (folder / "ferry.json").write_text(json.dumps(versionless(ferry())))
    (tmp_path / "mine.yaml").write_text("worlds: worlds\n")
    [run] = cli("run", tmp_path / "mine.yaml", "--json").lines
    assert (run["worlds"], run["failed"], run["accepted"], run["decoded_tokens"]) == (6, 2, 1, 0)
    page = Path(run["report"]).read_text(encoding="utf-8")
    assert all(words in page for words in ("The Last Ferry", "steep ramp", "broken.json is not valid JSON"))
    cli("export", "mine", "--to", tmp_path / "out")
    [exported] = (tmp_path / "out").iterdir()
    assert engine_check.problems(json.loads(exported.read_text(encoding="utf-8"))) == []
    assert str(folder / "ferry.json") in cli("lineage", exported.stem).stdout
