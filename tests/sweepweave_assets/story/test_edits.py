import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.story import Draft, compile_story, edited, written_steps
from sweepweave_assets.storyworld import world_from
from sweepweave_assets.storyworld.passages import Passages
from tests.sweepweave_assets.story.stories import config_of
from tests.tools.form_server import fill_draft

CONFIG = config_of(shape="braid")
STORY = fill_draft(Draft(CONFIG)).story


def texts(story):
    return {passage.name: passage.part.text for passage in Passages(world_from(compile_story(story)))}


def rows(story):
    steps = written_steps(story)
    assert all(step.form.admits(reply) for step, reply in steps)
    return {step.id: step.messages[-1]["content"] + reply for step, reply in steps}


def test_any_passage_comes_back_from_the_compiler_as_it_was_edited():
    for name, text in texts(STORY).items():
        after = text.replace(" the ", " a walrus and the ")
        assert texts(edited(STORY, {name: after}))[name] == after


def test_an_edit_to_one_clone_reaches_the_others_and_no_row_keeps_the_old_words():
    scene, before = STORY.scene("scene_2"), texts(STORY)
    removed = scene.text.partition(". ")[0]
    story = edited(STORY, {"scene:scene_2__2": before["scene:scene_2__2"].replace(removed, "A walrus sings")})
    assert texts(story)["scene:scene_2"] == before["scene:scene_2"].replace(removed, "A walrus sings")
    old, new = rows(STORY), rows(story)
    assert sum(removed in row for row in old.values()) > 5
    assert new == {step: row.replace(removed, "A walrus sings") for step, row in old.items()}


def test_paragraphs_can_be_added_removed_and_replaced():
    scene = STORY.scene("scene_2")
    first, second = (variant.text for variant in scene.variants)
    for text, expected in [
        (scene.text, (scene.text, "", second)),
        (f"{scene.text}\n\nRain.", (scene.text, "Rain.", second)),
        (f"Rain.\n\n{scene.text}\n\n{first}", (f"Rain.\n\n{scene.text}", first, second)),
        ("Rain.", ("Rain.", "", second)),
    ]:
        story = edited(STORY, {"scene:scene_2": text})
        assert (story.scene("scene_2").text, *(variant.text for variant in story.scene("scene_2").variants)) == expected
        assert texts(story)["scene:scene_2"] == text and rows(story)
    with pytest.raises(BranchworkError, match="no words of its own"):
        edited(STORY, {"scene:scene_2": first})
