import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.batch.tables import GENERATIONS
from sweepweave_assets.batch.training import Training
from sweepweave_assets.training.worlds import read_worlds, split_worlds
from tests.sweepweave_assets.training.drafted import store_drafts
from tests.tools.clients import tables


def test_only_accepted_worlds_are_used_and_no_config_is_on_both_sides():
    rows = store_drafts("one", [5.5] * 6 + [4.0]) + store_drafts("two", [5.5] * 6, like="one", checkpoint="one/sft@ab")
    split = split_worlds(tables, Training(batches="one, two", held_out=0.3))
    assert (len(split.training), len(split.held_out)) == (8, 4)
    assert not {world.subject for world in split.training} & {world.subject for world in split.held_out}
    assert rows[6]["world_id"] not in {world.world_id for world in split.training + split.held_out}
    sources = [(s["batch"], s["worlds"], s["generated_by"]) for s in split.provenance(tables)["trained_on"]]
    assert sources == [("one", 6, []), ("two", 6, ["one/sft@ab"])]


def test_the_data_version_follows_the_worlds_and_nothing_else():
    def version():
        return split_worlds(tables, Training(batches="one")).provenance(tables)["trained_on"][0]["data_version"]

    store_drafts("one", [5.5, 5.5, 5.5])
    first = version()
    store_drafts("other", [5.5])
    assert version() == first
    store_drafts("one", [5.5, 5.5, 4.0])
    assert version() != first


def test_too_little_data_is_refused_with_the_way_out():
    with pytest.raises(BranchworkError, match="`branchwork run one`"):
        split_worlds(tables, Training(batches="one"))
    store_drafts("one", [4.0, 4.0])
    with pytest.raises(BranchworkError, match="needs an accepted world"):
        split_worlds(tables, Training(batches="one"))


def test_the_only_accepted_world_is_learnt_from_and_none_is_held_out():
    rows = store_drafts("one", [5.5, 4.0])
    split = split_worlds(tables, Training(batches="one"))
    assert ([world.world_id for world in split.training], split.held_out) == ([rows[0]["world_id"]], [])


def test_a_corpus_whose_worlds_were_written_again_is_refused():
    store_drafts("one", [5.5, 5.5])
    split = split_worlds(tables, Training(batches="one"))
    tables[GENERATIONS].replace("one", [])
    with pytest.raises(BranchworkError, match="out of date"):
        list(read_worlds(tables, split.training))
