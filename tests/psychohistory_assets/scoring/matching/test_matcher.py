import json
from pathlib import Path

import pytest

from branchwork_resources.errors import BranchworkError
from branchwork_resources.models.language import Reply
from psychohistory_assets.scoring.matching.matcher import Pair, match
from psychohistory_assets.scoring.matching.repeats import merge_repeats
from tests.psychohistory_assets.histories import Scripted, prompt

PAIRS = Path(__file__).parents[2] / "pairs"
UNCLEAR = Pair("FTX files for Chapter 11 bankruptcy and its founder steps down", "Crypto exchange FTX goes bankrupt")


@pytest.mark.parametrize("name", ["event_pairs", "heldout"])
def test_precision_and_recall(name):
    rows = [json.loads(line) for line in (PAIRS / f"{name}.jsonl").read_text().splitlines()]
    kinds = match([Pair(row["actual"], row["predicted"]) for row in rows])
    matched = [row["same_event"] for row, kind in zip(rows, kinds, strict=True) if kind]
    assert sum(matched) / len(matched) >= 0.9 and sum(matched) / sum(row["same_event"] for row in rows) >= 0.75


@pytest.mark.parametrize(
    ("actual", "predicted", "kind"),
    [
        ("U.S. raises tariffs to 25%", "us raises  tariffs to 25 %.", "exact"),
        ("Growth is 2.5%", "Growth is -2.5%", None),
        ("Theresa May resigns", "May steps down as prime minister", "semantic"),
        ("Theresa May resigns", "THERESA MAY STEPS DOWN", "semantic"),
        ("Article 50 triggered", "The British government formally triggers Article 50", "semantic"),
        ("Senate acquits Trump on both articles", "Senate convicts Trump on both articles", None),
        ("Knesset passes law curbing Supreme Court powers", "Knesset shelves law curbing Supreme Court powers", None),
        ("Northern Bank fires its chief executive", "Northern Bank shares rebound", None),
        ("China retaliates with 25% tariffs on US soybeans", "China threatens tariffs on US soybeans", None),
        ("Russian forces retreat from the Kyiv region", "Ukraine splits from Russia", None),
        ("All six English clubs withdraw from the Super League", "UEFA stops playing European football", None),
        ("Russian forces retreat from the Kyiv region", "Russia withdraws from Ukraine", None),
        ("Ukraine retakes much of the Kharkiv region", "Ukraine regains its sovereignty", None),
        ("Musk completes the purchase at the original price", "Musk wins Apple's deal", None),
        ("The House impeaches Trump", "Trump's impeachment inquiry", None),
        ("Officer Derek Chauvin is charged with murder", "Police officers are charged with a serious crime", None),
        ("Musk completes the purchase at the original price", "Elon Musk's Facebook deal", None),
        ("Senate rejects the voting rights bill 52-48", "The voting rights bill does not pass the Senate", "semantic"),
    ],
)
def test_kinds_of_match(actual, predicted, kind):
    assert match([Pair(actual, predicted)]) == [kind]


def test_what_is_also_true_of_an_alternative_predicts_nothing():
    actual, predicted = "Harris picks Tim Walz as her running mate", "Harris picks a running mate"
    rival = "Harris picks Josh Shapiro as her running mate"
    assert match([Pair(actual, predicted), Pair(actual, predicted, (rival,))]) == ["semantic", None]


def test_the_judge_is_asked_only_about_what_is_unclear():
    judge = Scripted(lambda _: "Same event: yes\n")
    clear = ["Theresa May resigns", "May quits", "Theresa May stays on", "Theresa May does something", "Oil rises"]
    kinds = match([UNCLEAR, *(Pair("Theresa May resigns", predicted) for predicted in clear)], judge)
    assert kinds == ["llm", "exact", "semantic", None, None, None]
    assert [UNCLEAR.predicted in prompt(request) for request in judge.requests] == [True]
    assert match([UNCLEAR], Scripted(lambda _: "Same event: no\n")) == [None]


def test_a_judge_that_fails_is_not_taken_to_have_said_no():
    with pytest.raises(BranchworkError, match="gave no verdict"):
        match([UNCLEAR], Scripted(lambda _: Reply("", "error", "it is down")))


def test_repeats_are_merged_and_opposites_are_not():
    masses = {"Theresa May resigns": 0.3, "theresa may resigns!": 0.1, "May quits": 0.1, "Theresa May stays on": 0.2}
    assert merge_repeats(masses) == pytest.approx({"Theresa May resigns": 0.5, "Theresa May stays on": 0.2})
