from types import SimpleNamespace

import pytest

from branchwork_resources.models.language import Sampling
from branchwork_resources.training.checkpoint import served_name
from sweepweave_assets.generation.driver import Author
from sweepweave_assets.generation.modes import step_request
from sweepweave_assets.story import Draft
from tests.sweepweave_assets.story.stories import config_of


@pytest.mark.parametrize(("name", "is_untrained"), [("tales-70b", True), ("branchwork-tales-70b:latest", False)])
def test_a_merged_checkpoint_on_a_server_is_prompted_as_it_was_trained(name, is_untrained):
    writer = Author(SimpleNamespace(name=name))
    request = writer.suited(step_request(Draft(config_of(encounters=5)).steps()[0], Sampling(), 0))
    has_example = any(message["role"] == "assistant" for message in request.messages)
    assert has_example == writer.is_strong == is_untrained


@pytest.mark.parametrize("tag", ["", ":latest", ":q4"])
@pytest.mark.parametrize("strong", [False, True])
def test_a_served_student_of_a_strong_teacher_gets_its_teachers_prompts(tag, strong):
    writer = Author(SimpleNamespace(name=served_name("Tales.strong", {"strong_prompts": strong}) + tag))
    assert (writer.is_trained, writer.is_strong, writer.is_outdated) == (True, strong, False)
