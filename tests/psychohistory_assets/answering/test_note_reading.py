import re
from datetime import date, timedelta

import pytest

from branchwork_resources.models.judge import Judge
from branchwork_resources.models.language import Reply
from psychohistory_assets.answering.forecaster import Forecaster
from psychohistory_assets.answering.note_reading import VERDICT, NoteReading
from psychohistory_assets.answering.opinions import ModelOpinions
from psychohistory_assets.cases.question import Question
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.cases.timelines import Passage
from psychohistory_assets.forecasting.notes import Notes, read_notes
from tests.psychohistory_assets.answering.test_forecaster import Guesser
from tests.psychohistory_assets.histories import INPUTS, Scripted, judge_saying, prompt
from tests.tools.clients import models

TRAM = "Will the tram line open in June?"


def tram_judge():
    """A judge that finds the logo irrelevant, and believes the last note that it is shown."""

    def answer(asked):
        if "logo" in asked:
            return "Silent"
        if VERDICT in asked:
            return "No" if "answer is No" in asked else "Yes"
        return "No" if asked.rfind("delayed") > asked.rfind("on time") else "Yes"

    return judge_saying(answer)


def forecast(text, notes, open_judge=tram_judge, **fields):
    passages = [Passage("log", date(2025, 5, day), note) for day, note in enumerate(notes, 1)]
    question = Question(id="q", text=text, asked=date(2025, 5, 20), **fields)
    return Forecaster(models, [], Notes(models, passages), {"notes": NoteReading(open_judge)}).forecast([question])[0]


def test_the_latest_note_that_bears_on_the_question_counts_most():
    notes = [f"The tram line will open on time, says source {n}." for n in range(5)]
    notes += ["The tram line is delayed.", "The tram line has a new logo."]
    found = forecast(TRAM, notes)
    assert found.odds[0] < 0.3 and found.passages[-1].text == "The tram line is delayed."
    assert forecast(TRAM, notes[::-1]).odds[0] > 0.7


def test_of_two_notes_of_one_day_the_one_written_last_counts_most(tmp_path):
    (tmp_path / "log.md").write_text("2025-05-01: The tram line is on time.\n2025-05-01: Now the tram line is delayed.")
    forecaster = Forecaster(models, [], read_notes(models, tmp_path), {"notes": NoteReading(tram_judge)})
    [found] = forecaster.forecast([Question(id="q", text=TRAM, asked=date(2025, 5, 20))])
    assert found.odds[0] < 0.3 and found.passages[-1].text == "Now the tram line is delayed."


def test_notes_that_say_nothing_are_not_shown_and_with_none_the_judge_is_not_opened():
    for found in (forecast(TRAM, ["The tram line has a new logo."]), forecast(TRAM, [], open_judge=None)):
        assert (found.odds[0], found.passages, found.is_informed) == (0.5, [], False)


def test_notes_that_say_nothing_leave_the_model_its_weight():
    class Model(Guesser):
        default_weight = ModelOpinions.default_weight

    notes = Notes(models, [Passage("log", date(2025, 5, 1), "The tram line has a new logo.")])
    question = Question(id="q", text=TRAM, asked=date(2025, 5, 20), background="No")
    assert notes.about_question(question)
    [found] = Forecaster(models, [], notes, {"notes": NoteReading(tram_judge), "model": Model()}).forecast([question])
    assert (found.weights["model"], found.passages) == (0.5, []) and found.odds[0] < 0.4


def test_a_long_record_does_not_overrule_a_firm_note():
    days = [date(2020, 1, 1) + timedelta(30 * number) for number in range(60)]
    record = [Question(id=str(day), text=TRAM, asked=day, outcome="No", resolved=day) for day in days]
    notes = Notes(models, [Passage("log", date(2025, 5, 1), "The tram line will open on time.")])
    forecaster = Forecaster(models, record, notes, {"notes": NoteReading(tram_judge)})
    [found] = forecaster.forecast([Question(id="q", text=TRAM, asked=date(2025, 5, 20))])
    assert found.odds[0] == pytest.approx(2 / 3, abs=0.01) and found.precedents


def test_the_judge_reads_the_useful_notes_together_in_order_of_date():
    judge = tram_judge()
    found = forecast(TRAM, ["The tram is on time.", "The tram has a new logo.", "The tram is delayed."], lambda: judge)
    told, verdict = map(prompt, judge.model.requests[-2:])
    assert "Note of 1 May: The tram is on time.\nNote of 3 May: The tram is delayed.\n" in told
    assert len(found.passages) == 2
    assert found.readings["notes"].reason == "The answer is No." and "Forecast: The answer is No." in verdict


def test_two_readings_that_disagree_give_moderate_odds_on_the_side_of_the_reason():
    judge = judge_saying(lambda asked: "No" if VERDICT in asked else "Yes")
    assert 0.25 < forecast(TRAM, ["The tram line is on time."], lambda: judge).odds[0] < 0.45


