"""The continuity check with the real entailment model."""

import pytest

from lore_assets.continuity import check_lines, check_text
from lore_assets.store import contradictions, lines

EYES, DEATH, KEY = "Mara had green eyes.", "Tobias drowned that night.", "Mara kept the key in her pocket."
TOWN = "Orsay, a large and crowded town, lay ahead."


def standing(desk):
    check_lines(desk.database, "default")
    return [(found.line_number, found.fact_line_number) for found in desk.do(contradictions.of_story, "default")]


@pytest.mark.parametrize(
    ("story", "text", "fact"),
    [
        ([EYES], "Mara narrowed her blue eyes.", EYES),
        (["Mara came in. Her eyes were green."], "Mara’s eyes were brown.", "Her eyes were green."),
        ([DEATH], "Tobias poured the tea.", DEATH),
        ([KEY], "Tobias took the key from his pocket.", KEY),
        ([KEY, "Mara gave the key to Tobias."], "Mara still had the key.", "Mara gave the key to Tobias."),
        ([TOWN], "Orsay was a tiny, deserted town.", TOWN),
        (["Tobias could neither read nor write."], "Tobias read the letter.", "Tobias could neither read nor write."),
        ([EYES], "Tobias narrowed his blue eyes.", None),
        ([EYES], "Mara closed her green eyes.", None),
        ([DEATH], "Mara remembered how Tobias laughed.", None),
        (["Tobias nearly drowned that night."], "Tobias poured the tea.", None),
        ([KEY], "Mara gave the key to Tobias.", None),
        ([KEY, "Mara gave the key to Tobias."], "Tobias took the key from his pocket.", None),
        (["Behind Mara, in the door of the chapel, lay the ledger."], "Tobias opened the ledger.", None),
        (["Mara was waiting with a lantern."], "Tobias held the page close to the lantern's flame.", None),
        (["Mara sat down by the fire."], "Mara ran along the quay.", None),
    ],
)
def test_what_contradicts_and_what_only_moves_the_story_on(desk, story, text, fact):
    desk.write(*story, "It rained all week.")
    assert [(found.statement, found.fact) for found in check_text(desk.database, "default", text)] == (
        [(text, fact)] if fact else []
    )


def test_a_contradiction_goes_when_either_line_loses_its_words(desk):
    first, second, _ = desk.write(EYES, "Mara narrowed her blue eyes.", "Mara narrowed her blue eyes.")
    assert standing(desk) == [(3, 1), (2, 1)]
    desk.do(lines.delete, second.id)
    assert standing(desk) == [(3, 1)]
    desk.do(lines.revise, first.id, "Mara was tall.")
    assert standing(desk) == []


def test_a_dismissal_lasts_through_signing_and_revising_and_hides_no_other(desk):
    desk.write(EYES, DEATH)
    for found in check_text(desk.database, "default", "Mara narrowed her blue eyes. Tobias poured the tea."):
        desk.do(contradictions.dismiss, "default", found.statement, found.fact)
    line, _ = desk.write("Mara narrowed her blue eyes.", "Tobias laughed.")
    desk.do(lines.revise, line.id, "It rained. Mara narrowed her blue eyes.")
    assert standing(desk) == []
    desk.write("Mara’s eyes were brown.")
    assert [number for number, _ in standing(desk)] == [5]
