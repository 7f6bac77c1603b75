import pytest

from psychohistory_assets.cases.timelines import read_timeline
from tests.psychohistory_assets.histories import INPUTS

CRACKS = "2024-03-03: Cracks are found.\n"


@pytest.fixture
def floods(tmp_path):
    """The date under which the flood stands, or else why it was set aside."""

    def floods(text, name="dam.md"):
        (tmp_path / name).write_text(text)
        found = read_timeline(tmp_path / name, is_note=True)
        days = [str(passage.date) for passage in found.passages if "floods" in passage.text]
        return days[0] if days else next(problem.reason for problem in found.problems if not problem.usable)

    return floods


@pytest.mark.parametrize(
    ("entry", "day"),
    [
        ("**9–10 April 2024** It floods.", "2024-04-10"),
        ("March 30 – April 2, 2024: It floods.", "2024-04-02"),
        ("Tuesday, April 9th, 2024\nIt floods.", "2024-04-09"),
        ("On 9 April 2024 it floods.", "2024-04-09"),
        ("1. Sept. 9, 2024 - It floods.", "2024-09-09"),
        ("### The dam fails (April 9, 2024)\nIt floods.", "2024-04-09"),
        ("- It floods (9 April 2024)", "2024-04-09"),
        ("April 9: It floods.", "2024-04-09"),
        ("January 9: It floods.", "2025-01-09"),
        ("## 2026\n- 9 April: It floods.", "2026-04-09"),
        ("## May 2024\n- 9 May: It rains.\n- It floods.", "2024-05-31"),
        ("2024-04: It floods.", "2024-04-30"),
        ("Late 2024: It floods.", "2024-12-31"),
        ("2024-04-09 to 2024-04-11: It floods.", "2024-04-11"),
        ("## 9 April 2024\n### Damage\nIt floods.", "2024-04-09"),
        ("## 9 April 2024\nIn March 2020 it was mended, yet it floods.", "2024-04-09"),
        ("2024-04-09: It rains.\nIn March 2020 it was mended, yet it floods.", "2024-04-09"),
        ("# The dam, March 2020 to June 2025\n2024-04-09: It floods.", "2024-04-09"),
        ("**2 January 2024** It floods.", "2024-01-02"),
        ("2024-04-09: As it did in\nMarch 2020 it floods.", "2024-04-09"),
        ("2024-04-09: It rains.\n2000 homes are lost as it floods.", "2024-04-09"),
    ],
)
def test_an_entry_stands_under_the_last_day_that_it_could_mean(floods, entry, day):
    assert floods(CRACKS + entry) == day


@pytest.mark.parametrize(
    "entry",
    [
        "Two weeks later: It floods.",
        "## Aftermath\nIt floods.",
        "- 2024-03-04: It rains.\n- It floods.",
        "31 April 2024: It floods.",
        "04/05/2024: It floods.",
    ],
)
def test_an_entry_with_no_certain_date_is_set_aside(floods, entry):
    assert "date" in floods(CRACKS + entry)


def test_nothing_in_a_note_is_earlier_than_the_note(floods):
    assert floods(f"# Dam\n{CRACKS}Now it floods.", "2024-04-09_dam.md") == "2024-04-09"
    assert floods("---\ndate: 2024-04-09\ntitle: Dam\n---\n# Dam\nIt floods.") == "2024-04-09"


def test_a_stray_quotation_mark_swallows_no_rows(floods):
    passages = read_timeline(INPUTS / "timeline-stray-quote.tsv").passages
    assert [passage.date.month for passage in passages] == [3, 4, 5, 6, 7]
    assert floods('date,text\n2024-03-03,"Safe\n2024-04-09,It floods by 9"\n', "dam.csv") == "2024-04-09"
    assert floods('date,text\n2024-03-03,"It rains,\nand it floods"\n', "dam.csv") == "2024-03-03"
