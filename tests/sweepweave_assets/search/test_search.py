import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pytest

from branchwork_resources.digest import digest
from branchwork_resources.models.pretrained import locate
from branchwork_resources.orchestration.services import RESOURCES
from branchwork_resources.storage.tables import StoredTable
from branchwork_resources.storage.vectors import stop_server, table_mirror
from sweepweave_assets.batch.reviews import REVIEWS
from sweepweave_assets.batch.tables import CONFIGS, GENERATIONS
from sweepweave_assets.corpus import CORPUS, DUPLICATES
from sweepweave_assets.defs import indexing
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.search import phase
from sweepweave_assets.search.stage import index_batch, rebuild
from sweepweave_assets.search.transition_index import dynamics_index, meaning_index
from sweepweave_assets.search.transitions import TRANSITIONS, extract_batch, extraction
from tests.tools.clients import tables, vectors

FERRY = (Path(__file__).parents[2] / "fixtures" / "worlds" / "ferry.json").read_text()
WORLDS = {"ferry": FERRY, "barge": FERRY.replace("Nerve", "Greed"), "raft": FERRY.replace("Ada", "Ines")}
THEMES = {"ferry": ["A debt", '100% "mutiny"'], "barge": ["exile"], "raft": ["a debt"]}


def accept(batch_id, *world_ids):
    tables[CONFIGS].replace(batch_id, [{"config_id": name, "themes": THEMES[name]} for name in world_ids])
    rows = [{"world_id": name, "config_id": name, "digest": name, "world": WORLDS[name]} for name in world_ids]
    tables[CORPUS].replace(batch_id, [row | {"accepted": True, "score": 5.5} for row in rows])


def materialise(batch_id):
    instance = dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions(batches.name, [batch_id])
    result = dg.materialize(
        [indexing.transitions, indexing.phase_index],
        partition_key=batch_id,
        instance=instance,
        resources=RESOURCES,
    )
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True, True]
    return {
        key: entry.value for key, entry in result.asset_materializations_for_node("phase_index")[0].metadata.items()
    }


@pytest.fixture(scope="module")
def indexed_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("indexed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BRANCHWORK_HOME", str(home))
        accept("a", "ferry", "barge")
        accept("b", "raft")
        assert materialise("a")["vectors"] == 22
        assert materialise("b")["prose_vectors"] == 10
    yield home
    stop_server(home / "vectors")


@pytest.fixture
def search(indexed_home, monkeypatch, cli):
    """Each test leaves the shared home as it found it."""
    monkeypatch.setenv("BRANCHWORK_HOME", str(indexed_home))
    return lambda *arguments: cli("search", *arguments, "--json").lines


def ids(hits):
    return [hit["transition_id"] for hit in hits]


def test_neighbours_by_dynamics_move_the_same_property_the_same_way(search):
    hits = search("--like", "ferry-0", "--limit", 50)
    assert len(hits) == 11 and "ferry-0" not in ids(hits)
    assert all(hit["operator"]["property"] == "Trust" and hit["operator"]["delta"] > 0 for hit in hits)
    assert set(ids(hits[:2])) == {"barge-0", "raft-0"} and hits[0]["score"] == 1 > hits[2]["score"]


def test_a_search_by_property_works_with_or_without_a_state(search):
    assert ids(search("--property", "trust", "--state", 0, "--change", -0.3, "--batch", "b")) == ["raft-1", "raft-11"]
    assert ids(search("--property", "Trust", "--change", -0.7, "--batch", "b")) == ["raft-11", "raft-1"]
    assert ids(search("--property", "Greed", "--change", 0.35)) == ["barge-9", "barge-12"]


