from sweepweave_assets.publishing.stories.ink import ink
from sweepweave_assets.publishing.stories.twee import twee
from sweepweave_assets.story import Draft, compile_story, edited
from sweepweave_assets.storyworld import world_from
from tests.sweepweave_assets.story.stories import config_of
from tests.tools.form_server import fill_draft


def test_facts_are_exported_by_name_and_an_edit_keeps_the_ifid():
    story = fill_draft(Draft(config_of(encounters=5))).story
    story.facts["1a"].text, story.facts["1b"].text = "You hid the bottle", "Вы ушли --> сами"
    file = compile_story(story)
    assert "VAR fact_you_hid_the_bottle = 0.0 // You hid the bottle\n" in ink(world_from(file))
    assert "~ fact_you_hid_the_bottle = 0.99\n" in ink(world_from(file))
    exported = twee(world_from(compile_story(edited(story, {"option:scene_1_o1": "Run."}))))
    assert "(set: $fact_no4 to 0.0)<!-- Вы ушли -&#45;&#62; сами -->" in exported
    assert f'"ifid": "{file["IFID"]}"' in exported
