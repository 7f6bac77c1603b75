import pytest

from branchwork_resources.batches.files import read_spec
from lore_assets import exports
from lore_assets.entry import LoreEntry
from lore_assets.errors import Conflict
from sweepweave_assets.batch import Batch


def entry(kind, name, description="", **more):
    return LoreEntry("default", kind, name, description=description, **more)


def test_markdown_keeps_emphasis_and_disarms_html_and_links():
    text = exports.markdown("Salt", ["*Very* <script>x</script> ![a](b)"])
    assert text == "# Salt\n\n*Very* \\<script>x\\</script> !\\[a](b)\n"


def test_the_batch_file_loads_in_sweepweave_whatever_the_lore_holds(tmp_path):
    lore = [
        entry("character", "Odile", "Keeps the keys: all of them.\n#1"),
        entry("character", "<Odile>"),
        entry("character", "No"),
        entry("character", "Unit [7]: " + "very " * 30, "word " * 900),
        *(entry("character", f"Rower {n}") for n in range(5)),
        entry("location", "lighthouse", "A dark tower."),
        entry("event", "Salt Riots", "“A quotation.”"),
    ]
    path = tmp_path / "salt.yaml"
    story = {1: "## One", **{n: f"I hauled net {n} and she was silent. “You are late.”" for n in range(2, 200)}}
    path.write_text(exports.storyworld_batch(lore, story, {range(191, 200): "The nets are in."}), encoding="utf-8")
    batch = read_spec(Batch, path)
    [config, *others] = batch.draw(batch.size, 0, "salt")
    assert len(others) + 1 == exports.BATCH_SIZE
    assert config.premise.startswith("I hauled net 2")
    assert config.premise.endswith("Places: lighthouse. Events: Salt Riots.")
    assert (len(config.outline), config.outline[0][:14], config.outline[-1]) == (
        12,
        "I hauled net 2",
        "The nets are in.",
    )
    assert (config.person, config.tense, "I hauled" in config.notes) == ("first", "past", True)
    assert [member.name[:7] for member in config.cast] == ["Odile", "No", "Unit 7 ", "Rower 0", "Rower 1"]


def test_a_batch_needs_two_characters():
    with pytest.raises(Conflict, match="two characters"):
        exports.storyworld_batch([entry("character", "Odile"), entry("location", "Quenby")], {}, {})


def test_the_most_mentioned_character_is_the_player_whoever_is_pinned():
    lore = [
        entry("character", "Fenwick", pinned=True, source_lines=[1]),
        entry("character", "Odile", source_lines=[1, 2]),
    ]
    text = exports.storyworld_batch(lore, {}, {})
    assert text.index("Odile") < text.index("Fenwick")
