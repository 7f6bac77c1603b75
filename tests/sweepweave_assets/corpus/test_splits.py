import json
from dataclasses import replace

import pytest

from branchwork_resources.digest import digest
from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch.training import Training
from sweepweave_assets.corpus.splits import Shares, assign_splits
from sweepweave_assets.review import actions
from sweepweave_assets.review.stored import StoredWorld
from sweepweave_assets.training import stages
from sweepweave_assets.training.worlds import split_worlds
from tests.tools.clients import tables
from tests.tools.stored_batch import CONFIG, judged, store_batch


def world(name, premise, **others):
    return judged(name, config=replace(CONFIG, premise=premise), **others)


def worlds(premises, repeats=2):
    return [world(f"{number}.{repeat}", f"Idea {number}") for number in premises for repeat in range(repeats)]


def split_of(*batches, shares="80/10/10"):
    found = assign_splits(tables, batches, Shares.parse(shares))
    return {world_id: name for name, world_ids in found.world_ids.items() for world_id in world_ids}


def test_the_shares_are_met_with_each_premise_in_one_split_and_growth_moves_no_world():
    store_batch("a", worlds(range(20)))
    first = split_of("a")
    assert [list(first.values()).count(name) for name in ("train", "validation", "test")] == [32, 4, 4]
    store_batch("a", worlds(range(30), repeats=3))
    store_batch("b", [world(f"again {number}", f"  IDEA {number}.") for number in range(30)])
    later = split_of("b") | split_of("a")
    assert first.items() <= later.items() and later == split_of("a", "b")
    for number in range(30):
        assert len({later[digest(name)] for name in (f"{number}.0", f"{number}.2", f"again {number}")}) == 1
    assert [list(later.values()).count(name) for name in ("train", "validation", "test")] == [96, 12, 12]


def test_a_near_duplicate_follows_a_world_even_after_that_has_left_the_corpus():
    store_batch("a", worlds(range(10), repeats=1))
    first = split_of("a")
    store_batch("a", [world(f"copy {number}", f"Other {number}", prose=f"{number}.0") for number in range(10)])
    assert split_of("a") == {digest(f"copy {number}"): first[digest(f"{number}.0")] for number in range(10)}


def test_new_near_duplicates_take_their_premises_to_one_split():
    store_batch("a", [world("one", "A", prose="same"), world("sister", "A"), world("far", "C")])
    store_batch("b", [world("two", "B", prose="same"), world("brother", "B")])
    found = split_of("a", "b", shares="34/33/33")
    assert len({found[digest(name)] for name in ("one", "sister", "two", "brother")} - {found[digest("far")]}) == 1
    assert len(set(found.values())) == 2


def test_training_never_learns_from_a_story_that_was_exported_for_validation_or_test():
    store_batch("a", worlds(range(10)))
    exported = split_of("a")
    kept = next(number for number in range(10) if exported[digest(f"{number}.0")] == "test")
    later = [world("retold", f"idea {kept}"), world("copied", "Other", prose=f"{kept}.0"), world("new", "New")]
    store_batch("b", later)
    for batches, others in ((["a"], set()), (["a", "b"], {digest("new")})):
        split = split_worlds(tables, Training(batches=batches))
        assert {world.world_id for world in split.training} - others == {k for k in exported if exported[k] == "train"}
        assert [exported[world.world_id] for world in split.held_out] == ["validation"] * 2
    store_batch("b", later[:2])
    with pytest.raises(BranchworkError, match="has none besides those exported"):
        split_worlds(tables, Training(batches="b"))


def test_an_export_after_training_puts_all_that_was_learnt_in_train(monkeypatch, caplog):
    store_batch("a", worlds(range(10)))
    training = {"batches": ["a"], "held_out": 0.2}
    monkeypatch.setattr(stages, "run_sft", lambda **_: {})
    stages.run_stage(tables, None, "sft", "a", {"training": training})
    learnt = {world.world_id for world in split_worlds(tables, Training(**training)).training}
    exported = split_of("a", shares="50/25/25")
    assert {world_id for world_id, name in exported.items() if name == "train"} == learnt
    assert set(exported.values()) == {"train", "validation", "test"} and "has learnt from 16 worlds" in caplog.text


def test_a_world_that_would_join_two_splits_is_left_out_and_named(cli, tmp_path):
    store_batch("a", worlds(range(2), repeats=1))
    split_of("a")
    store_batch("b", [world("bridge", "Idea 0", prose="1.0"), world("plain", "Idea 0")])
    arguments = "export", "b", "--to", tmp_path / "b.jsonl", "--split", "80/10/10"
    assert f"Left out {digest('bridge')}" in cli(*arguments).stdout
    [done] = cli(*arguments, "--json").lines
    assert (done["between_splits"], done["worlds"]) == ([digest("bridge")], 1)
    [written] = tmp_path.glob("b.*.jsonl")
    assert json.loads(written.read_text())["title"] == "plain"


def test_every_format_of_rows_has_the_same_splits_and_datasets_finds_them(cli, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    store_batch("a", worlds(range(4)))
    for name in ("0.0", "1.0", "2.0", "3.0"):
        actions.edit(tables, StoredWorld(tables, "a", digest(name)), "dock", f"The dock of {name} was empty.")
    expected = None
    for form in ("dataset", "sft", "preferences"):
        cli("export", "a", "--to", tmp_path / form, "--format", form, "--split", "50/25/25")
        loaded = datasets.load_dataset(str(tmp_path / form), cache_dir=str(tmp_path / "cache"))
        premises = {name: set(rows["premise"]) for name, rows in loaded.items()}
        assert {name: len(held) for name, held in premises.items()} == {"train": 2, "validation": 1, "test": 1}
        assert premises == (expected := expected or premises)
    cli("export", "a", "--to", tmp_path / "dataset", "--format", "dataset")
    assert [path.name for path in (tmp_path / "dataset" / "data").iterdir()] == ["train-00000.parquet"]


def test_a_split_whose_worlds_give_no_rows_has_no_file(cli, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    store_batch("a", worlds(range(4)))
    actions.edit(tables, StoredWorld(tables, "a", digest("0.0")), "dock", "The dock was empty.")
    cli("export", "a", "--to", tmp_path / "out", "--format", "preferences", "--split", "50/25/25")
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded.num_rows.values()) == [1]


def test_one_premise_cannot_be_split_and_the_command_says_why(cli, tmp_path):
    store_batch("a", worlds([0]))
    said = cli("export", "a", "--to", tmp_path / "out", "--format", "sft", "--split", "90/5/5").stdout
    assert "train 2, validation 0, test 0" in said and "add more premises" in said
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["train.sft.jsonl"]


@pytest.mark.parametrize(
    ("written", "read"),
    [("90,5,5", "90/5/5"), ("0.9 / 0.05 / 0.05", "90/5/5"), ("90%/5%/5%", "90/5/5"), ("80/20", "80/0/20")],
)
def test_shares_are_read_as_people_write_them(written, read):
    assert str(Shares.parse(written)) == read


@pytest.mark.parametrize("written", ["90/5/4", "110/-5/-5", "100", "a/b/c", "nan/1/1", ""])
def test_shares_that_do_not_add_up_are_refused(cli, tmp_path, written):
    assert "add up to 100" in cli("export", "--all", "--to", tmp_path / "x.jsonl", "--split", written, ok=False).stderr
