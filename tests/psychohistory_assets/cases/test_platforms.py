import shutil
from datetime import date

import pytest

from branchwork_resources.errors import BranchworkError
from psychohistory_assets.cases.questions import read_questions
from psychohistory_assets.cases.reading import read_cases
from tests.psychohistory_assets.histories import INPUTS, jsonl


def test_questions_saved_by_forecasting_tools():
    found = read_questions(INPUTS / "saved-questions.json")
    lock, mayor = found.questions
    assert (lock.id, lock.outcome, lock.asked, lock.resolved) == ("20", "Yes", date(2026, 3, 1), date(2026, 4, 20))
    assert (mayor.crowd[0], mayor.context, mayor.asked) == (0.85, {}, date.today())
    assert "numeric" in found.problems[0].reason


def test_a_download_is_read_as_a_folder_a_zip_or_its_sheet(tmp_path):
    folder = INPUTS / "site-download"
    archive = tmp_path / shutil.make_archive(tmp_path / "download", "zip", INPUTS, folder.name)
    for path in (folder, archive, folder / "question_data.csv"):
        assert [question.crowd[0] for question in read_cases(path).open] == [0.12]
    archive.write_text("Not a zip")
    with pytest.raises(BranchworkError, match="download it again"):
        read_questions(archive)


def test_a_resolved_download_has_the_crowd_of_its_first_day(tmp_path):
    sheet = shutil.copytree(INPUTS / "site-download", tmp_path / "download") / "question_data.csv"
    sheet.write_text(sheet.read_text().replace("+00:00,,", "+00:00,no,2026-12-30"))
    [question] = read_questions(sheet).questions
    assert (question.crowd[0], question.outcome) == (0.4, "No")


def test_a_crowd_is_aggregated_by_the_questions_own_method(tmp_path):
    crowds = {name: {"latest": {"centers": [p]}} for name, p in {"recency_weighted": 0.2, "unweighted": 0.6}.items()}
    question = {"type": "binary", "aggregations": crowds, "default_aggregation_method": "unweighted"}
    file = jsonl(tmp_path / "posts.jsonl", {"id": 1, "title": "Will it snow?", "question": question})
    assert read_questions(file).questions[0].crowd[0] == 0.6


def test_fatebook_gives_each_question_once_and_none_of_its_scores(tmp_path):
    shed, parcel = read_questions(INPUTS / "tracker-export.csv").questions
    assert (shed.asked, shed.outcome, shed.resolved) == (date(2026, 3, 1), "No", date(2026, 5, 2))
    assert (parcel.outcome, parcel.crowd, parcel.seed.context) == ("Yes", None, "")
    (file := tmp_path / "export.csv").write_text(
        "Question title,Multiple choice option,Forecast (scale = 0-1),Question created at,Resolution,Resolved at\n"
        "Who wins?,Ana,0.2,2026-03-01,NO,2026-04-01\nWho wins?,Bo,0.8,2026-03-01,YES,2026-04-01\n"
        "Will it snow?,,0.1,2026-03-02,,\nWill it snow?,,0.3,2026-03-02,,\nWill it thaw?,,0.3,2026-03-02,AMBIGUOUS,\n"
    )
    found = read_questions(file)
    assert [(q.options, q.outcome) for q in found.questions] == [(("Ana", "Bo"), "Bo"), (("Yes", "No"), None)]
    assert "annulled" in found.problems[0].reason


@pytest.mark.parametrize(("chances", "crowd"), [("[None, 0.25, 0.75]", (0.25, 0.75)), ("[0.5, 0.5, None]", None)])
def test_a_download_whose_options_have_changed_has_the_crowd_of_its_current_ones(tmp_path, chances, crowd):
    (tmp_path / "question_data.csv").write_text(
        "Question ID,Question Title,Post ID,Question Type,MC Options (Current),MC Options (All)\n"
        "9,Who wins?,7,multiple_choice,\"['Bo', 'Cy']\",\"['Ana', 'Bo', 'Cy']\"\n"
    )
    (tmp_path / "forecast_data.csv").write_text(
        "Question ID,Forecaster Username,Start Time,Probability Yes Per Category\n"
        f'9,unweighted,2025-01-01,"{chances}"\n'
    )
    [question] = read_questions(tmp_path).questions
    assert (question.options, question.crowd) == (("Bo", "Cy"), crowd)
