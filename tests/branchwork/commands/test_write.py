import json

import pytest

import branchwork
from sweepweave_assets.batch import WorldBatches
from sweepweave_assets.storyworld import parse_world
from tests.tools.clients import tables


def test_a_premise_gives_a_playable_world_and_stores_nothing(cli, form_server, tmp_path, home):
    cli("write", "A lighthouse keeper hides a stowaway", "--encounters", 5, "-o", tmp_path / "world.json")
    story = branchwork.play(tmp_path / "world.json")
    while not story.end:
        story.choose(story.open_choices[0])
    assert story.end == "no_options" and not parse_world((tmp_path / "world.json").read_text()).problems
    assert "hides a stowaway" in json.dumps(form_server.requests[-1])
    assert not (home / "tables").exists() and not (home / "dagster").exists()
    assert "exists already" in cli("write", "Another", "-o", tmp_path / "world.json", ok=False).stderr
    with pytest.raises(branchwork.BranchworkError, match="There is no checkpoint tales/sft"):
        branchwork.write("Another", checkpoint="tales/sft")


def test_the_writer_is_told_the_audience_and_the_reading_age(cli, form_server):
    cli("write", "A fox loses her way", "--encounters", 5, "--audience", "children", "--reading-age", 7)
    asked = json.dumps(form_server.requests[-1])
    assert "children" in asked and "aged 7" in asked


def test_a_preview_is_the_first_world_of_the_run_and_changes_no_batch(cli, form_server, tmp_path):
    (tmp_path / "tales.yaml").write_text("size: 1\nencounters: 5")
    [previewed] = cli("preview", tmp_path / "tales.yaml", "--json").lines
    assert not WorldBatches(tables).ids()
    branchwork.run(tmp_path / "tales.yaml")
    [written] = map(json.loads, branchwork.worlds("tales")["world"])
    assert written["storyworld_title"] == previewed["world"]["storyworld_title"]
    assert written["storyworld_title"].upper() in cli("preview", "tales").stdout
