from datetime import date

import pytest

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.batch import Factory
from psychohistory_assets.cases.factory.alternatives import false_alternatives
from psychohistory_assets.cases.factory.from_memory import read_dated_event
from psychohistory_assets.cases.factory.headlines import headlines
from psychohistory_assets.cases.factory.production import produce
from psychohistory_assets.cases.timelines import Passage, read_passages
from psychohistory_assets.forecasting.prompts import write_open
from psychohistory_assets.forecasting.replies import Replies
from tests.psychohistory_assets.histories import MATCHER, Scripted, chain, prompt
from tests.tools.clients import models, tables

DAYS = {
    "2019-03-14": "The Orle dam bursts after a week of rain. Engineers had warned of cracks.",
    "2019-03-15": "Flood water from the Orle dam destroys 200 homes in the valley.",
    "2019-03-20": "A local chess club elects a treasurer.",
    "2019-04-22": "Prosecutors charge the operator of the Orle dam with negligence.",
}
LINES = "# The Orle dam\n\n" + "".join(f"{day}: {text}\n" for day, text in DAYS.items())


@pytest.fixture
def passages(tmp_path):
    def read(text=LINES):
        (tmp_path / "dam.txt").write_text(text)
        return read_passages(tmp_path / "dam.txt")

    return read


def test_a_real_model_makes_a_dated_chain_that_cites_its_passages(small_model, passages):
    [case], dropped = produce(MATCHER, Replies(tables, small_model), [passages()], Factory(depth=2))
    assert (case.verified, case.written_by, case.date, dropped) == (True, small_model.name, date(2019, 3, 14), [])
    assert [outcome.citation.source for outcome in case.outcomes] == ["dam.txt:4", "dam.txt:6"]
    assert all(DAYS[str(outcome.date)] == outcome.citation.passage for outcome in case.outcomes)


def test_a_headline_that_its_passage_does_not_bear_out_is_not_used(passages):
    invention = "The Orle dam operator wins a safety prize"
    guesses = write_open([("The governor resigns", 0.1)] * 5)
    model = Scripted(lambda request: f"Headline: {invention}\n" if "Report:" in prompt(request) else guesses)
    [case], _ = produce(MATCHER, Replies(tables, model), [passages()], Factory(depth=1))
    assert case.seed.event == "The Orle dam bursts after a week of rain"
    assert case.outcomes[0].alternatives == ("The governor resigns",)
    assert case.outcomes[0].event + "." == case.outcomes[0].citation.passage
    assert case.outcomes[0].event not in prompt(model.requests[-1])


@pytest.mark.parametrize(
    ("lead", "written", "used"),
    [
        ("Norvale Bank sues Orle Water over the burst dam", "Orle Water sues Norvale Bank", False),
        ("Norvale Bank is sued by Orle Water over the dam", "Norvale Bank sued Orle Water", False),
        ("The senate fails to pass the flood relief bill", "The senate passes the flood relief bill", False),
        ("Norvale Bank sues Orle Water over the burst dam", "Norvale Bank sues Orle Water", True),
    ],
)
def test_a_headline_never_turns_its_passage_round(lead, written, used):
    model, passage = Scripted(lambda _: f"Headline: {written}\n"), Passage("", date(2019, 3, 13), lead)
    assert headlines(models, Replies(tables, model), [passage]) == [written if used else lead]


@pytest.mark.parametrize(("words", "used"), [(23, True), (24, False)])
def test_an_event_that_reached_the_limit_of_words_is_not_stored(passages, words, used):
    lead = (
        "The Orle dam bursts after a week of heavy rain and sends a wall of brown water down the narrow valley "
        "into town overnight while people sleep"
    )
    event = " ".join(lead.split()[:words])
    model = Scripted(lambda _: f"Headline: {event}\n")
    first = passages(f"2019-03-13: {lead}.\n2019-03-14: It rains.\n")[0]
    assert headlines(models, Replies(tables, model), [first]) == [event if used else lead]
    assert false_alternatives(MATCHER, chain("Brexit vote passes", "Theresa May resigns"), [event]) == (event,) * used
    assert bool(read_dated_event(f"Event: {event}\nDate: 2019-03-13\n")) == used


def test_a_case_from_memory_is_unverified_and_ends_where_time_runs_backwards():
    memories = iter([("Dam bursts", "2019-03-14"), ("Town floods", "2019-03-15"), ("Mayor resigns", "2018-01-01")])

    def script(request):
        if len(request.form.fields) > 2:
            return write_open([("The levee is rebuilt", 0.1)] * 5)
        return "Event: {}\nDate: {}\n".format(*next(memories))

    [case], _ = produce(MATCHER, Replies(tables, Scripted(script)), [], Factory(topics="floods", seeds=1))
    assert ([outcome.event for outcome in case.outcomes], case.verified) == (["Town floods"], False)


def test_alternatives_differ_from_the_truth_and_from_each_other():
    written = ["May quits", "Brexit vote passes", "Something happens", "Brexit is cancelled", "Brexit is cancelled."]
    assert false_alternatives(MATCHER, chain("Brexit vote passes", "Theresa May resigns"), written) == (
        "Brexit is cancelled",
    )


def test_a_sheet_and_dated_lines_give_the_same_passages(passages):
    sheet = "Date\tUpdate\tBackground\n" + "".join(f'[{day}]\t"{text}"\tLater\n' for day, text in DAYS.items())
    wrapped = LINES.replace("2019-03-14:", "- 14 March 2019 -").replace(" Engineers", "\nEngineers")
    for text in (LINES, sheet, wrapped):
        assert {str(passage.date): passage.text for passage in passages(text)} == DAYS


@pytest.mark.parametrize(("text", "cause"), [("No dates", "two dates"), ("01/02/2020 More", "line 1.*ambiguous")])
def test_a_source_that_cannot_be_dated_is_refused(passages, text, cause):
    with pytest.raises(BranchworkError, match=cause):
        passages(text)


def test_the_real_timelines_are_read(shared):
    for path in (shared / "forecasting" / "timelines").iterdir():
        found = read_passages(path)
        assert len(found) >= 10 and all(2004 < passage.date.year < 2015 for passage in found)
