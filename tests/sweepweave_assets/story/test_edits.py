import pytest

from branchwork_resources.errors import BranchworkError
from sweepweave_assets.story import Draft, compile_story, edited, written_steps
from sweepweave_assets.storyworld import world_from
from sweepweave_assets.storyworld.passages import Passages
from tests.sweepweave_assets.story.stories import config_of
from tests.tools.form_server import fill_draft

CONFIG = config_of(shape="braid")
STORY = fill_draft(Draft(CONFIG)).story
SCENE = next(scene for scene in STORY.scenes if scene.variants)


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
    name, before = f"scene:{SCENE.id}", texts(STORY)
    removed = SCENE.text.partition(". ")[0]
    story = edited(STORY, {f"{name}__2": before[f"{name}__2"].replace(removed, "A walrus sings")})
    assert texts(story)[name] == before[name].replace(removed, "A walrus sings")
    old, new = rows(STORY), rows(story)
    assert sum(removed in row for row in old.values()) > 1
    assert new == {step: row.replace(removed, "A walrus sings") for step, row in old.items()}


def test_paragraphs_can_be_added_removed_and_replaced():
    name, (first, second) = f"scene:{SCENE.id}", (variant.text for variant in SCENE.variants)
    for text, expected in [
        (f"{SCENE.place}\n\n{SCENE.text}", (SCENE.text, "", second)),
        (f"Rain.\n\n{SCENE.place}\n\n{SCENE.text}", (SCENE.text, "Rain.", second)),
        (f"{first}\n\n{SCENE.text}\n\nRain.\n\nHail.", (f"{SCENE.text}\n\nRain.\n\nHail.", first, second)),
        ("Rain.", ("Rain.", "", second)),
    ]:
        story = edited(STORY, {name: text})
        assert (story.scene(SCENE.id).text, *(variant.text for variant in story.scene(SCENE.id).variants)) == expected
        assert texts(story)[name] == text and rows(story)
    with pytest.raises(BranchworkError, match="no words of its own"):
        edited(STORY, {name: first})
