from datetime import date

import pytest

from psychohistory_assets.cases.reading import read_cases

CLEAN = """case_id,seed_event,seed_date,depth,event,date,alternatives
dam,Dam bursts,2020-01-13,1,Town floods,2020-02-01,Levee holds|Town is spared
dam,Dam bursts,2020-01-13,2,Mayor resigns,2020-03-02,
mill,Mill burns,2021-05-20,1,Owner sells,2021-06-25,
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "cases.csv").write_text(text, newline="")
        return read_cases(tmp_path / "cases.csv")

    return read


def test_rows_are_gathered_into_cases(read):
    dam, mill = read(CLEAN).usable
    assert [outcome.event for outcome in dam.outcomes] == ["Town floods", "Mayor resigns"]
    assert (dam.outcomes[0].alternatives, mill.date) == (("Levee holds", "Town is spared"), date(2021, 5, 20))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Our cases,,,\n\n" + CLEAN.replace("\nmill", "\n,,,,,,\nmill"),
        CLEAN.replace("case_id,seed_event,seed_date,depth,event", "ID,Seed Event,Seed date,Step,Outcome"),
        CLEAN.replace("dam,Dam bursts,2020-01-13,2", ",,,2"),
        CLEAN.replace("dam,Dam bursts,2020-01-13,2", "DAM,dam bursts.,2020-01-13,2"),
        CLEAN.replace("2020-01-13", '"January 13, 2020"').replace("2020-02-01", "1 Feb 2020"),
        CLEAN.replace("2020-01-13", "13.01.2020").replace("2020-02-01", "01.02.2020"),
        CLEAN.replace("2020-01-13", "1/13/2020").replace("2020-02-01", "2/1/2020 0:00"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_cases(read, saved):
    assert read(saved).usable == read(CLEAN).usable


@pytest.mark.parametrize(
    ("written", "reason"),
    [("02/01/2020", "ambiguous"), ("February 2020", "lacks a day"), ("43862", "not a date"), ("1, or, so", "quotes")],
)
def test_a_cell_that_cannot_be_trusted_sets_its_case_aside(read, written, reason):
    found = read(CLEAN.replace("2020-02-01", written))
    assert [case.case_id for case in found.usable] == ["mill"]
    assert (found.problems[0].line, reason in found.problems[0].reason) == (2, True)
