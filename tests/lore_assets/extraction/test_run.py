"""The language model's part of an extraction: things and descriptions."""

import pytest

from branchwork_resources.errors import TransientError
from branchwork_resources.models.language import Reply
from lore_assets.errors import ModelUnavailable
from lore_assets.extraction import extract, is_due, things
from lore_assets.settings import LoreSettings
from lore_assets.store import lines, revising
from tests.lore_assets.stand_ins import Scripted, no_model, obliging

FERRYMAN = "Fenwick, an old ferryman who had worked the river for forty years, lit a storm lantern."


def describing(description):
    return lambda asked: f"Description: Fenwick is {description}\n" if "Describe" in asked else obliging(asked)


def test_with_a_real_model_only_names_in_the_text_are_stored(desk, small_model):
    story = desk.write("“Row,” said Odile Marsh.", "“To Quenby?” Captain Varga asked Odile.")
    done = extract(desk.database, LoreSettings(), lambda: small_model, "default")
    lore, text = desk.lore(), {line.id: line.line_text.casefold() for line in story}
    assert {"Odile Marsh", "Captain Varga"} <= {name for name in lore if lore[name].entity_type == "character"}
    assert done.model_calls >= 3
    for entry in done.entries:
        assert entry.description
        assert all(any(name.casefold() in text[line] for name in entry.names) for line in entry.source_lines)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (
            "an old ferryman who has worked the river for forty years.",
            "An old ferryman who has worked the river for forty years.",
        ),
        ("an old ferryman with a long beard.", "An old ferryman."),
        ("an old bearded ferryman.", f"“{FERRYMAN}”"),
        ("a young ferryman.", f"“{FERRYMAN}”"),
        ("the ferryman of Gandalf.", f"“{FERRYMAN}”"),
    ],
)
def test_a_description_holds_only_what_its_quotes_entail_or_else_is_a_whole_sentence(desk, written, stored):
    desk.write(f"It was dusk. {FERRYMAN} Nobody came.")
    desk.update(Scripted(describing(written)))
    assert desk.lore()["Fenwick"].description == stored


def test_a_description_goes_with_the_line_that_it_rests_on(desk):
    first, _ = desk.write(FERRYMAN, "“Row,” said Fenwick.")
    desk.update(Scripted(describing("an old ferryman.")))
    desk.do(revising.revise, first.id, "Fenwick slept.")
    assert "ferryman" not in desk.searchable()
    assert desk.do(is_due, "default")


def test_the_model_adds_things_and_names_in_other_scripts_but_only_those_in_the_text(desk):
    desk.write(FERRYMAN, "노인이 민수에게 열쇠를 건넸다.")
    proposed = "Characters: Gandalf, 민수\nLocations: Mordor\nItems: a storm lantern, had worked\nEvents: none\n"
    assert desk.update(Scripted(lambda _: proposed)) == [["Fenwick"], ["storm lantern"], ["민수"]]


def test_no_line_is_skipped_and_an_idle_story_asks_nothing(desk):
    desk.write(*(f"The {n}th crate sank." for n in range(500)))
    desk.update(model := Scripted())
    read = "".join(model.asked)
    assert all(f"The {n}th crate sank." in read for n in range(500))
    assert {request.sampling.temperature for request in model.requests} == {0.3}
    assert not desk.do(is_due, "default")
    assert extract(desk.database, LoreSettings(), no_model, "default").model_calls == 0


def test_text_past_the_reading_budget_is_left_to_the_name_model(desk, monkeypatch):
    monkeypatch.setenv("BRANCHWORK_LORE_READING_TOKENS", "10")
    desk.write(FERRYMAN)
    assert desk.update(model := Scripted()) == [["Fenwick"]]
    assert not any(asked.startswith("Passage") for asked in model.asked)


def test_only_new_lines_are_read_and_only_their_subjects_described(desk):
    desk.write(FERRYMAN)
    desk.update(Scripted())
    desk.write("“Wait,” said Petra.")
    desk.update(model := Scripted())
    passage, description = model.asked
    assert (passage, description[-15:]) == ("Passage:\n“Wait,” said Petra.", "Describe Petra.")


@pytest.mark.parametrize("failing", ["Passage", "Quotes"])
def test_work_that_an_outage_stopped_is_done_next_time(desk, failing):
    def down(asked):
        if asked.startswith(failing):
            raise TransientError("down")
        return obliging(asked)

    desk.write(FERRYMAN)
    with pytest.raises(ModelUnavailable):
        desk.update(Scripted(down))
    assert desk.do(is_due, "default")
    desk.update(Scripted(describing("an old ferryman.")))
    assert desk.lore()["Fenwick"].description == "An old ferryman."


def test_a_model_that_spends_its_tokens_on_reasoning_has_read_nothing(desk):
    desk.write(FERRYMAN)
    with pytest.raises(ModelUnavailable, match="reasons first"):
        desk.update(Scripted(lambda _: Reply("", "truncated")))
    assert desk.do(lines.count, "default", without="things_read") == 1


def test_a_provider_that_refuses_forms_is_asked_without_one(desk):
    desk.write(FERRYMAN)
    plain = describing("an old ferryman.")
    model = Scripted(lambda asked: Reply("", "error", "no schemas") if model.requests[-1].form else plain(asked))
    desk.update(model)
    assert desk.lore()["Fenwick"].description == "An old ferryman."


@pytest.mark.parametrize("change", ["description", "line"])
def test_what_a_writer_changes_while_the_model_writes_wins(desk, change):
    first, _ = desk.write(FERRYMAN, "“Row,” said Fenwick.")

    def meanwhile(asked):
        if "Describe" in asked:
            desk.do(revising.delete, first.id) if change == "line" else desk.edit("Fenwick", description="Mine.")
        return describing("an old ferryman.")(asked)

    desk.update(Scripted(meanwhile))
    assert desk.lore()["Fenwick"].description == ("“‘Row,’ said Fenwick.”" if change == "line" else "Mine.")


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("Fenwick, a gruff old ferryman, stood at the tiller.", []),
        ("Fenwick was a ferryman.", []),
        ("There was a ferryman at the tiller.", ["ferryman"]),
        ("Odile paid a gruff ferryman.", ["ferryman"]),
    ],
)
def test_what_a_named_person_is_called_is_no_second_character(line, found):
    assert [sighting.name for sighting in things.names_in_reply("Characters: ferryman", line)] == found