def test_a_judge_that_takes_the_first_option_left_does_not_make_it_the_favourite():
    def answer(asked):
        return next(iter(re.findall(r"(?m)^([ABC])\. (?!Ana)", asked)), "Ana is out.")

    notes, options = ["Ana has withdrawn from the election."], ("Ana", "Bo", "Cy")
    ana, bo, cy = forecast("Who will win the election?", notes, lambda: judge_saying(answer), options=options).odds
    assert ana < 0.15 and bo == pytest.approx(cy)


@pytest.mark.parametrize(("when", "is_deadline"), [("by 15 June 2025", True), ("on 15 June 2025", False)])
def test_the_judge_is_told_what_a_deadline_means_and_the_year_of_a_note(when, is_deadline):
    judge = tram_judge()
    forecast(f"Will the tram line open {when}?", ["The tram line is on time."], lambda: judge)
    told = prompt(judge.model.requests[-2])
    assert "Note of 1 May 2025:" in told and ("any earlier day also counts" in told) == is_deadline


def test_a_note_that_cannot_be_judged_is_reported():
    reading = NoteReading(lambda: Judge(Scripted(lambda _: Reply("", "error", "it was filtered"))))
    question = Question(id="q", text=TRAM, asked=date(2025, 5, 20))
    assert reading([(question, [Passage("log:3", question.asked, "It is late.")])]) == [None]
    assert "for q, as the judge gave no answer (it was filtered)" in reading.remarks[0]


def test_a_shared_name_brings_a_note_in_and_other_names_keep_one_out():
    texts = ["The top court froze Verhoef's removal.", "The last poll in Tollbridge puts Varnhagen well ahead."]
    texts.append("Brindlecask voters will choose a winner in a close by-election.")
    notes = Notes(models, [Passage("log", date(2025, 5, 1), text) for text in [*texts, "Akande leads in Calder Vale."]])
    for asked, found in {
        "Will financier Lucan Verhoef be extradited this year?": texts[0],
        "Who will win the Calder Vale by-election?": "Akande leads in Calder Vale.",
    }.items():
        assert [p.text for p in notes.about_question(Question(id="q", text=asked, asked=date(2025, 6, 1)))] == [found]


def test_a_question_on_which_there_is_no_note_does_not_get_one_about_someone_else():
    notes = Notes(models, [Passage("log", date(2025, 5, 1), "Mirabeth got its licence back, and its planes can fly.")])
    question = Question(id="q", text="Will Brizzard Aviation deliver its first trainer?", asked=date(2025, 6, 1))
    assert notes.about_question(question) == []


def test_the_analysts_questions_get_their_own_notes_and_no_later_ones():
    notes = read_notes(models, INPUTS / "analyst" / "notes")
    found = {q.id: notes.about_question(q) for q in read_questions(INPUTS / "analyst" / "open.csv").questions}
    assert [passage.source for passage in found["Q1"]] == ["2026-10-20-bridge.md:1"]
    assert found["Q5"][-1].text.endswith("the vote is set for 24 November.")
    assert "unchanged in December" in found["Q9"][-1].text and found["Q11"] == found["Q9"]
    assert "Alvarez has withdrawn" in found["Q10"][-1].text and found["Q12"] == []


def test_a_note_is_found_by_the_heading_that_it_stands_under(tmp_path):
    log = "# Harbour Bridge\n## 2025-05-01\nWork is behind.\n# Mayor Okafor\n2025-05-02: She is under pressure."
    (tmp_path / "log.md").write_text(log)
    notes = read_notes(models, tmp_path)
    for asked, found in {
        "Will the Harbour Bridge reopen in June?": "Work is behind.",
        "Will Mayor Okafor resign?": "She is under pressure.",
    }.items():
        assert [p.text for p in notes.about_question(Question(id="q", text=asked, asked=date(2025, 6, 1)))] == [found]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("harbour-bridge.md", "## 2025-05-01\nWork is behind."),
        ("2025-05-01_harbour_bridge.txt", "Work is behind."),
        ("log.csv", "Date,Subject,Notes\n2025-05-01,Harbour Bridge,Work is behind."),
        ("log.csv", "Date,Topic,Note,Update\n2025-05-01,Harbour Bridge,Work is behind.,It reopened."),
    ],
)
def test_a_note_is_found_by_its_files_name_or_its_topic_and_without_a_column_of_updates(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    question = Question(id="q", text="Will the Harbour Bridge reopen in June?", asked=date(2025, 6, 1))
    assert [passage.text for passage in read_notes(models, tmp_path).about_question(question)] == ["Work is behind."]


@pytest.mark.parametrize("prose", ["", "## 2025-05-01\nWork is behind.\n"])
def test_a_table_in_a_note_loses_no_text_and_keeps_its_later_rows_back(tmp_path, prose):
    table = "| Date | Event |\n|---|---|\n| 2025-04-01 | Work began |\n| 2025-06-20 | It reopened |\n"
    (tmp_path / "log.md").write_text(f"# Harbour Bridge\n{prose}\n{table}")
    known = " ".join(each.text for each in read_notes(models, tmp_path).passages if each.date <= date(2025, 6, 1))
    assert ("Work began" in known, "behind" in known, "reopened" in known) == (True, bool(prose), False)
