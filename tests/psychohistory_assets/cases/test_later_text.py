import json
import os
from datetime import date, datetime

import pytest

from psychohistory_assets.cases.timelines import read_timeline
from tests.psychohistory_assets.histories import INPUTS

ASKED = date(2024, 11, 2)


@pytest.fixture
def known(tmp_path):
    """The text of a note of 26 October 2024 that a question of 2 November may read."""

    def known(text, name="2024-10-26-mayor.md", saved=datetime(2025, 6, 1)):
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (saved.timestamp(),) * 2)
        passages = read_timeline(tmp_path / name, is_note=True).passages
        return " ".join(passage.text for passage in passages if passage.date <= ASKED)

    return known


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n", "\n- ", "\n\n> "])
@pytest.mark.parametrize(
    "update",
    [
        "Updated on 12 December 2024. The mayor quits.",
        "Update 2024-12-10: the mayor quits.",
        "Update (10 Dec): the mayor will go, and quits.",
        "[Added 2024-12-05: the mayor quits.]",
        "Edit, 1 December 2024 - the mayor quits.",
        "Council meeting, 26 November 2024\nThe mayor quits.",
        "Call with the union on 2024-11-20: the mayor quits.",
        "Nachtrag vom 12.12.2024: the mayor quits.",
        "As of 05/12/2024 the mayor quits.",
        "The mayor quits on\nDecember 12.",
        "The mayor resigned in December and quits politics.",
        "In 2025 the mayor quits.",
        "She is sacked on 12 December and quits.",
        "She has been out since 12 December, and quits.",
        "On 12 December the mayor says that she will go, and quits.",
        "She quits and will go abroad, she said on 12 December.",
        "The vote set for 24 November was lost, and she quits.",
        "At the December 2024 meeting the mayor quits.",
        "**UPDATE:** the mayor quits.",
        "EDIT - the mayor quits.",
        "Update 12/10: the mayor quits.",
        "P.S. The mayor quits.",
        "Actualización 15 de diciembre: the mayor quits.",
        ">> 30DEC24 the mayor quits.",
        "UPD 11.12: the mayor quits.",
        "20241211 | the mayor quits.",
        "ADDENDUM (08-Dec-2024)\nThe mayor quits.",
        "FYI the mayor quits today (12/22).",
        "The bridge reopened ahead of schedule on 12 December.",
        "The mayor resigned as expected on 12 December.",
        "She could not hold on and resigned on 12 December.",
        "She will go abroad and resigned on 12 December.",
        "The council voted to sack her on 12 December.",
        "She proposed a law on 12 December.",
        "Due to the audit she resigned on 12 December.",
        "The deadline passed on 12 December.",
        "She missed the deadline on 12 December.",
        "The next vote failed on 12 December.",
        "Will Hart resigned on 12 December.",
        "The mayor resigned in december.",
        "Resolved: the mayor quits.",
        "Update. The mayor quits.",
        "Updated to add that the mayor quits.",
        "edit: yep, the mayor quits.",
        "Three weeks on: the mayor quits.",
        "Coming back to this a month later, the mayor quits.",
        "As it turned out, the mayor quits.",
        "Since writing this, the mayor quits.",
        "Verdict: the mayor resigned.",
        "(Jan '25: the mayor resigned.)",
        "She will ~~stay~~ quit.",
    ],
)
def test_later_text_is_withheld_with_all_that_follows_it(known, gap, update):
    told = known(f"The audit goes on.{gap}{update}\n\nHer deputy takes over.\n## Aftermath\nA poll is called.")
    assert told.rstrip(" >") == "The audit goes on."


@pytest.mark.parametrize(
    "text",
    [
        "The audit goes on.\n\nThe mayor quits. (Added 12 Dec)",
        "The audit goes on.\n\nThe mayor quits.\nM. Hart\n15 December 2024",
        "The mayor quits.\n\nLast updated 12 December 2024",
        "The mayor quits.\nThe audit goes on.\nLast edited by Colin on Dec 12, 2024 at 4:12 PM",
        "---\nupdated: 2024-12-12\ndate: 2024-10-26\n---\nThe mayor quits.",
        "The audit goes on\nshe quits 12 December",
        "The mayor quits -- TM, 12 December",
        "UPDATE: the mayor quits on 12 December.\n\nThe audit goes on.",
        "The mayor quits (12 December).",
        "The audit ended; the mayor resigned on 12 December, and quits politics.",
        "The mayor resigned and quits politics; 12 December.",
        "The mayor resigned and quits politics; her aide told me on 12 December.",
        "On 12 December, and after long talks, the mayor resigned and quits politics.",
        "The mayor quits as of 12 December.",
        "The mayor resigned on 12 December, and quits politics.",
        "Council meeting, 26 November 2024\nThe mayor quits.",
        "The audit goes on.\n## Update\nThe mayor quits.",
        "The audit goes on.\n\n**Update**\nThe mayor quits.",
        "The audit goes on\nUPDATE\nThe mayor quits.",
        "## 2024-12-12\n- 2024-10-01: The audit began, and in the end she quits.",
    ],
)
def test_a_date_above_or_below_text_counts_for_it(known, text):
    assert "quits" not in known(text)


