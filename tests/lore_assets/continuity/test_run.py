"""The continuity check, with the real search and embedding model, and a scripted judge."""

import pytest

from lore_assets.continuity import Checker
from lore_assets.errors import QuestionRefused
from lore_assets.settings import LoreSettings
from lore_assets.store import contradictions, curating, lines, renaming, revising
from tests.lore_assets.stand_ins import ScriptedJudge, agreeing, no_model

EYES, BLUE = "Mara had green eyes.", "Mara narrowed her blue eyes."
DEATH, TEA = "Tobias drowned that night.", "Tobias poured the tea."
KEY, TOWN = "Mara kept the only key in her pocket.", "Orsay, a large and crowded town, lay ahead."


@pytest.fixture
def judge():
    return ScriptedJudge(agreeing)


@pytest.fixture
def checker(index, judge):
    return Checker(index, LoreSettings().name_model, judge)


@pytest.fixture
def standing(desk, checker):
    def pairs(check=True):
        if check:
            checker.check_lines("default")
        return [(found.line_number, found.fact_line_number) for found in desk.do(contradictions.of_story, "default")]

    return pairs


def only_deaths(*dead):
    """A judge that finds nothing wrong but the return of these people."""
    return lambda asked: "Yes" if "alive" in asked or any(f"that {name} has" in asked for name in dead) else "No"


@pytest.mark.parametrize(
    ("story", "text", "fact"),
    [
        (EYES, BLUE, EYES),
        ("Mara came in. Her eyes were green.", "Mara’s eyes were brown.", "Her eyes were green."),
        (KEY, "Tobias took the key from his pocket.", KEY),
        (TOWN, "Orsay was a tiny, deserted town.", TOWN),
        ("Tobias could neither read nor write.", "Tobias read the letter.", "Tobias could neither read nor write."),
    ],
)
def test_a_contradiction_reaches_the_judge_from_either_side_and_the_judge_decides(
    desk, checker, judge, story, text, fact
):
    desk.write(story, "It rained all week.")
    for after in (None, lines.START):
        assert [(found.statement, found.fact) for found in checker.check_text("default", text, after)] == [(text, fact)]
    judge.answer = lambda _: "No"
    assert checker.check_text("default", text) == []


def test_a_passing_moment_is_compared_with_a_lasting_fact_but_not_with_another_moment(desk, checker, judge):
    unable, reading = "Tobias could neither read nor write.", "Tobias read the letter."
    desk.write(unable)
    judge.answer = lambda asked: "Moment" if asked.startswith(reading) else agreeing(asked)
    assert [found.fact for found in checker.check_text("default", reading)] == [unable]
    judge.answer = lambda asked: agreeing(asked) if "Claim: " in asked else "Moment"
    assert checker.check_text("default", reading) == []


def test_a_question_reaches_no_judge(desk, index):
    desk.write(EYES)
    assert Checker(index, LoreSettings().name_model, no_model).check_text("default", "Had Mara blue eyes?") == []


def test_no_judge_is_opened_for_lines_that_have_nothing_in_common(desk, index):
    desk.write(EYES, "It rained all week.", "The ferry was late.")
    assert Checker(index, LoreSettings().name_model, no_model).check_lines("default") == 3


@pytest.mark.parametrize(
    ("death", "dead", "text", "found"),
    [
        ("Lena shot Oskar, and he died at once.", "Oskar", "Lena poured the tea.", False),
        ("Lena shot Oskar, and he died at once.", "Oskar", "Oskar poured the tea.", True),
        ("Ruth passed away in the spring.", "Ruth", "“Sit down,” said Ruth.", True),
        ("Ruth lay ill all winter. In March she died.", "Ruth", "Ruth opened the shop.", True),
    ],
)
def test_the_judge_says_who_has_died(desk, checker, judge, death, dead, text, found):
    desk.write(death, "It rained all week.")
    judge.answer = only_deaths(dead)
    assert [one.is_death for one in checker.check_text("default", text)] == [True] * found


def test_a_revised_line_is_checked_against_later_ones(desk, standing):
    first, *_ = desk.write("It rained.", "It cleared.", BLUE, TEA)
    standing()
    desk.do(revising.revise, first.id, f"{EYES} {DEATH}")
    assert {(4, 1), (3, 1)} <= set(standing())


def test_a_death_counts_only_while_it_comes_first(desk, judge, standing):
    judge.answer = only_deaths("Tobias")
    tea, death = desk.write(TEA, DEATH)
    assert standing() == []
    desk.do(revising.move, tea.id, death.id)
    assert standing() == [(2, 1)]
    desk.undo()
    assert standing(check=False) == standing() == []


def test_a_contradiction_stays_for_as_long_as_it_is_true(desk, judge, standing):
    judge.answer = lambda asked: (
        "Unknown" if "Claim" in asked and not ("green" in asked and "blue" in asked) else agreeing(asked)
    )
    first, second = desk.write("Mara had green eyes and a quick laugh.", BLUE)
    assert standing() == [(2, 1)]
    desk.do(revising.revise, first.id, "It rained. Mara had green eyes and a slow laugh.")
    assert standing(check=False) == standing() == [(2, 1)]
    _, half = desk.do(revising.revise, first.id, "It rained.\n\nMara had green eyes and a slow laugh.")
    assert standing(check=False) == standing() == [(3, 2)]
    desk.do(revising.move, second.id, lines.START)
    assert standing(check=False) == standing() == [(3, 1)]
    desk.do(revising.revise, half.id, "Mara had blue eyes and a slow laugh.")
    assert standing() == []
    desk.undo()
    assert standing() == [(3, 1)]
    desk.do(revising.delete, second.id)
    assert standing(check=False) == []


def test_a_dismissal_lasts_through_signing_revising_and_renaming_and_hides_no_other(desk, checker, judge, standing):
    judge.answer = lambda asked: agreeing(asked) if "green" in asked else only_deaths("Tobias")(asked)
    desk.write(EYES, DEATH)
    for found in checker.check_text("default", f"{BLUE} {TEA}"):
        desk.do(contradictions.dismiss, "default", found.statement, found.fact)
    line, _ = desk.write(BLUE, "Tobias laughed.")
    desk.do(revising.revise, line.id, f"It rained. {BLUE}")
    assert standing() == []
    mara = desk.do(curating.create, "default", {"entity_name": "Mara", "entity_type": "character"})
    desk.do(renaming.rename, mara.id, "Lena")
    desk.write("Lena’s eyes were brown.")
    assert standing() == [(5, 1)]


def test_a_line_that_the_judge_will_not_answer_about_stays_unchecked_and_holds_up_no_other(
    desk, checker, judge, standing
):
    judge.answer = lambda asked: None if "eyes" in asked else agreeing(asked)
    desk.write(EYES, BLUE, TOWN, "Orsay was a tiny, deserted town.")
    with pytest.raises(QuestionRefused, match="Line 2 is still unchecked"):
        checker.check_lines("default")
    assert (standing(check=False), desk.do(lines.count, "default", without="checked")) == ([(4, 3)], 2)
