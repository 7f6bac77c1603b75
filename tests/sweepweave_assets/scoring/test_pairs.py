from types import SimpleNamespace

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Reply
from branchwork_resources.models.replies import open_cache
from sweepweave_assets.scoring.pairs import preferences, transcript
from sweepweave_assets.scoring.stories import Line, story_of
from sweepweave_assets.storyworld import world_from
from tests.ferry import ferry

GOOD, POOR = transcript([Line("scene", "The ferry leaves."), Line("choice", "Jump.")]), "Ferry ferry."


def judge(answer):
    """`answer` is told whether the good story is A, and gives a reply."""

    def complete(requests):
        return [answer(r.messages[-1]["content"].startswith("# Story A\nThe ferry leaves.\n> Jump.")) for r in requests]

    return SimpleNamespace(name="judge", revision="1", concurrency=16, complete=complete)


def says(place, *logprobs):
    return Reply(f"Better: Story {place}\n", logprobs=logprobs)


@pytest.fixture
def cache(tmp_path):
    with open_cache(tmp_path / "replies.sqlite") as opened:
        yield opened


@pytest.mark.parametrize(
    ("answer", "win", "swayed"),
    [
        (lambda first: says("A" if first else "B"), 1, False),
        (lambda first: says("A"), 0.5, True),
        (lambda first: says("A", -0.1 if first else -0.5), 1, True),
        (lambda first: says("B", -0.5 if first else -0.1), 1, True),
    ],
)
def test_the_order_of_two_stories_decides_nothing(cache, answer, win, swayed):
    pairs = [(GOOD, POOR), (POOR, GOOD), (POOR, ""), ("", POOR), ("", "")]
    expected = [(win, swayed), (1 - win, swayed), (1, False), (0, False), (0.5, False)]
    assert [found[:2] for found in preferences(judge(answer), pairs, cache)] == expected
    assert [found[:2] for found in preferences(judge(None), pairs, cache)] == expected


def test_a_judge_that_fails_is_no_tie(cache):
    with pytest.raises(BranchworkError, match="no room"):
        list(preferences(judge(lambda _: Reply("", "error", "no room")), [(GOOD, POOR)], cache))


def test_a_story_runs_from_the_opening_to_an_ending():
    stories = {tuple(story_of(world_from(ferry()), str(config))) for config in range(8)}
    assert len(stories) > 1
    for story in stories:
        assert [line.kind for line in (*story[:3], story[-1])] == ["scene", "choice", "reaction", "ending"]


def test_a_real_model_in_process_says_how_sure_it_is(cache, small_model):
    forward, backward = preferences(small_model, [(GOOD, POOR), (POOR, GOOD)], cache)
    assert {forward.win, backward.win} == {0, 1}
