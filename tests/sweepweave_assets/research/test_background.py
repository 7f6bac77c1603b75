import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from branchwork_resources.errors import BranchworkError
from branchwork_resources.orchestration.services import RESOURCES
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.defs.partitions import batches
from sweepweave_assets.defs.research import research_passages
from sweepweave_assets.research import backgrounds, passages_by_id
from sweepweave_assets.research.background import fill
from sweepweave_assets.research.passages import PASSAGES, cut_folder
from tests.tools.clients import models, tables, vectors

NOTES = {
    "ships.md": "The crew seized the ship at dawn and set their captain adrift in the longboat with a cask of water.",
    "bread.txt": "Knead the dough for ten minutes, then leave it to rise under a damp cloth before you bake the loaf.",
    "stars.txt": "A comet's tail points away from the sun, since the solar wind drives its gas and dust outwards.",
}


def materialise(batch_id):
    instance = dg.DagsterInstance.ephemeral()
    instance.add_dynamic_partitions(batches.name, [batch_id])
    result = dg.materialize([research_passages], partition_key=batch_id, instance=instance, resources=RESOURCES)
    metadata = result.asset_materializations_for_node("research_passages")[0].metadata
    return tuple(metadata[key].value for key in ("passages", "embedded", "removed") if key in metadata)


def test_a_folder_is_indexed_once_kept_up_to_date_and_quoted_by_theme(tmp_path, cli):
    (notes := tmp_path / "notes").mkdir()
    for name, text in NOTES.items():
        (notes / name).write_text(text)
    (tmp_path / "one.yaml").write_text("research: {folder: notes, tokens: 50}")
    (tmp_path / "two.yaml").write_text("research: notes")
    one, two = (WorldBatches(tables).register(str(tmp_path / name)) for name in ("one.yaml", "two.yaml"))
    with pytest.raises(BranchworkError, match="research_passages"):
        backgrounds(tables, models, vectors, one, WorldBatches(tables).load(one))
    assert materialise(one) == (3, 3, 0)
    version = tables[PASSAGES].version()
    assert (materialise(two), tables[PASSAGES].version()) == ((3, 0, 0), version)

    text, passage_ids = backgrounds(tables, models, vectors, one, WorldBatches(tables).load(one))(
        ["mutiny", "astronomy"]
    )
    assert text == f"{NOTES['ships.md']}\n\n{NOTES['stars.txt']}"
    [hit] = cli("search", "baking", "--passages", "--batch", two, "-n", 1, "--json").lines
    assert (hit["source"], hit["text"]) == ("bread.txt", NOTES["bread.txt"])

    (notes / "ships.md").write_text("Sailors who rose against their officers were hanged.")
    (notes / "bread.txt").unlink()
    assert materialise(two) == (2, 1, 2)
    assert backgrounds(tables, models, vectors, one, WorldBatches(tables).load(one))(["mutiny"])[0].startswith(
        "Sailors who rose"
    )
    assert [row["text"] for row in passages_by_id(tables, passage_ids)] == [NOTES["ships.md"], NOTES["stars.txt"]]


def test_a_batch_with_no_research_costs_nothing(home):
    assert materialise("plain") == (0,)
    assert backgrounds(tables, models, vectors, "plain", WorldBatches(tables).load("plain"))(["mutiny"]) == ("", [])
    assert not (home / "vectors").exists()


def test_a_folder_with_no_text_is_refused(tmp_path):
    (tmp_path / "paper.pdf").write_text("%PDF")
    with pytest.raises(BranchworkError, match="has no text"):
        cut_folder(tables, tmp_path)


def test_every_theme_gets_its_share_before_any_gets_a_second_passage():
    ships = [("s1", "Oars creak. Sails fill. Masts fall."), ("s2", "Tar.")]
    stars = [("t1", "Comets pass."), ("again", "Tar."), ("t3", "Moons.")]
    words = lambda text: len(text.split())  # noqa: E731
    assert fill([ships, stars], 8, words) == (
        "Oars creak. Sails fill.\n\nComets pass.\n\nTar.\n\nMoons.",
        ["s1", "t1", "s2", "t3"],
    )
    assert fill([ships, stars], 2, words) == ("Oars\n\nComets", ["s1", "t1"])


@given(st.lists(st.lists(st.text("ab. ", min_size=1, max_size=60), max_size=4), max_size=3), st.integers(1, 150))
def test_the_budget_is_never_passed(rankings, budget):
    text, passage_ids = fill([[(passage, passage) for passage in ranking] for ranking in rankings], budget, len)
    assert len(text) <= budget
    assert all(whole.startswith(part) for whole, part in zip(passage_ids, text.split("\n\n"), strict=bool(text)))