def test_a_search_goes_by_meaning_or_by_meaning_and_dynamics(search, cli):
    hits = search("lying to an official", "--batch", "b")
    assert ids(hits)[0] == "raft-11" and hits[0]["option_text"] == "Swear that you carry nothing at all."
    assert len({hit["via_reaction"] for hit in hits}) == 10
    both = search("lying to an official", "--property", "Trust", "--change", -0.5, "--batch", "b")
    assert ids(both) == ["raft-11", "raft-1"]
    assert both[0]["score"] == pytest.approx((both[0]["meaning"] + both[0]["dynamics"]) / 2)
    [line] = cli("search", "--like", "ferry-1", "--batch", "b", "-n", 1).stdout.splitlines()
    assert line.startswith("1.000 raft-1 [b] | Ines's Trust 0.00 → -0.30 (-0.30) | dock → deck | “Hide the satchel")


def test_a_theme_is_matched_whole_in_any_case(search, cli):
    assert {hit["world_id"] for hit in search("--like", "barge-0", "--theme", "a DEBT")} == {"ferry", "raft"}
    assert {hit["world_id"] for hit in search("a boat", "--theme", '100% "mutiny"')} == {"ferry"}
    assert "try '100% \"mutiny\"'" in cli("search", "a boat", "--theme", "mutiny").stderr
    assert "try 'Nerve'" in cli("search", "--property", "Nerv", "--change", 0.1).stderr


def test_a_duplicate_in_another_batch_is_left_out_only_when_both_are_searched(search):
    pair = {"world_id": "raft", "digest": "raft", "other_batch_id": "a", "other_world_id": "ferry"}
    tables[DUPLICATES].replace("b", [pair | {"other_digest": "ferry"}])
    try:
        assert {hit["world_id"] for hit in search("--like", "barge-0")} == {"ferry", "barge"}
        assert {hit["world_id"] for hit in search("--like", "barge-0", "--batch", "b")} == {"raft"}
    finally:
        tables[DUPLICATES].replace("b", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "Give some words"),
        (["--like", "ferry-99"], "no transition 'ferry-99'"),
        (["--property", "Trust"], "needs both"),
        (["--like", "ferry-0", "--change", 1], "not both"),
        (["--property", "Trust", "--change", "nan"], "out of range"),
        (["boat", "--limit", 0], "out of range"),
        (["boat", "--batch", 'a" or batch_id != "'], "has no transitions"),
        (["boat", "--passages"], "No research is indexed"),
    ],
)
def test_a_bad_query_is_explained(search, cli, arguments, message):
    assert message in cli("search", *arguments, ok=False).stderr


def test_rematerialising_replaces_exactly_the_batchs_vectors(search):
    collections = [index.collection for index in (dynamics_index(tables, vectors), meaning_index(tables, vectors))]
    before = [(each.ids({"batch_id": "a"}), each.ids({"batch_id": "b"})) for each in collections]
    accept("a", "ferry")
    assert materialise("a")["removed"] == 21
    for each, (own, other) in zip(collections, before, strict=True):
        assert len(each.ids({"batch_id": "a"})) == len(own) // 2 and each.ids({"batch_id": "b"}) == other
    accept("a", "ferry", "barge")
    assert materialise("a")["added"] == 21
    assert [each.ids() for each in collections] == [own | other for own, other in before]


def test_an_unchanged_batch_plays_no_world_and_writes_nothing(search, monkeypatch):
    kinds = tables[TRANSITIONS], dynamics_index(tables, vectors).record, meaning_index(tables, vectors).record
    before = [table.version() for table in kinds]
    monkeypatch.delattr(extraction, "transitions_of")
    assert materialise("b")["added"] == 0
    assert [table.version() for table in kinds] == before


def test_an_interrupted_run_is_finished_with_nothing_left_over(search, monkeypatch):
    index, stored = dynamics_index(tables, vectors), dynamics_index(tables, vectors).collection.ids()

    def fail_on_second(contents, calls=iter([index.embed])):  # noqa: B008
        return next(calls)(contents)

    accept("c", "raft")
    extract_batch(tables, "c", "run")
    monkeypatch.setattr(table_mirror, "_CHUNK", 5)
    with pytest.raises(StopIteration):
        replace(index, embedding=lambda _: fail_on_second).sync("c")
    accept("c")
    extract_batch(tables, "c", "run")
    assert index.sync("c").removed == 5 and index.collection.ids() == stored


