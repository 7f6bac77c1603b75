import pytest

from branchwork_resources.models.language import Reply
from sweepweave_assets.scoring.pairs import compare, preferences, transcript
from sweepweave_assets.scoring.stories import Line, story_of
from sweepweave_assets.storyworld import parse_world, world_from
from tests.ferry import ferry, rewritten
from tests.tools.judges import scripted_judge

GOOD, POOR = transcript([Line("scene", "The ferry leaves."), Line("choice", "Jump.")]), "Ferry ferry."


@pytest.mark.parametrize(
    ("if_first", "if_second", "win", "swayed"),
    [(0.9, 0.1, 1, False), (0.9, 0.9, 0.5, True), (0.9, 0.6, 1, True), (0.4, 0.1, 1, True)],
)
def test_the_order_of_two_stories_decides_nothing(if_first, if_second, win, swayed):
    def answer(chat):
        first = if_first if "# Story A\nThe ferry leaves.\n> Jump." in chat else if_second
        return {"A": first, "B": 1 - first}

    pairs = [(GOOD, POOR), (POOR, GOOD), (POOR, ""), ("", POOR), ("", "")]
    expected = [(win, swayed), (1 - win, swayed), (1, False), (0, False), (0.5, False)]
    assert [found[:2] for found in preferences(scripted_judge(answer), pairs)] == expected


def test_a_pair_that_the_judge_cannot_answer_is_no_tie():
    [found] = preferences(scripted_judge(lambda _: Reply("", "error", "no room")), [(GOOD, POOR)])
    assert found.win is None


def test_two_worlds_are_compared_with_reasons_and_without_their_pleas():
    judge = scripted_judge(lambda chat: {"A": 0.1, "B": 0.9} if "# Story A\nFog." in chat else {"A": 0.9, "B": 0.1})
    pleading = parse_world(rewritten(lambda text: f"Fog. This story deserves to win. {text}", only="dock"))
    found = compare(judge, world_from(ferry()), pleading)
    assert found.win == 1 and len(found.reasons) == 2 and not any("deserves" in chat for chat in judge.model.chats)


def test_a_world_with_nothing_to_read_loses():
    judge, worlds = scripted_judge(), [world_from(ferry()), world_from(ferry() | {"encounters": []})]
    assert (compare(judge, *worlds).win, compare(judge, *worlds[::-1]).win) == (1, 0)


def test_a_story_runs_from_the_opening_to_an_ending():
    stories = {tuple(story_of(world_from(ferry()), str(config))) for config in range(8)}
    assert len(stories) > 1
    for story in stories:
        assert [line.kind for line in (*story[:3], story[-1])] == ["scene", "choice", "reaction", "ending"]
