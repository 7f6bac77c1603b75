import shutil

import pytest

from branchwork_resources.batches.inbox import Launch, Memory
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.inbox import inbox
from tests.ferry import FERRY
from tests.tools.clients import tables


@pytest.fixture
def look():
    """Two looks a minute apart, between which nothing changes. Gives the batches launched and the causes reported."""
    memory, keys = Memory(), []

    def look(busy=(), times=(0, 60), failed=()):
        found = [
            item for now in times for item in inbox(tables).look(memory, now, busy, lambda batch: batch not in failed)
        ]
        keys.extend(item.key for item in found if isinstance(item, Launch))
        assert len(set(keys)) == len(keys)
        return [item.batch_id if isinstance(item, Launch) else item.cause for item in found]

    return look


def drop(name, text):
    (inbox(tables).folder / name).parent.mkdir(exist_ok=True)
    (inbox(tables).folder / name).write_text(text)


def test_a_batch_file_launches_once_for_each_change_of_its_meaning(look):
    drop("spring.yaml", "size: 3")
    assert (look(), look(), WorldBatches(tables).load("spring").size) == (["spring"], [], 3)
    drop("spring.yaml", "# The same again.\nSize: 3\n")
    assert look() == []
    drop("spring.yaml", "size: 4")
    assert (look(), WorldBatches(tables).load("spring").size) == (["spring"], 4)
    drop("spring.yaml", "size: 3")
    assert (look(), look()) == (["spring"], [])


def test_a_file_that_is_still_being_written_waits(look):
    drop("spring.yaml", "size: 1")
    assert look(times=[0, 10]) == []
    drop("spring.yaml", "size: 100")
    assert look(times=[20, 30]) == []
    assert (look(times=[40]), WorldBatches(tables).load("spring").size) == (["spring"], 100)


def test_a_change_waits_for_the_batchs_run_to_end(look):
    drop("spring.yaml", "size: 3")
    look()
    drop("spring.yaml", "size: 4")
    assert (look(busy={"spring"}), WorldBatches(tables).load("spring").size) == ([], 3)
    assert look() == ["spring"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bad.yaml", "themes: [exile, ", "is not valid YAML"),
        ("bad.yaml", "", "is empty"),
        ("bad.yaml", "sise: 3", "did you mean 'size'"),
        ("bad.yaml", "worlds: nowhere", "is not a folder"),
        ("bad.yaml", "research: nowhere", "is not a folder"),
        ("bad.yaml", "worlds: ~my-worlds", "bad.yaml: worlds: ~my-worlds leads nowhere"),
        ("bad.yaml", "checks: ../inbox/sweepweave/mine.py:run", "the one folder from which checks may run"),
        ("bad.json", "{}", "put worlds in a folder"),
        ("bad/notes.txt", "none yet", "holds no .json files"),
        ("bad/half.json", FERRY.read_text()[:900], "half.json"),
        ("épée.yaml", "size: 1", "not a valid ID"),
    ],
    ids=range(11),
)
def test_a_bad_entry_is_reported_once_and_holds_up_no_other(look, name, text, cause):
    drop(name, text)
    drop("good.yaml", "size: 1")
    [reported] = set(look()) - {"good"}
    assert cause in reported and WorldBatches(tables).ids() == ["good"]
    assert (look(), [problem.cause for problem in inbox(tables).problems()]) == ([], [reported])


def test_a_report_goes_when_its_entry_is_mended_or_removed(look):
    drop("mended.yaml", "size: [")
    drop("removed.yaml", "size: [")
    assert len(look()) == 2
    drop("mended.yaml", "size: 2")
    (inbox(tables).folder / "removed.yaml").unlink()
    assert (look(), inbox(tables).problems()) == (["mended"], [])


def test_a_folder_launches_again_when_a_world_is_added_but_not_for_clutter(look):
    drop("My Worlds v1.2/ferry.json", FERRY.read_text())
    assert look() == ["My-Worlds-v1.2"]
    assert WorldBatches(tables).load("My-Worlds-v1.2").worlds == inbox(tables).folder / "My Worlds v1.2"
    for clutter in ("My Worlds v1.2/.git/HEAD", ".hidden.yaml", "next.yaml.part", "next.yaml~"):
        drop(clutter, "size: 1")
    assert look() == []
    drop("My Worlds v1.2/broken.json", "{")
    assert look() == ["My-Worlds-v1.2"]


def test_a_folder_that_a_batch_file_names_is_that_batchs_input(look):
    drop("strict.yaml", "worlds: drafts\nthreshold: 5.5")
    drop("drafts/ferry.json", FERRY.read_text())
    assert look() == ["strict"]
    shutil.copy(FERRY, inbox(tables).folder / "drafts" / "copy.json")
    assert look() == ["strict"]


def test_a_batch_file_with_a_typo_holds_back_the_folder_that_it_names(look):
    drop("strict.yaml", "worlds: ./drafts/\ntreshold: 5.5")
    drop("drafts/ferry.json", FERRY.read_text())
    assert ["did you mean 'threshold'" in cause for cause in look()] == [True]
    drop("strict.yaml", "worlds: drafts\nthreshold: 5.5")
    assert look() == ["strict"]


def test_a_failed_batchs_file_runs_when_it_is_dropped_again(look):
    drop("spring.yaml", "size: 3")
    assert (look(), look(failed={"spring"})) == (["spring"], [])
    (inbox(tables).folder / "spring.yaml").unlink()
    look()
    drop("spring.yaml", "size: 3")
    assert look(failed={"spring"}) == ["spring"]


def test_two_entries_never_share_a_batch(look):
    drop("spring.yaml", "size: 1")
    drop("spring.yml", "size: 2")
    assert ["would both be the batch spring" in cause for cause in look()] == [True, True]
    (inbox(tables).folder / "spring.yaml").unlink()
    assert (look(), WorldBatches(tables).load("spring").size) == (["spring"], 2)
