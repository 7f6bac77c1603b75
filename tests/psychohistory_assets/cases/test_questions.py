import json
from datetime import date

import pytest

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.cases.reading import read_cases
from tests.psychohistory_assets.histories import INPUTS, jsonl
from tests.sweepweave_assets.batch.test_premises import workbook

CLEAN = """id,question,asked,crowd,resolved,outcome,desk
a,Will the ferry sail?,2025-03-13,0.25,2025-04-01,1,Ports
b,Will the mill close?,2025-03-02,,,,Trade
"""
NEW_YEAR = 1735732800
POST = {"id": 7, "title": "Who wins?", "question": {"type": "multiple_choice", "options": ["Ana", "Bo"]}}
CROWD = [{"start_time": NEW_YEAR + day * 86400, "forecast_values": [p, 1 - p]} for day, p in ((0, 0.25), (40, 1))]
POST["question"] |= {"open_time": "2025-01-01", "aggregations": {"recency_weighted": {"history": CROWD}}}
MARKET = {"id": "m", "question": "Who wins?", "outcomeType": "MULTIPLE_CHOICE", "createdTime": NEW_YEAR * 1000}
MARKET["answers"] = [{"id": "x", "text": "Ana", "probability": 0.25}, {"id": "y", "text": "Bo", "probability": 0.75}]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "questions.csv").write_text(text)
        return read_questions(tmp_path / "questions.csv")

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";").replace("0.25", "0,25"),
        "Our questions\n\n" + CLEAN.replace("0.25", "25%").replace(",1,", ",YES,"),
        CLEAN.replace("2025-03-13", "13/03/2025").replace("2025-03-02", "02/03/2025"),
        CLEAN.replace("asked,crowd,resolved,outcome", "Date Asked,Crowd,Resolution date,Answer"),
        CLEAN.replace("asked", "As of"),
        CLEAN.replace("asked", "Date opened"),
        CLEAN.replace(",,,,", ",N/A,2025-09-01,pending,"),
        CLEAN.replace("desk", "desk,Resolution notes").replace("Ports", "Ports,It sailed"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_questions(read, saved):
    ferry, mill = read(saved).questions
    assert [ferry, mill] == read(CLEAN).questions
    assert (ferry.crowd, ferry.outcome, ferry.context, mill.outcome) == ((0.25, 0.75), "Yes", {"desk": "Ports"}, None)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("0.25", "25", "outside 0 to 1"),
        (",1,", ",maybe,", "Yes or No"),
        ("2025-04-01", "2025-01-01", "before it was asked"),
        ("2025-03-13", "", "no date"),
        ("Will the ferry sail?", "Total", "one word"),
        ("sail?", "sail by {close_date}?", "no value for {close_date}"),
    ],
)
def test_a_bad_question_is_set_aside(read, old, new, reason):
    found = read(CLEAN.replace(old, new))
    assert ([q.id for q in found.questions], found.problems[0].line) == (["b"], 2)
    assert reason in found.problems[0].reason


def test_a_crowds_number_does_not_make_a_quantity_a_question_of_yes_or_no(read):
    found = read("question,crowd\nHow much will the toll rise?,4%\nWhat will the toll be?,4%\nWill the toll rise?,4%\n")
    assert [question.text for question in found.questions] == ["Will the toll rise?"]


def test_a_workbook_gives_the_same_questions(read, tmp_path):
    workbook(book := tmp_path / "questions.xlsx", [line.split(",") for line in CLEAN.splitlines()])
    assert read_questions(book).questions == read(CLEAN).questions and len(read_cases(book).open) == 1


def test_one_column_is_enough_and_a_header_is_needed(read):
    [question] = read("Question\nWill it rain, or snow?\n").questions
    assert (question.text, question.asked) == ("Will it rain, or snow?", date.today())
    with pytest.raises(BranchworkError, match="column named question"):
        read("Will it rain?\n")


@pytest.mark.parametrize(
    ("name", "outcomes"),
    [
        ("question-exports.json", ["Yes"]),
        ("question-exports-market.json", ["No"]),
        ("question-exports-tournament.json", ["Yes"]),
        ("question-placeholders.jsonl", ["Yes", "No"]),
        ("question-too-long.jsonl", ["Yes"]),
        ("sheet-encoding.csv", ["Council cuts the terrace fee"]),
    ],
)
def test_ordinary_files_are_usable(name, outcomes):
    cases = read_cases(INPUTS / name).usable
    assert [case.outcomes[0].event for case in cases] == outcomes
    assert len({case.seed.event for case in cases if "{" not in case.seed.event}) == len(outcomes)