def test_a_run_with_another_embedding_model_leaves_every_batch_searchable(search, cli, monkeypatch, tmp_path):
    def batches_found():
        return {hit["batch_id"] for hit in search("lying to an official", "-n", 3)}

    def collections():
        return meaning_index(tables, vectors).collection.stored_versions().values()

    other = tmp_path / "other"
    shutil.copytree(locate(vectors.settings.embedding_model).folder, other, copy_function=link_large_files)
    with monkeypatch.context() as changed:
        changed.setenv("BRANCHWORK_EMBEDDING_MODEL", str(other))
        assert index_batch(tables, vectors, "b")["added"] == 10
        assert sorted(len(collection.ids()) for collection in collections()) == [10, 20]
        assert batches_found() == {"a", "b"}
    assert batches_found() == {"a", "b"}
    (other / "tokenizer_config.json").unlink()  # It is now a third model.
    assert batches_found() == {"a"}
    assert "branchwork reindex" in cli("search", "a boat", "--batch", "b", ok=False).stderr
    assert dict(rebuild(tables, vectors))["transition_meaning"] == {"vectors": 30, "added": 10, "removed": 10}
    assert batches_found() == {"a", "b"} and [each.name for each in collections()] == ["transition_meaning"]


def link_large_files(source, target):
    return Path(target).symlink_to(source) if Path(source).stat().st_size > 2**20 else shutil.copyfile(source, target)


def test_another_encoding_is_never_mixed_and_a_run_indexes_only_its_own_batch(search, cli, monkeypatch, caplog):
    expected = search("--like", "ferry-0")
    with monkeypatch.context() as newer:
        newer.setattr(phase, "VERSION", "phase 2")
        newer.setattr(phase, "encode_all", lambda effects, encode=phase.encode_all: -encode(effects))
        assert "branchwork reindex" in cli("search", "--like", "ferry-0", ok=False).stderr
        assert index_batch(tables, vectors, "b")["added"] == 11
        assert {hit["batch_id"] for hit in search("--like", "ferry-0")} == {"b"}
        assert "The search leaves out a," in caplog.text
        assert dict(rebuild(tables, vectors))["transition_dynamics"]["added"] == 22
        assert [hit["score"] for hit in search("--like", "ferry-0")] == [hit["score"] for hit in expected]
    dict(rebuild(tables, vectors))


def test_a_rejected_world_leaves_the_search_before_any_run(search):
    def worlds_found():
        return {hit["world_id"] for hit in search("--like", "raft-0") + search("a boat", "-n", 30)}

    tables[GENERATIONS].replace("a", [{"world_id": "barge", "mode": "import", "world": WORLDS["barge"]}])
    review = {"review_id": "r", "world_id": "barge", "action": "reject", "original": digest(WORLDS["barge"])}
    tables[REVIEWS].replace("a", [review])
    assert worlds_found() == {"ferry", "raft"}
    tables[REVIEWS].replace("a", [])
    assert worlds_found() == {"ferry", "barge", "raft"}
    accept("a", "ferry")  # as a run leaves it that is killed between the corpus and the index
    assert worlds_found() == {"ferry", "raft"}
    accept("a", "ferry", "barge")


@pytest.mark.parametrize("table", [TRANSITIONS, CORPUS], ids=["transitions", "corpus"])
def test_a_damaged_batch_is_left_out_and_named(search, cli, caplog, table):
    file = Path(tables[table].uri, tables[table].paths("b")[0])
    whole = file.read_bytes()
    file.write_bytes(whole[:-9])
    try:
        assert {hit["batch_id"] for hit in search("--like", "ferry-0") + search("a boat")} == {"a"}
        assert f"The search leaves out b. The file {file} is damaged" in caplog.text
        assert "is damaged" in cli("search", "a boat", "--batch", "b", ok=False).stderr
    finally:
        file.write_bytes(whole)