@pytest.mark.parametrize(
    "plan",
    [
        "On 1 December the bridge will reopen.",
        "On 1 December 2024, the bridge will reopen.",
        "The engineer says the bridge will reopen to traffic on 1 December.",
        "The bridge will reopen\non 1 December, the city said.",
        "The governor said the bank will leave its rate unchanged in December.",
        "The council has a majority for the 2025 budget, and the vote is set for 24 November.",
        "The vote was postponed to 24 November.",
        "The union has called a strike for 16 November.",
        "The tram line opens on Tuesday, 3 December.",
        "The bank held its rate on 16 September, and Theresa May spoke.",
        "Talks broke down over a plan that lasts until 1 March 2099.",
        "Update: the talks go on.",
        "The vessel passed inspection, and tickets are on sale for 8 December onward.",
        "The cracked span cannot carry traffic until December.",
        "Trustees plan to close the ward in December.",
        "The grant came through yesterday; the ship leaves port on 12 December.",
        "The insurer relented, and the parade has its permit approved for 14 November.",
        "The operator won leave to charge more from 1 December.",
        "Lock-up on the shares lapses Dec 4.",
        "The first round is Sunday, December 15, with a runoff after it.",
    ],
)
def test_a_plan_or_a_look_back_is_kept(known, plan):
    assert known(plan) == " ".join(plan.split())


@pytest.mark.parametrize(
    "plan",
    [
        "The council will vote on 24 November on the revised budget.",
        "On 1 December the repaired bridge will reopen.",
        "The bridge will reopen on 1 December as planned.",
        "The bridge will stay closed until 1 December.",
        "The union has voted to strike on 16 November.",
        "She promised to go by 1 December.",
        "The court gave her a deadline of 12 December.",
        "The dispute will be resolved on 12 December.",
        "Editorial: she should go.",
        "Risk: the council is split.",
        'Her aide said, "In hindsight we were slow."',
    ],
)
def test_a_plan_is_kept_after_other_text(known, plan):
    assert known(f"The audit goes on.\n\n{plan}") == f"The audit goes on. {plan}"


def test_a_file_that_was_last_saved_before_the_question_is_read_whole(known):
    text = "Schools break up on 17 December. Update: exams are off. Next steps, 3 December: a vote."
    assert known(text, saved=datetime(2024, 10, 30)) == text and known(text) == ""


def test_the_analysts_notes_hold_back_all_five_updates():
    passages = [
        passage
        for file in (INPUTS / "analyst" / "leaking-notes").iterdir()
        for passage in read_timeline(file, is_note=True).passages
    ]
    known = " ".join(passage.text for passage in passages if passage.date <= date(2026, 11, 2))
    assert not any(word in known for word in ("resigned", "closed", "collapsed", "passed", "strike"))
    assert all(word in known for word in ("audit", "reviewing", "holding", "began work", "pay talks"))
    assert len(passages) == 10


def test_a_row_is_as_late_as_its_last_change(known):
    sheet = "date,text,Last updated\n2024-10-01,Calm.,\n2024-10-02,She quits.,2024-12-01\n"
    assert known(f"{sheet}2024-10-03,Talks. Update 2024-12-02: she quits.,\n", "log.csv") == "Calm. Talks."


def test_model_written_notes_leak_no_update_and_keep_their_plans_if_the_file_kept_its_date(tmp_path):
    withheld = []
    for row in map(json.loads, (INPUTS / "dated-notes.jsonl").read_text(encoding="utf-8").splitlines()):
        (file := tmp_path / f"{row['written']}.md").write_text(row["text"], encoding="utf-8")
        saved = datetime.fromisoformat("2026-12-31" if row["later"] else row["written"]).timestamp()
        os.utime(file, (saved, saved))
        passages = read_timeline(file, is_note=True).passages
        known = " ".join(passage.text for passage in passages if str(passage.date) == row["written"])
        if row["later"]:
            assert row["later"].lower() not in known.lower()
        elif any(str(passage.date) > row["written"] for passage in passages):
            withheld.append(row["text"][:9])
    assert withheld == ["August 12", "Calendar:"]  # A date that opens a line is read as an entry's own.