def test_a_round_has_a_question_for_each_date_and_finds_its_resolutions_where_they_are_published(tmp_path):
    question = {"id": "A", "question": "Higher on {resolution_date}?", "resolution_dates": ["2026-03-08", "2026-09-01"]}
    resolution = {"id": "A", "resolution_date": "2026-03-08", "resolved_to": 0.0, "resolved": True}
    files = {"question_sets/2026-03-01-llm.json": {"questions": [question]}}
    files["resolution_sets/2026-03-01_resolution_set.json"] = {"resolutions": [resolution]}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(content | {"forecast_due_date": "2026-03-01"}, indent=2))
    assert [(q.id, q.text, q.outcome) for q in read_questions(tmp_path / next(iter(files))).questions] == [
        ("A@2026-03-08", "Higher on 2026-03-08?", "No"),
        ("A@2026-09-01", "Higher on 2026-09-01?", None),
    ]


def test_an_export_never_passes_off_a_later_crowd_as_that_of_the_day_asked(tmp_path, read):
    settled = POST | {"question": POST["question"] | {"resolution": "Bo", "actual_resolve_time": "2025-03-01T00:00Z"}}
    closed = MARKET | {"isResolved": True, "resolution": "y", "resolutionTime": (NEW_YEAR + 86400) * 1000}
    file = jsonl(tmp_path / "exports.jsonl", {"results": [settled]}, closed, MARKET, closed | {"resolution": "CANCEL"})
    found = read_questions(file)
    assert [(q.asked, q.crowd, q.outcome) for q in found.questions] == [
        (date(2025, 1, 1), (0.25, 0.75), "Bo"),
        (date(2025, 1, 1), None, "Bo"),
        (date.today(), (0.25, 0.75), None),
    ]
    assert "CANCEL" in found.problems[0].reason
    [row] = read(
        "Question ID,Question Title,Post ID,Question Type,MC Options (Current),Open Time,Resolution,"
        "Resolution Known Time\n9,Who wins?,7,multiple_choice,\"['Ana', 'Bo']\",2025-01-01 09:00,Bo,2025-03-01 00:00\n"
    ).questions
    assert row == found.questions[0].model_copy(update={"crowd": None})


def test_no_column_of_a_resolved_question_reaches_a_prompt_unless_it_is_known_to_be_safe(tmp_path):
    (file := tmp_path / "record.csv").write_text(
        "question,asked,outcome,Your Brier score,Points won,Region,Known wind,background\n"
        "Will it snow?,2025-03-01,no,0.98,-40,North,strong,It is cold. Update 2025-03-09: it thawed.\n"
    )
    [resolved], [backtest] = (read_questions(file, with_outcomes=kept).questions for kept in (True, False))
    told = "region: North. wind: strong. It is cold."
    assert resolved.as_case().seed.context == backtest.seed.context == told
    assert "points_won" not in backtest.context


@pytest.mark.parametrize(
    "columns", ["resolution_date,resolved_at", "resolved_at,resolution_date", "resolved,Outcome known"]
)
def test_of_two_resolution_dates_the_later_counts(read, columns):
    [question] = read(f"question,asked,outcome,{columns}\nWill it snow?,2025-03-01,1,2025-04-01,2025-06-01\n").questions
    assert question.resolved == date(2025, 6, 1)


@pytest.mark.parametrize(
    "text",
    [
        "How many boats will moor?",
        "When will it thaw?",
        "Who wins?",
        "By what date is it done?",
        "In 2027 how many boats will moor?",
        "Q3: How fast will exports grow?",
        "[Harn] What will the toll be?",
        "For how long will the strike last?",
        "To what level will rates rise?",
        "If Ana wins, what is the turnout?",
        "The price of oil on 1 June will be what?",
        "Number of boats moored in June 2027",
        "Date of the next election",
        "How many seats, out of 150, will Labour win?",
        "How many measles cases in the U.S. will be reported in 2027?",
        "What share of the vote (first round) will Chen get?",
        "When, if ever, will the bridge reopen?",
        "Which party, Labour or the Tories, will win?",
        "What will the likely turnout be?",
        "Estimate the turnout in May.",
        "Turnout in the May election (%)",
    ],
)
def test_a_question_that_yes_or_no_cannot_answer_is_set_aside(read, text):
    found = read(f'question\n"{text}"\nWill it snow?\n')
    assert len(found.questions) == 1 and "Yes or No" in found.problems[0].reason


@pytest.mark.parametrize(
    "text",
    [
        "What is the probability that it snows?",
        "How likely is it to snow?",
        "When it thaws will the river flood?",
        "When the council meets, will it pass the budget?",
        "Will the mayor, who will be 70, resign?",
        "Will the bank say how much it lost?",
        "WHO declares a pandemic in 2027?",
        "If Ana, who leads, stays in, will she win?",
        "No matter what the court says, will she run?",
        "What is the likelihood that it snows?",
        "Price of oil above $100 on 1 June?",
    ],
)
def test_a_question_of_yes_or_no_may_contain_a_question_word(read, text):
    assert not read(f'question\n"{text}"\n').problems
