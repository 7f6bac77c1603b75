import re

import pytest

from branchwork_resources.models.language import Reply
from lore_assets.errors import ModelUnavailable
from lore_assets.store import revising, summaries
from lore_assets.writing.summarising import summarise
from tests.lore_assets.stand_ins import Scripted, no_model


def crates(desk, count):
    return desk.write(*(f"Crate {n} sank." for n in range(1, count + 1)))


def spans(desk):
    return [(summary.first_line, summary.last_line) for summary in desk.do(summaries.of_story, "default")]


def read_by(model):
    return sorted(int(n) for asked in model.asked for n in re.findall(r"Crate (\d+)", asked))


def test_every_line_is_read_once_in_blocks_of_ten_and_an_idle_story_asks_nothing(desk):
    crates(desk, 125)
    model = Scripted()
    assert summarise(desk.database, model, "default") == 13
    assert read_by(model) == list(range(1, 126))
    assert spans(desk)[-2:] == [(111, 120), (121, 125)]
    assert summarise(desk.database, no_model, "default") == 0


def test_only_blocks_with_a_new_revised_or_deleted_line_are_written_again(desk):
    story = crates(desk, 35)
    summarise(desk.database, Scripted(), "default")
    desk.do(revising.revise, story[0].id, "Crate 1 floated.")
    desk.do(revising.delete, story[24].id)
    desk.write("Crate 36 sank.")
    assert spans(desk) == [(11, 20)]
    model = Scripted()
    summarise(desk.database, model, "default")
    assert read_by(model) == [*range(1, 11), *range(21, 25), *range(26, 37)]


def test_a_block_longer_than_the_context_is_read_in_parts(desk):
    desk.write(" ".join(f"Crate {n} sank." for n in range(100)))
    model = Scripted(context_length=200)
    assert summarise(desk.database, model, "default") == 1
    assert len(model.asked) > 2
    assert read_by(model) == list(range(100))


def test_a_summary_of_lines_that_changed_meanwhile_is_not_kept(desk):
    [line] = crates(desk, 1)
    model = Scripted(lambda _: desk.do(revising.revise, line.id, "It floated.") and "A crate sank.")
    assert summarise(desk.database, model, "default") == 0
    assert desk.do(summaries.missing, "default") == [[line.id]]


def test_one_failed_request_loses_no_other_summary(desk):
    crates(desk, 30)
    model = Scripted(lambda asked: Reply("", "error", "overloaded") if "Crate 11 " in asked else "Crates sank.")
    with pytest.raises(ModelUnavailable, match="overloaded"):
        summarise(desk.database, model, "default")
    assert spans(desk) == [(1, 10), (21, 30)]


@pytest.mark.parametrize("reply", [" ", "Here is a summary of the passage:"])
def test_an_empty_summary_is_reported(desk, reply):
    crates(desk, 1)
    with pytest.raises(ModelUnavailable, match="empty summary"):
        summarise(desk.database, Scripted(lambda _: reply), "default")


def test_summaries_move_with_their_lines_and_only_one_that_is_cut_is_written_again(desk):
    story = crates(desk, 40)
    summarise(desk.database, Scripted(), "default")
    desk.write("Crate 41 sank.", after_line_id=story[2].id)
    assert spans(desk) == [(12, 21), (22, 31), (32, 41)]
    desk.do(revising.move, story[30].id, story[9].id, story[39].id)
    assert summarise(desk.database, model := Scripted(), "default") == 1
    assert read_by(model) == [*range(1, 11), 41]
    assert spans(desk) == [(1, 11), (12, 21), (22, 31), (32, 41)]
