from sweepweave_assets.configs import Config
from sweepweave_assets.story import Draft
from sweepweave_assets.storyworld import world_from
from sweepweave_assets.storyworld.wording import slot_labels
from tests.tools.form_server import fill_draft


def test_a_value_is_called_by_its_positive_end_only_where_that_is_known():
    config = Config(2, 5, 2, ("Trusting_Suspicious", "Brave_Timid"), ("debt",), "a salt mine")
    document = fill_draft(Draft(config)).compile()
    player, other = (character["name"] for character in document["characters"])
    assert {(player, "suspicious"), (other, f"timid (view of {player})")} < set(slot_labels(world_from(document)))
    assert (player, "trusting") in slot_labels(world_from(document | {"creation_time": 0}))
    assert (player, "trusting") in slot_labels(world_from(document), falling=True)
    anyone = world_from(document | {"storyworld_author": "Someone"})
    assert (other, f"Brave_Timid (view of {player})") in slot_labels(anyone)
