import pytest

from lore_assets.settings import LoreSettings
from lore_assets.store import curating, lines
from lore_assets.writing.suggestions import prepare
from lore_assets.writing.summarising import summarise
from tests.lore_assets.stand_ins import Scripted


@pytest.fixture
def suggest(index):
    def prompt(wish, after_line_id=None, budget=None):
        prepared = prepare(
            index, LoreSettings(lore_context_tokens=budget), Scripted(), "default", wish, "", after_line_id
        )
        return prepared.context, prepared.question.request.messages[-1]["content"]

    return prompt


def test_a_suggestion_in_the_middle_is_given_both_sides_and_nothing_that_the_reader_learns_later(desk, suggest):
    first, *_ = desk.write(
        "“Row,” said Mara.",
        *(f"Wave {n} broke." for n in range(3)),
        "Mara Voss was a poisoner, who had killed three husbands in the north.",
        "“I know,” said Corin.",
    )
    desk.update()
    desk.edit("Corin", pinned=True, description="A constable.")
    desk.do(curating.create, "default", {"entity_name": "Tides", "entity_type": "event", "pinned": True})
    summarise(desk.database, Scripted(lambda _: "A poisoner is caught."), "default")
    secrets = ["poisoner", "Voss", "constable"]
    wish = "Mara tells Corin of poison"

    context, prompt = suggest(wish, first.id)
    assert [word for word in secrets if word in prompt] == []
    assert "Mara: “‘Row,’ said Mara.”" in prompt
    assert "Tides" in prompt
    assert [(e.reason, e.line_number) for e in context.excerpts if e.line_number] == [
        ("recent", 1),
        *(("following", number) for number in (2, 3, 4)),
    ]
    assert (context.pins_withheld, context.pins_left_out) == (["Corin"], [])
    assert "Begin the story" in suggest(wish, lines.START)[1]
    assert all(word in suggest(wish)[1] for word in secrets)


def test_a_pinned_entry_that_does_not_fit_whole_is_named_and_no_fragment_of_it_is_given(desk, suggest):
    for name in ("Petra", "Corin"):
        fields = {
            "entity_name": name,
            "entity_type": "character",
            "description": "A tall smuggler. " * 150,
            "pinned": True,
        }
        desk.do(curating.create, "default", fields)
    context, prompt = suggest("a smuggler", budget=400)
    assert (context.pins_left_out, "tall" in prompt) == (["Petra", "Corin"], False)