def test_equal_effects_of_a_world_share_a_vector_and_are_all_found(search):
    world = json.loads(FERRY)
    options = world["encounters"][0]["options"]
    options.append(json.loads(json.dumps(options[0]).replace("dock_0", "dock_2")))
    accept_only(json.dumps(world))
    try:
        assert (tables[TRANSITIONS].count("f"), dynamics_index(tables, vectors).sync("f").vectors) == (14, 11)
        hits = search("--property", "Trust", "--state", 0, "--change", 0.5, "--batch", "f", "-n", 2)
        assert [(hit["via_option"], hit["score"]) for hit in hits] == [("dock_0", 1), ("dock_2", 1)]
    finally:
        accept_only()


def accept_only(*texts):
    tables[CORPUS].replace("f", [{"world_id": "w", "accepted": True, "world": text} for text in texts])
    extract_batch(tables, "f", "run")
    index_batch(tables, vectors, "f")


def test_facts_are_shown_by_name_and_a_cloned_scene_is_found_once(search, cli):
    text = FERRY.replace('"Nerve"', '"fact_1"').replace('"property_name": "fact_1"', '"property_name": "You kept calm"')
    world = json.loads(text)
    scene = next(each for each in world["encounters"] if "fact_1" in json.dumps(each))
    clone = json.loads(re.sub(rf'"({scene["id"]}(_\d)*)"', r'"\1__2"', json.dumps(scene)))
    fact = {"script_element_type": "Pointer", "pointer_type": "Bounded Number Pointer", "coefficient": 1}
    scene["desirability_script"] = fact | {"character": "ada", "keyring": ["fact_1"]}
    world["encounters"].append(clone)
    accept_only(json.dumps(world))
    try:
        rows = tables[TRANSITIONS].scan("f").collect()
        assert {operator["property"] for operator in rows.filter(kind="fact")["operator"]} == {"You kept calm"}
        assert len(search("a boat", "--batch", "f", "-n", 50)) == 10 < rows["via_reaction"].n_unique()
        shown = cli("search", "--property", "you kept calm", "--change", 0.9, "--batch", "f").stdout
        assert "| “You kept calm” becomes true |" in shown and " (if You kept calm)\n" in shown
    finally:
        accept_only()


def test_a_deleted_store_is_rebuilt_from_the_tables(search, cli, indexed_home):
    expected = search("a boat", "--like", "ferry-0")
    shutil.rmtree(indexed_home / "vectors")
    assert "branchwork reindex" in cli("search", "a boat", ok=False).stderr
    assert [line["added"] for line in cli("reindex", "--json").lines] == [33, 30, 0]
    assert set(ids(search("a boat", "--like", "ferry-0"))) == set(ids(expected))


def test_a_batch_with_nothing_accepted_needs_no_store(home, cli):
    assert materialise("empty")["vectors"] == 0
    assert not (home / "vectors").exists()
    assert "branchwork run demo" in cli("search", "a boat", ok=False).stderr


def test_a_world_that_is_added_is_indexed_without_reading_the_others(monkeypatch):
    accept("c", "ferry")
    first, read, rows = materialise("c"), set(), StoredTable.rows
    accept("c", "ferry", "barge")
    extract_batch(tables, "c", "run")

    def noted(table, *given, **options):
        for row in rows(table, *given, **options):
            read.add(row.get("transition_id"))
            yield row

    with monkeypatch.context() as patch:
        patch.setattr(StoredTable, "rows", noted)
        second = index_batch(tables, vectors, "c")
    assert read - {None} == {
        row["transition_id"] for row in tables[TRANSITIONS].rows("c") if row["world_id"] == "barge"
    }
    assert (second["vectors"], second["prose_vectors"]) == (2 * first["vectors"], 2 * first["prose_vectors"])
    assert [(counts["added"], counts["removed"]) for _, counts in rebuild(tables, vectors)] == [(0, 0)] * 3
    accept("c", "barge")
    assert (
        materialise("c")["vectors"]
        == len(dynamics_index(tables, vectors).collection.ids({"batch_id": "c"}))
        == first["vectors"]
    )
